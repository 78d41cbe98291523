"""The one package that Slicer does not bundle and that the modules may need."""

from importlib import import_module
from pathlib import Path
from subprocess import CalledProcessError

from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.io.formats import Format, identify
from cordseg.io.guards import parsing
from cordseg.mrml.module import EXTENSION

BRUKER_READER = "brukerapi>=0.4.6"


def ensureReader(scan: Path) -> None:
    """Install the library that reads a Bruker scan, if this is one, it is missing and the user agrees."""
    with parsing(scan):
        if identify(scan)[0] is not Format.BRUKER:
            return
    try:
        import_module("slicer.packaging").pip_ensure(BRUKER_READER, requester=EXTENSION)
    except (RuntimeError, CalledProcessError):
        raise RefusedError(
            _("This scan is Bruker's, and reading it needs brukerapi. Agree to install it, with the network on.")
        ) from None
