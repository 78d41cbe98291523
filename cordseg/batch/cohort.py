"""The cohort's tables and page. They are made from the scans' folders alone, so any route to those gives the same."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from cordseg import __version__
from cordseg.batch.page import index_page
from cordseg.batch.plan import FORMAT_VERSION, Plan
from cordseg.cohort.study import CohortPart, Entry
from cordseg.result import Cell
from cordseg.results.folder import replacing
from cordseg.results.tables import cell_text, read_texts, write_table, write_texts

TABLES, SUMMARY, INDEX = "tables.json", "summary.csv", "index.html"
LABELS = ("scan", "subject", "group", "day", "status")


def write_cohort(plan: Plan, entries: Sequence[Entry]) -> None:
    counted = [entry for entry in entries if entry.counts]
    own = plan.workflow.cohort(entries, plan.control) or CohortPart()
    with replacing(plan.folder, TABLES, {"format_version": FORMAT_VERSION, "software_version": __version__}) as new:
        write_table(new / SUMMARY, _summary(plan, entries))
        for name in dict.fromkeys(name for entry in counted for name in entry.tables):
            _write_long_table(new / name, [entry for entry in counted if name in entry.tables])
        for stem, table in own.tables.items():
            write_table(new / f"{stem}.csv", table)
        page = index_page(plan, entries, own.section, sorted(path.name for path in new.iterdir()))
        (new / INDEX).write_bytes(page.encode(errors="backslashreplace"))


def _labels(entry: Entry) -> dict[str, Cell]:
    return dict(zip(LABELS, (entry.name, entry.subject, entry.group, entry.day, entry.status), strict=True))


def _summary(plan: Plan, entries: Sequence[Entry]) -> list[dict[str, Cell]]:
    """A row for every scan. An excluded one has no measures, so that no mean of a column takes it in."""
    measures = dict.fromkeys(name for entry in entries if entry.has_result for name in entry.summary)
    asked = asdict(plan.parameters)
    rows = []
    for entry in entries:
        own = [f"{name}={value}" for name, value in entry.parameters.items() if value != asked.get(name)]
        row = _labels(entry) | {
            "confirmed": entry.confirmed,
            "corrected": entry.corrected,
            "excluded": None if entry.excluded is None else entry.excluded or "no reason given",
            **measures,
            **(entry.summary if entry.counts else {}),
            "warnings": " | ".join(entry.warnings),
            "own_parameters": " ".join(own),
            "software_version": entry.software_version,
            "path": str(entry.path),
        }
        rows.append(row | {f"sheet_{name}" if name in row else name: text for name, text in entry.details.items()})
    return rows


def _write_long_table(path: Path, entries: Sequence[Entry]) -> None:
    """One scan's table under another's. Only one scan's is in memory at a time."""
    # Results of two releases may differ in their columns.
    releases = {entry.software_version: entry for entry in entries}.values()
    columns = list(dict.fromkeys(name for entry in releases for name in read_texts(entry.folder / path.name)[0]))

    def rows() -> Iterator[list[str]]:
        for entry in entries:
            labels = [cell_text(value) for value in _labels(entry).values()]
            header, *own = read_texts(entry.folder / path.name)
            for row in own:
                yield labels + (
                    row if header == columns else [row[header.index(c)] if c in header else "" for c in columns]
                )

    ascii_only = all(str(value).isascii() for entry in entries for value in _labels(entry).values())
    write_texts(path, [*LABELS, *columns], rows(), for_excel=not ascii_only)
