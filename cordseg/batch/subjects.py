"""The change of each subject of a batch that has several visits: a folder for each, and one table of them all."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from cordseg import __version__
from cordseg.batch.labels import INDEX
from cordseg.batch.names import MAX_NAME_LETTERS, WINDOWS_DEVICES
from cordseg.batch.plan import Plan
from cordseg.cohort.days import day_name, in_time_order, tell_their_order
from cordseg.cohort.study import CohortPart, Day, Entry
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import badge
from cordseg.results import OVERLAY
from cordseg.results.files import read_index
from cordseg.results.folder import replacing
from cordseg.results.record import read_record
from cordseg.visits.visit import Change, Visit
from cordseg.visits.writing import CHANGE_INDEX, CHANGE_PAGE, compared, fingerprints, write_change

CHANGES = "changes"
BANNER = tag("nav", tag("a", "\N{LEFTWARDS ARROW} All subjects", href=f"../../{INDEX}#{CHANGES}"))
ORDER_UNKNOWN = (
    "The days do not tell which visit came first, so they are taken in the order given. "
    "Write them as numbers of days, or as dates such as 2025-03-14."
)


def subject_changes(plan: Plan, entries: Sequence[Entry]) -> CohortPart:
    """Only the pages of subjects whose results changed are drawn again, so that a reviewer does not wait."""
    if (comparer := plan.workflow.comparer) is None:
        return CohortPart()
    subjects, changes = _by_subject_and_day(entries), dict[str, Change]()
    names = _folder_names(subjects)
    _remove_all_but(plan.folder / CHANGES, set(names.values()))
    for subject, days in subjects.items():
        folder, visits = plan.folder / CHANGES / names[subject], [_best(days[day]) for day in in_time_order(days)]
        changes[subject] = change = compared(comparer, visits, *[ORDER_UNKNOWN] * (not tell_their_order(days)))
        stored = read_index(folder / CHANGE_INDEX)
        current = (stored.get("software_version"), stored.get("visits")) == (__version__, fingerprints(visits))
        if not (current and all((folder / name).is_file() for name in stored["files"])):
            write_change(plan.workflow, visits, change, folder, subject, BANNER)
    rows = [{"subject": name, "status": own.status} | row for name, own in changes.items() for row in own.rows]
    ordered = sorted(changes.items(), key=lambda item: (not item[1].warnings, not _has_changed(item[1])))
    items = [_item(subject, names[subject], change) for subject, change in ordered]
    waiting = sum(bool(change.warnings) for change in changes.values())
    heading = f"Change between visits ({len(items)}{f', {waiting} to review' * bool(waiting)})"
    section = join(tag("h2", heading, id=CHANGES), items) if items else None
    return CohortPart({"change": rows}, section)


def _by_subject_and_day(entries: Sequence[Entry]) -> dict[str, dict[Day, list[Entry]]]:
    subjects: dict[str, dict[Day, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        if entry.counts and entry.subject and entry.day != "" and (entry.folder / OVERLAY).is_file():
            subjects[entry.subject][entry.day].append(entry)
    return {subject: days for subject, days in subjects.items() if len(days) > 1}


def _best(entries: Sequence[Entry]) -> Visit:
    """Of one day's scans, the one with the most levels; then a confirmed one; then one that needs no review."""
    visits = [
        Visit(day_name(entry.day) + f" ({entry.name})" * (len(entries) > 1), entry.folder, read_record(entry.folder))
        for entry in entries
    ]
    return max(visits, key=lambda one: (len(one.levels), one.record["confirmed"], one.record["status"] == "ok"))


def _folder_names(subjects: Collection[str]) -> dict[str, str]:
    """A subject's own name where every file system can hold it and tell it from the others; else with a checksum."""
    spellings, names = Counter(subject.casefold() for subject in subjects), {}
    for subject in subjects:
        name = re.sub(r"[^\w-]+", "_", subject)[:MAX_NAME_LETTERS]
        fits = name == subject and spellings[name.casefold()] == 1 and not WINDOWS_DEVICES.match(name)
        names[subject] = name if fits else f"{name}-{sha256(subject.encode(errors='replace')).hexdigest()[:6]}"
    return names


def _remove_all_but(folder: Path, names: Collection[str]) -> None:
    """The page of a subject who no longer has two visits would mislead. Files that are not ours stay."""
    for index in folder.glob(f"*/{CHANGE_INDEX}"):
        if index.parent.name not in names and read_index(index):
            with replacing(index.parent, CHANGE_INDEX, {"software_version": __version__}):
                pass
            with suppress(OSError):
                index.unlink()
                index.parent.rmdir()


def _has_changed(change: Change) -> bool:
    return any(row["beyond_noise"] == "yes" for row in change.rows)


def _item(subject: str, folder_name: str, change: Change) -> Markup:
    link = tag("a", tag("b", subject), href=f"{CHANGES}/{quote(folder_name)}/{CHANGE_PAGE}")
    reasons = (tag("p", warning, class_="why") for warning in change.warnings)
    return tag("article", link, " ", badge(change.status), " ", change.finding, reasons)
