"""The doubts that hold for visits of any kind, and the files of a change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from cordseg import __version__
from cordseg.checksums import checksum_if_present
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import badge, document, section, state_of, warning_box
from cordseg.results import RESULT
from cordseg.results.folder import replacing
from cordseg.results.tables import cell_text, write_texts
from cordseg.visits.visit import Change, Comparer, Visit
from cordseg.workflow import AnyWorkflow

FORMAT_VERSION = 1
CHANGE_INDEX, CHANGE_TABLE, CHANGE_PAGE = "change.json", "change.csv", "change.html"
COLUMNS = ("level", "measure", "before", "after", "change", "beyond_noise", "noise_limit")


def compared(comparer: Comparer, visits: Sequence[Visit], *more_doubts: str) -> Change:
    change = comparer(visits)
    return replace(change, warnings=(*change.warnings, *_doubts(visits), *more_doubts))


def _doubts(visits: Sequence[Visit]) -> Iterator[str]:
    for visit in visits:
        if visit.record["excluded"] is not None:
            yield f"A person excluded the result of {visit.name}. Leave that visit out."
        elif visit.record["status"] != "ok":
            yield (
                f"The result of {visit.name} needs review itself, so only a large change counts. "
                "Read its report, then correct or confirm it."
            )
    for first, second in pairwise(visits):
        both, one, other = f"The results of {first.name} and {second.name}", first.record, second.record
        if one["software_version"] != other["software_version"]:
            yield f"{both} are by different releases, whose methods differ. Measure both with this one."
        elif names := [name for name, value in one["parameters"].items() if other["parameters"].get(name) != value]:
            yield f"{both} have different settings of {', '.join(names)}. Measure both with the same."
        if (
            one["input"]["checksum"] == other["input"]["checksum"]
            and one["input"]["options"] == other["input"]["options"]
        ):
            yield f"{both} are of the very same scan. Check which scan each visit was given."


def fingerprints(visits: Sequence[Visit]) -> list[dict[str, str | None]]:
    """They differ whenever a change page would."""
    return [{"name": visit.name, "result": checksum_if_present(visit.folder / RESULT)} for visit in visits]


def write_change(
    workflow: AnyWorkflow,
    visits: Sequence[Visit],
    change: Change,
    folder: Path,
    subject: str = "",
    banner: Markup | None = None,
) -> None:
    """All files or none. A batch gives the `subject`, and a `banner` with its links."""
    index = {
        "format_version": FORMAT_VERSION,
        "software_version": __version__,
        "workflow": workflow.name,
        "status": change.status,
        "warnings": change.warnings,
        "finding": change.finding,
        "visits": fingerprints(visits),
    }
    page = _page(workflow, visits, change, subject, banner)
    columns = list(dict.fromkeys([*COLUMNS, *(name for row in change.rows for name in row)]))
    lines = [[cell_text(row.get(name)) for name in columns] for row in change.rows]
    with replacing(folder, CHANGE_INDEX, index) as new:
        write_texts(new / CHANGE_TABLE, columns, lines, for_excel=not all(visit.name.isascii() for visit in visits))
        (new / CHANGE_PAGE).write_bytes(page.encode(errors="backslashreplace"))


def _page(workflow: AnyWorkflow, visits: Sequence[Visit], change: Change, subject: str, banner: Markup | None) -> str:
    span = " · ".join(filter(None, (subject, f"change from {visits[0].name} to {visits[-1].name}")))
    body = join(
        banner,
        tag("header", tag("span", tag("b", workflow.title), f" · {span}"), tag("span", badge(change.status))),
        tag("h1", change.finding),
        warning_box("Look at both visits before using these figures", change.warnings),
        change.evidence(),
        section("Each visit", (_on_its_own(workflow, visit) for visit in visits)),
    )
    return document(f"{workflow.title} · {span}", body, "")


def _on_its_own(workflow: AnyWorkflow, visit: Visit) -> Markup:
    """Release 0.1.0 named a scan after its folder, even one that is named after the patient."""
    record = visit.record
    name = "" if record["software_version"] == "0.1.0" else record["input"]["name"]
    state = badge(state_of(record["status"], record["confirmed"], record["excluded"]))
    lead = tag("b", visit.name), name and f" · {name}"
    return tag("article", lead, " ", state, tag("p", workflow.finding(record["summary"])))
