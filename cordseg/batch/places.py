"""A scan's paths as `batch.json` holds them, and the way back from there to its files."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from cordseg.batch.patients import first_origin
from cordseg.cohort.study import StudyScan, located
from cordseg.origin import Origin
from cordseg.results.aliases import ALIAS, Veil, alias_of, identifies, names_in, study_key

_ANY = "*"
_Pattern = tuple[str, ...]
"""The parts of an absolute path, with `_ANY` for each alias."""


def store(scan: StudyScan, folder: Path) -> dict[str, Any]:
    def places(path: Path) -> list[str]:
        """As it is, and as seen from the batch folder, so that a study can move or be mounted elsewhere."""
        relative = [Path(os.path.relpath(path, folder))] if path.anchor == folder.anchor else []
        return [scan.veil.cover(place).as_posix() for place in (path, *relative)]

    return {
        "path": places(scan.path),
        "options": {key: places(value) if isinstance(value, Path) else value for key, value in scan.options.items()},
        **{name: getattr(scan, name) for name in ("subject", "group", "day", "details", "study")},
        "witness": places(scan.veil.witness) if scan.veil.witness else [],
    }


class Locator:
    """Finds the scans of one batch folder. It lists each folder, and reads each study's header, once at most."""

    def __init__(self, folder: Path, file_settings: Sequence[str]) -> None:
        self._folder, self._file_settings = folder, file_settings
        self._children, self._studies = cache(self._list_children), cache(self._read_studies)

    def load(self, row: dict[str, Any]) -> StudyScan:
        """A scan that cannot be found keeps its aliases for a path. Rows of format 1 have no `study` or `witness`."""
        facts = dict(row)
        witnesses = [self._absolute(place) for place in facts.pop("witness", [])]
        found = next(filter(None, (self._studies(_pattern(own)).get(own) for own in reversed(witnesses))), None)
        key = study_key(found[1]) if found else ""
        names = {alias_of(name, key): name for name in found[0].parts} if found else {}

        def find(places: list[str]) -> Path:
            paths = [located(_uncover(self._absolute(place), names, key)) for place in places]
            return next((path for path in reversed(paths) if os.path.lexists(path)), self._absolute(places[0]))

        options = {name: find(own) if name in self._file_settings else own for name, own in row["options"].items()}
        scan = replace(StudyScan(**facts), path=find(row["path"]), options=options)
        if witnesses and not found:
            return replace(scan, veil=Veil(witness=witnesses[0]))
        if not found and scan.study and scan.path != Path(row["path"][0]) and (origin := first_origin(scan.path)):
            found = scan.path, origin  # It has moved, perhaps to a folder that names its patient.
        return replace(scan, veil=_veil(scan, *found, set(ALIAS.findall(str(row))))) if found else scan

    def _absolute(self, place: str) -> Path:
        return Path(os.path.normpath(self._folder / place))

    def _matches(self, pattern: _Pattern) -> list[Path]:
        if _ANY not in pattern:
            return [Path(*pattern)]
        children = self._children(pattern[:-1])
        return [path for own in children.values() for path in own] if pattern[-1] == _ANY else children[pattern[-1]]

    def _list_children(self, pattern: _Pattern) -> dict[str, list[Path]]:
        children = defaultdict(list)
        for folder in self._matches(pattern):
            with suppress(OSError):
                for path in folder.iterdir():
                    children[path.name].append(path)
        return children

    def _read_studies(self, pattern: _Pattern) -> dict[Path, tuple[Path, Origin]]:
        """The DICOM scans that fit a pattern, each by the path that would be stored for it."""
        studies = {}
        for path in self._matches(pattern):
            if origin := first_origin(path):
                key = study_key(origin)
                parts = (
                    alias_of(own, key) if part == _ANY else part for own, part in zip(path.parts, pattern, strict=True)
                )
                studies[Path(*parts)] = path, origin
        return studies


def _pattern(path: Path) -> _Pattern:
    return tuple(_ANY if ALIAS.fullmatch(name) else name for name in path.parts)


def _uncover(path: Path, names: dict[str, str], key: str) -> Path:
    """The path with each alias that is known, or that stands for a name in its folder, turned back."""
    real = Path()
    for name in path.parts:
        if key and ALIAS.fullmatch(name) and name not in names:
            with suppress(OSError):
                names |= {alias_of(other.name, key): other.name for other in real.iterdir()}
        real /= names.get(name, name)
    return real


def _veil(scan: StudyScan, witness: Path, origin: Origin, stored: set[str]) -> Veil:
    aliases = {name: alias_of(name, study_key(origin)) for name in names_in(witness, *scan.paths)}
    return Veil(
        {name: alias for name, alias in aliases.items() if alias in stored or identifies(name, [origin])}, witness
    )
