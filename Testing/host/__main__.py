"""`python -m Testing.host FOLDER CODE` loads the modules in a folder, apart from the checkout, and runs code."""

import sys
import unittest
from pathlib import Path

from Testing.host import application


def run_unit_tests(name):
    """As ctest does in the application."""
    outcome = unittest.TextTestRunner(verbosity=2).run(unittest.TestLoader().loadTestsFromName(name))
    assert outcome.testsRun and outcome.wasSuccessful() and not outcome.skipped


folder, code = sys.argv[1:]
application.start()
checkout = Path(__file__).resolve().parents[2]
sys.path[:] = [folder, *(entry for entry in sys.path if Path(entry).resolve() != checkout)]
try:
    exec(code, {"modules": application.load_modules(folder), "run_unit_tests": run_unit_tests})
    application.raise_errors()
finally:
    sys.excepthook = sys.__excepthook__
