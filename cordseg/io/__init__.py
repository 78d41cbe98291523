"""Scans as hospitals and laboratories store them.

Importing this package loads only the standard library; a format's reader and library load when that format is read.
"""

from cordseg.io.finding import find_scans
from cordseg.io.reading import checksum, origins_of, read_diffusion, read_scan

__all__ = ["checksum", "find_scans", "origins_of", "read_diffusion", "read_scan"]
