"""The cohort's tables and page. They are made from the scans' folders alone, so any route to those gives the same."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cordseg import __version__
from cordseg.batch.labels import INDEX
from cordseg.batch.page import index_page
from cordseg.batch.plan import Plan
from cordseg.batch.subjects import subject_changes
from cordseg.cohort.dictionary import dictionary
from cordseg.cohort.overview import Overview
from cordseg.cohort.study import CohortPart, Entry
from cordseg.cohort.wide import write_wide
from cordseg.result import Cell
from cordseg.results.folder import replacing
from cordseg.results.tables import cell_text, read_texts, write_table, write_texts

FORMAT_VERSION = 1
TABLES, WIDE, DICTIONARY = "tables.json", "wide.csv", "dictionary.csv"
LABELS = ("scan", "subject", "group", "day", "status")
NOT_FOR_STATISTICS = ("warnings", "own_parameters", "path")


def write_cohort(plan: Plan, entries: Sequence[Entry]) -> None:
    counted, overview = [entry for entry in entries if entry.counts], plan.workflow.overview or Overview()
    parts = [plan.workflow.cohort(entries, plan.control) or CohortPart(), subject_changes(plan, entries)]
    passed_over = [{"path": plan.shown(item.path), "reason": item.reason} for item in plan.passed_over]
    summary, sheet = _summary(plan, entries)
    tables: dict[str, Sequence[Mapping[str, Cell]]] = {"summary": summary, "passed_over": passed_over}
    for part in parts:
        tables |= part.tables
    with replacing(plan.folder, TABLES, {"format_version": FORMAT_VERSION, "software_version": __version__}) as new:
        columns: dict[str, Any] = {}
        for stem, table in tables.items():
            if table:
                write_table(new / f"{stem}.csv", table)
                columns[stem] = _columns_and_measures(table)
        figures = [{name: cell for name, cell in row.items() if name not in NOT_FOR_STATISTICS} for row in summary]
        columns["wide"] = write_wide(new / WIDE, entries, figures, overview.spread)
        for name in dict.fromkeys(name for entry in counted for name in entry.tables):
            columns[Path(name).stem] = _write_long_table(new / name, [e for e in counted if name in e.tables])
        write_table(new / DICTIONARY, list(dictionary(columns, overview.meanings, sheet)))
        files = sorted(path.name for path in new.iterdir())
        for stem, drawing in (chart for part in parts for chart in part.charts.items()):
            (new / f"{stem}.svg").write_bytes(drawing.encode(errors="backslashreplace"))
        page = index_page(plan, entries, [part.section for part in parts], files)
        (new / INDEX).write_bytes(page.encode(errors="backslashreplace"))


def _columns_and_measures(table: Sequence[Mapping[str, Cell]]) -> list[str]:
    """With the names in the `measure` column of a table that has a figure a row."""
    measures = (str(row["measure"]) for row in table if "measure" in row and "scan" not in row)
    return list(dict.fromkeys([*(name for row in table for name in row), *measures]))


def _labels(entry: Entry) -> dict[str, Cell]:
    return dict(zip(LABELS, (entry.name, entry.subject, entry.group, entry.day, entry.status), strict=True))


def _summary(plan: Plan, entries: Sequence[Entry]) -> tuple[list[dict[str, Cell]], set[str]]:
    """A row for every scan, and the names of the sheet's columns among the rest.

    An excluded scan has no measures, so that no mean of a column takes it in.
    """
    measures = dict.fromkeys(name for entry in entries if entry.has_result for name in entry.summary)
    asked = asdict(plan.parameters)
    rows, sheet = [], set[str]()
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
            "path": plan.shown(entry.path),
        }
        details = {f"sheet_{name}" if name in row else name: text for name, text in entry.details.items()}
        sheet |= details.keys()
        rows.append(row | details)
    return rows, sheet


def _header(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return next(csv.reader(file))


def _write_long_table(path: Path, entries: Sequence[Entry]) -> list[str]:
    """One scan's table under another's, with the columns that any has. Only one scan's is in memory at a time.

    The sheet's `level` goes with them, unless they name their own, so that no reader pools two levels unawares.
    """
    columns = list(dict.fromkeys(name for entry in entries for name in _header(entry.folder / path.name)))
    factors = ["level"] * ("level" not in columns and any("level" in entry.details for entry in entries))
    labels = [[*map(cell_text, (*_labels(e).values(), *map(e.details.get, factors)))] for e in entries]

    def rows() -> Iterator[list[str]]:
        for entry, own_labels in zip(entries, labels, strict=True):
            header, *own = read_texts(entry.folder / path.name)
            if header != columns:
                places = [header.index(name) if name in header else None for name in columns]
                own = [["" if place is None else row[place] for place in places] for row in own]
            yield from (own_labels + row for row in own)

    names = [*LABELS, *factors, *columns]
    write_texts(path, names, rows(), for_excel=not all("".join(own).isascii() for own in labels))
    return names
