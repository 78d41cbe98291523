"""Depths, compression and alignment, measured on an `Anatomy`. docs/cervical-measures.md defines each figure."""

from cordseg.cervical.measures.healthy import HEALTHY, HEALTHY_SOURCE
from cordseg.cervical.measures.profile import Caliper
from cordseg.cervical.measures.rows import COLUMNS
from cordseg.cervical.measures.tables import Measures, measure

__all__ = ["COLUMNS", "HEALTHY", "HEALTHY_SOURCE", "Caliper", "Measures", "measure"]
