"""The readers' libraries that Slicer does not bundle."""

from collections.abc import Callable
from importlib import import_module, invalidate_caches
from subprocess import CalledProcessError
from typing import TypeVar

from slicer.i18n import tr as _

from cordseg.errors import RefusedError
from cordseg.io.packages import MissingPackageError

EXTENSION = "SpinalCordSeg"
T = TypeVar("T")


def withPackages(action: Callable[[], T]) -> T:
    """Run an action. Each package that it turns out to need is installed, if the user agrees."""
    tried = set()
    while True:
        try:
            return action()
        except MissingPackageError as missing:
            if missing.requirement in tried:
                raise
            tried.add(missing.requirement)
            try:
                import_module("slicer.packaging").pip_ensure(missing.requirement, requester=EXTENSION)
            except (RuntimeError, CalledProcessError):
                sentence = _("This needs the Python package {name}. Agree to install it, with the network on.")
                raise RefusedError(sentence.format(name=missing.requirement)) from None
            invalidate_caches()
