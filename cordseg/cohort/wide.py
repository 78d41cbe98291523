"""The wide table: a row for each scan, with names that R, SPSS and Stata take as they are."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from cordseg.cohort.study import Entry, parse_number
from cordseg.ordering import natural_order
from cordseg.result import Cell
from cordseg.results.tables import cell_text, read_texts, write_texts

MAX_NAME_BYTES = 64
"""SPSS's limit."""
RESERVED = re.compile(r"all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with|if|else|for|in|next|break|repeat|while|function")
"""SPSS's and R's own words."""

Source = tuple[str, str, str]
"""Where a column comes from: a table's stem, a column of it, and the row's name, which is empty for the summary."""


def write_wide(
    path: Path, entries: Sequence[Entry], summary: Sequence[Mapping[str, Cell]], spread: Mapping[str, str]
) -> dict[str, Source]:
    """Each entry's row of the `summary`, then each row of its `spread` tables. Returns the columns' sources."""
    rows = [{("summary", name, ""): cell_text(value) for name, value in row.items()} for row in summary]
    leading = list(dict.fromkeys(source for row in rows for source in row))
    for source in leading:
        _use_decimal_points(rows, source)
    figures: dict[Source, None] = {}
    for entry, row in zip(entries, rows, strict=True):
        for stem, naming in spread.items():
            if entry.counts and f"{stem}.csv" in entry.tables:
                row |= (own := _side_by_side(entry.folder, stem, naming))
                figures |= dict.fromkeys(source for source, text in own.items() if text)
    sources: dict[str, Source] = {}
    taken: set[str] = set()
    for source in (*leading, *sorted(figures, key=lambda source: (source[0], natural_order(source[2])))):
        sources[name := _free_name(source, taken)] = source
        taken.add(name.casefold())
    lines = [[row.get(source, "") for source in sources.values()] for row in rows]
    write_texts(path, list(sources), lines, for_excel=not all("".join(line).isascii() for line in [sources, *lines]))
    return sources


def _side_by_side(folder: Path, stem: str, naming: str) -> dict[Source, str]:
    header, *lines = read_texts(folder / f"{stem}.csv")
    at = header.index(naming)
    return {(stem, name, line[at]): line[n] for line in lines for n, name in enumerate(header) if n != at}


def _use_decimal_points(rows: Sequence[dict[Source, str]], source: Source) -> None:
    """A sheet's column of numbers with decimal commas would be read as text."""
    if all(parse_number(row[source]) is not None for row in rows if row.get(source)):
        for row in rows:
            row[source] = row.get(source, "").replace(",", ".")


def _free_name(source: Source, taken: set[str]) -> str:
    _, column, row = source
    name = "__".join(re.sub(r"\W+", "_", part).strip("_") for part in (row, column) if part)
    if not name[:1].isalpha() or RESERVED.fullmatch(name.lower()):
        name = f"sheet_{name}"
    endings = ("" if number == 1 else f"_{number}" for number in count(1))
    names = (name.encode()[: MAX_NAME_BYTES - len(end)].decode(errors="ignore") + end for end in endings)
    return next(name for name in names if name.casefold() not in taken)
