"""What a batch may write of its DICOM patients: aliases for their folders, pseudonyms, and days since a first visit."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from cordseg.cohort.study import StudyScan
from cordseg.errors import RefusedError
from cordseg.io import origins_of
from cordseg.io.finding import PassedOver
from cordseg.io.formats import Format, dicom_among, format_by_name, identify, stem
from cordseg.origin import Origin, Patient
from cordseg.results.aliases import ALIAS, Veil, alias_of, identifies, names_in, study_key

PSEUDONYM = re.compile(r"P-[0-9a-f]{8}")
_STAND_IN = re.compile(r"anon\w*|de|(de)?identified|unknown|none|no|name|id|removed|redacted|patient|x+|0+", re.I)
"""What anonymisers give every patient alike."""
_MOST_FILES_TRIED = 1000


def first_origin(scan: Path) -> Origin | None:
    """That of a DICOM scan's first readable file, without a look at the others."""
    if not scan.is_dir():
        return next(iter(origins_of(scan)), None)
    return next((origin for file in islice(_files(scan), _MOST_FILES_TRIED) for origin in _origins_of(file)), None)


def _files(folder: Path) -> Iterable[Path]:
    for top, folders, names in os.walk(folder):
        folders.sort()
        yield from (Path(top, name) for name in sorted(names))


def _origins_of(file: Path) -> list[Origin]:
    return origins_of(file) if os.access(file, os.R_OK) and dicom_among([file]) else []


class Patients:
    """The headers of a batch's scans. `roots` gives the input that each was found in, unless a sheet lists it."""

    def __init__(self, scans: Sequence[StudyScan], roots: Mapping[Path, Path]) -> None:
        self._scans, self._roots = scans, roots
        self._origins = {path: own for scan in scans for path in scan.paths if (own := origins_of(path))}
        self._visits: dict[tuple[str, ...], dict[Path, Origin]] = defaultdict(dict)
        for path in roots:
            if (origin := self._lone_origin(path)) and not _is_stand_in(origin.patient):
                self._visits[*origin.patient.key, origin.patient.sex][path] = origin
        followed = [own for own in self._visits.values() if len({o.date for o in own.values()} - {None}) > 1]
        self._followed = {path for own in followed for path in own}
        self._veils = {path: self._veil(path) for path in self._origins}
        self._hidden_folders = {
            folder: path
            for path, veil in self._veils.items()
            for folder in (path, *path.parents)
            if folder.name in veil.aliases
        }
        firsts = [own[0] for own in self._origins.values()]
        self._names_anyone = cache(lambda name: identifies(name, firsts))

    def scans(self) -> list[StudyScan]:
        """Each with its veil and, in an export from a PACS, its subject and day."""
        is_export = self._followed or any(self._veils[path].aliases for own in self._visits.values() for path in own)
        labels = {path: label for own in self._visits.values() if is_export for path, label in _labels(own).items()}
        return [replace(self._veiled(scan), **labels.get(scan.path, {})) for scan in self._scans]

    def passed_over(self, item: PassedOver) -> PassedOver:
        """With plain stand-ins for names, since nobody need find it again."""
        names, folder = item.path.parts, self._hidden_folder_of(item.path)
        first = len(folder.parts) - 1 if folder else len(names)
        hidden = [number >= first or self._names_anyone(name) for number, name in enumerate(names)]
        ending = item.path.name.removeprefix(stem(item.path)) if format_by_name(item.path) else ""
        shown = Path(*("anon" if hide else name for name, hide in zip(names, hidden, strict=True)))
        return replace(item, path=shown.with_name(shown.name + ending * hidden[-1]))

    def _lone_origin(self, path: Path) -> Origin | None:
        origins = self._origins.get(path, [])
        return origins[0] if len({origin.patient.key for origin in origins}) == 1 else None

    def _hidden_folder_of(self, path: Path) -> Path | None:
        """The outermost."""
        return next((folder for folder in (*path.parents[::-1], path) if folder in self._hidden_folders), None)

    def _veil(self, witness: Path, *paths: Path) -> Veil:
        """A study in a patient's folder, or of one who came again, is hidden whatever its name: most are dates."""
        origins = self._origins[witness]
        everyone = [origin for path in {witness, *paths} for origin in self._origins.get(path, ())]
        names = {name for name in names_in(witness, *paths) if identifies(name, everyone)}
        if witness.parent.name in names:
            names.add(witness.name)
        if witness in self._followed:
            root = self._roots[witness]
            below = [path.relative_to(root) for path in (witness, *paths) if path.is_relative_to(root)]
            names |= {witness.name, *names_in(*below)}
        key = study_key(first_origin(witness) or origins[0])
        return Veil({name: alias_of(name, key) for name in names}, witness)

    def _veiled(self, scan: StudyScan) -> StudyScan:
        """A NIfTI file in a patient's folder is hidden by that patient's headers."""
        neighbours = (self._hidden_folders[folder] for path in scan.paths if (folder := self._hidden_folder_of(path)))
        witness = next((path for path in scan.paths if path in self._origins), None) or next(neighbours, None)
        if witness is None:
            return scan
        veil = self._veils[witness] if scan.paths == [witness] else self._veil(witness, *scan.paths)
        study = alias_of("", study_key(self._origins[witness][0])) if witness == scan.path else ""
        return replace(scan, veil=veil if veil.aliases else Veil(), study=study)


def _is_stand_in(patient: Patient) -> bool:
    return all(map(_STAND_IN.fullmatch, re.findall(r"[^\W\d_]+|\d+", f"{patient.id} {patient.name}")))


def _labels(visits: Mapping[Path, Origin]) -> dict[Path, dict[str, Any]]:
    """One patient's pseudonym, and the day of each visit that has a date."""
    dates = {path: origin.date for path, origin in visits.items() if origin.date}
    first = min(dates, key=dates.__getitem__, default=next(iter(visits)))
    subject = f"P-{alias_of('patient', study_key(visits[first]))[-8:]}"
    return {
        path: {"subject": subject, "day": (dates[path] - dates[first]).days if path in dates else ""} for path in visits
    }


def veil_unreadable(scans: Sequence[StudyScan], known: Collection[StudyScan]) -> list[StudyScan]:
    """A scan that is missing or wholly damaged names no patient. It is hidden if it lies where others are.

    One that an earlier run could read is hidden just as it was then.
    """
    shown = [scan.shown for scan in (*scans, *known) if scan.veil.witness]
    places = {place.parent for path in shown for place in (path, *path.parents) if ALIAS.fullmatch(place.name)}
    before = {scan.path: scan for scan in known}
    veiled, count = [], 0
    for scan in scans:
        place = next((folder for folder in scan.path.parents if folder in places), None)
        if scan.study or scan.veil.witness:
            veiled.append(scan)
        elif scan.path in before:
            veiled.append(replace(scan, veil=before[scan.path].veil, study=before[scan.path].study))
        elif place and _may_be_dicom(scan.path):
            names = names_in(*(path.relative_to(place) for path in scan.paths if path.is_relative_to(place)))
            veiled.append(replace(scan, veil=Veil({name: f"anon-{n:010}" for n, name in enumerate(names, count + 1)})))
            count += len(names)
        else:
            veiled.append(scan)
    return veiled


def _may_be_dicom(path: Path) -> bool:
    with suppress(RefusedError, OSError):
        return identify(path)[0] is Format.DICOM
    return True
