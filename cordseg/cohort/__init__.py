"""A study's scans and their stored results, and what a workflow makes of them together."""
