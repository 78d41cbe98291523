"""The readers' libraries that Slicer does not bundle. Each loads when a file needs it."""

import sys
from importlib import import_module
from types import ModuleType

from cordseg.errors import RefusedError

REQUIREMENTS = {"nibabel": "nibabel>=5.2", "nrrd": "pynrrd>=1.1", "brukerapi": "brukerapi>=0.4.6"}
"""What pip installs, by the name that is imported."""
_unused_extras: dict[str, str] = {}


class MissingPackageError(RefusedError):
    """Slicer offers to install `requirement`, and tries again."""

    requirement = ""


def library(module: str, purpose: str) -> ModuleType:
    package = module.partition(".")[0]
    extra = _unused_extras.get(package, "")
    if hidden := bool(extra) and extra not in sys.modules:
        sys.modules[extra] = None  # type: ignore[assignment]
    try:
        return import_module(module)
    except ImportError:
        name = REQUIREMENTS[package].partition(">")[0]
        refusal = MissingPackageError(f"{purpose} needs the package {name}: pip install {name}.")
        refusal.requirement = REQUIREMENTS[package]
        raise refusal from None
    finally:
        if hidden:
            del sys.modules[extra]


def skip_unused_extras() -> None:
    """For a process that is ours alone. Two thirds of nibabel's start-up load pydicom, for extensions we never read."""
    _unused_extras["nibabel"] = "pydicom"
