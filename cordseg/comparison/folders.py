"""A cohort's segmentations: a batch or a folder of masks from each rater, matched by the scans' names."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from cordseg.batch.plan import Plan
from cordseg.errors import RefusedError
from cordseg.ordering import natural_order
from cordseg.results import BATCH, SEGMENTATION
from cordseg.results.record import read_record

_VOLUME = re.compile(r"(.*?)(\.seg)?\.(nii|nii\.gz|nrrd|nhdr|mha|mhd)", re.IGNORECASE)
_BREAK = re.compile(r"(?=[-_. ])")

log = logging.getLogger("cordseg")


def holds_a_cohort(path: Path) -> bool:
    """Unlike a result folder, and a folder of pictures, which are each one segmentation."""
    return path.is_dir() and not (path / SEGMENTATION).is_file() and ((path / BATCH).is_file() or bool(_members(path)))


def _members(folder: Path) -> list[tuple[str, Path]]:
    """Each mask and each result in it, with its name. Results that a person excluded are left out."""
    if (folder / BATCH).is_file():
        plan = Plan.read(folder.resolve())
        paths = [plan.folder_of(name) for name in plan.scans]
    else:
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    results = [path for path in paths if (path / SEGMENTATION).is_file() and read_record(path).get("excluded") is None]
    masks = [(match[1], path) for path in paths if (match := _VOLUME.fullmatch(path.name)) and path.is_file()]
    return [(path.name, path) for path in results] + masks


def _shared_ending(names: Collection[str]) -> int:
    """The length of the words with which all of several names end, such as `_seg`. Each keeps its first word."""
    backwards = [_BREAK.split(name.casefold())[:0:-1] for name in names]
    shared = takewhile(lambda words: len(set(words)) == 1, zip(*backwards, strict=False))
    return sum(len(words[0]) for words in shared) if len(names) > 1 else 0


def _keys(members: Sequence[tuple[str, Path]]) -> list[str]:
    ending = _shared_ending([name for name, _ in members])
    return [name[: len(name) - ending].casefold() for name, _ in members]


def matched(folders: Mapping[str, Path]) -> dict[str, dict[str, Path]]:
    """By scan, the file of each rater that has it. `m1_dwi` is `m1_seg` if each folder's names all end alike."""
    if others := [folder for folder in folders.values() if not holds_a_cohort(folder)]:
        raise RefusedError(f"{others[0]} is not a batch or a folder of masks. Give all raters as folders, or none.")
    members = {rater: _members(folder) for rater, folder in folders.items()}
    fullest = set(_keys(max(members.values(), key=len)))
    scans: dict[str, dict[str, Path]] = defaultdict(dict)
    names: dict[str, str] = {}
    for rater, own in members.items():
        for key, (name, path) in zip(_keys(own), own, strict=True):
            key = key if key in fullest else _same_scan(name, fullest) or key
            if (other := scans[key].setdefault(rater, path)) != path:
                raise RefusedError(f"{other} and {path} seem to be masks of one scan. Keep one of them in the folder.")
            names.setdefault(key, name)
    shared = {names[key]: scans[key] for key in sorted(scans, key=natural_order) if len(scans[key]) > 1}
    if not shared:
        raise RefusedError("The folders have no scan in common. Name each mask after its scan, as in m1_seg.nii.gz.")
    if lone := [names[key] for key, files in scans.items() if len(files) == 1]:
        log.warning("Only one folder has these scans, so they are not compared: %s.", ", ".join(lone))
    return shared


def _same_scan(name: str, others: Collection[str]) -> str | None:
    """The longest of the other names with which this one starts, in whole words.

    A rater who drew one day's scans has names that all end alike, but the day is no mere ending.
    """
    words = _BREAK.split(name.casefold())
    return next((start for count in range(len(words), 0, -1) if (start := "".join(words[:count])) in others), None)
