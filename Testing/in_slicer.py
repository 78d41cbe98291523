"""Runs Testing/application inside the Slicer application. See `make test-slicer`; TESTS narrows it by name."""

import os
import sys
import unittest
from pathlib import Path

import slicer

sys.path.insert(0, str(Path(slicer.modules.cervicalcordseg.path).resolve().parents[1]))
loader = unittest.TestLoader()
loader.testNamePatterns = [f"*{name}*" for name in os.environ.get("TESTS", "").split()] or None
suite = loader.loadTestsFromNames([f"Testing.application.{name}" for name in ("tutorials", "faults", "dicom_module")])
# Not on standard error, which Slicer logs as errors.
outcome = unittest.TextTestRunner(sys.stdout, verbosity=2).run(suite)
slicer.util.exit(0 if outcome.testsRun and outcome.wasSuccessful() else 1)
