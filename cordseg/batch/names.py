"""The folder that each scan of a batch is given, and keeps from run to run."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from cordseg.cohort.study import StudyScan
from cordseg.io.formats import stem
from cordseg.results.aliases import ALIAS

MAX_NAME_LETTERS = 60
"""Keeps a name within every file system's limit, in any alphabet."""
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


def safe_name(text: str) -> str:
    name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", text)).strip("._-") or "scan"
    return f"scan_{name}" if WINDOWS_DEVICES.match(name) else name


def choose_names(scans: Sequence[StudyScan], known: dict[str, StudyScan]) -> list[str]:
    """A folder name for each scan: its own name, led by its folders' where it shares that with another.

    No two differ only in case. A known scan keeps its name, even after a move, and no other scan is given it.
    """
    names: dict[int, str] = {}
    _recognise(scans, known, names, lambda scan: (scan.path, *sorted(scan.options.items())))
    _recognise(scans, known, names, lambda scan: (scan.path, scan.options.get("series")))
    _recognise(scans, known, names, lambda scan: scan.path)
    _recognise(scans, known, names, lambda scan: scan.shown)
    gone = {name: scan for name, scan in known.items() if not os.path.lexists(scan.path)}
    # A patient's folder is the scan while it holds one study, and the study's own folder is once there is a second.
    around = {folder for scan in scans if scan.study for folder in scan.path.parents}
    own = {scan.path for scan in scans if scan.study}
    studies = {
        name: scan
        for name, scan in known.items()
        if scan.study and (name in gone or scan.path in around or not own.isdisjoint(scan.path.parents))
    }
    _recognise(scans, studies, names, lambda scan: (scan.study, scan.options.get("series")))
    for depth in range(max((len(scan.path.parts) for scan in gone.values()), default=0), 0, -1):
        movable = {name: scan for name, scan in gone.items() if not _named_after(name, scan.path.parts[:-depth], scan)}
        _recognise(scans, movable, names, partial(_tail, depth))
    taken = {name.casefold() for name in known}
    for index, wish in enumerate(_wished_names([scan.shown for scan in scans])):
        if index not in names:
            names[index] = _free_name(wish, taken)
    return [names[index] for index in range(len(scans))]


def hiding_names(scans: dict[str, StudyScan], known: dict[str, StudyScan]) -> dict[str, str]:
    """A new name for each known scan whose old one was made of a name that is hidden now."""
    taken = {name.casefold() for name in (*scans, *known)}
    renamed = {}
    for (name, scan), wish in zip(scans.items(), _wished_names([own.shown for own in scans.values()]), strict=True):
        newly_hidden = scan.veil.aliases.keys() - known[name].veil.aliases.keys() if name in known else ()
        # A long name may have been cut short within the hidden one.
        cut_short = len(name) >= MAX_NAME_LETTERS - 1
        telling = any(cut_short or safe_name(stem(Path(hidden))) in ALIAS.sub("", name) for hidden in newly_hidden)
        if telling:
            renamed[name] = _free_name(wish, taken)
    return renamed


def _free_name(wish: str, taken: set[str]) -> str:
    """It is added to `taken`."""
    numbered = (wish if number == 1 else f"{wish}-{number}" for number in count(1))
    name = next(name for name in numbered if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _named_after(name: str, folders: Sequence[str], scan: StudyScan) -> bool:
    """Whether one of these folders leads a scan's name. It must not pass to a file of the same name in another."""
    lead = name.rpartition(safe_name(stem(scan.path)))[0] or name * (len(name) >= MAX_NAME_LETTERS)
    return any(f"_{safe_name(folder)}_" in f"_{lead}" for folder in folders[1:])


def _tail(depth: int, scan: StudyScan) -> tuple[str, ...]:
    return scan.path.parts[-depth:]


def _recognise(
    scans: Sequence[StudyScan], known: dict[str, StudyScan], names: dict[int, str], key: Callable[[StudyScan], Any]
) -> None:
    """Add to `names` each scan that alone shares its key with one known scan that is still unclaimed."""
    sharers: dict[Any, tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))
    for index in set(range(len(scans))) - names.keys():
        sharers[key(scans[index])][0].append(index)
    for name in known.keys() - names.values():
        sharers[key(known[name])][1].append(name)
    names.update((new[0], old[0]) for new, old in sharers.values() if len(new) == len(old) == 1)


def _wished_names(paths: Sequence[Path]) -> list[str]:
    namesakes: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        namesakes[stem(path).casefold()].append(path)
    wishes = {}
    for group in namesakes.values():
        shared = set.intersection(*({*path.parent.parts} for path in group))
        for path in group:
            parts = [*(part for part in path.parent.parts if part not in shared), stem(path)]
            wishes[path] = safe_name("_".join(parts)[:MAX_NAME_LETTERS])
    return [wishes[path] for path in paths]
