"""The cord and the canal in cross-section. docs/cervical-sections.md describes the method and its figures."""
