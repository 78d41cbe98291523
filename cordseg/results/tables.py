"""Tables as CSV files that spreadsheets and statistics programs read alike."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cordseg.result import Cell

SIGNIFICANT_DIGITS = 6
FORMULA_START = re.compile(r"(^|[;\t])(?=\s*[=+@-])")
"""A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first. In many locales it
starts a new cell at each semicolon."""
SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?", re.ASCII)
"""Such text, as in a study sheet's own columns, is no formula, and must stay a number for whoever reads the table."""


def plain(value: Any) -> Cell:
    """A cell as the built-in type and the precision that files hold. What is not finite was not measured."""
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, float):
        return value
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}") + 0.0 if math.isfinite(value) else None


def cell_text(value: Cell) -> str:
    value = plain(value)
    if isinstance(value, str):
        return value if SIGNED_NUMBER.fullmatch(value) else FORMULA_START.sub(r"\1'", value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def write_texts(path: Path, columns: Sequence[str], rows: Iterable[Sequence[str]], *, for_excel: bool = False) -> None:
    """Write rows of `cell_text`. Excel reads letters outside ASCII only after a byte order mark: `for_excel`."""
    encoding = "utf-8-sig" if for_excel else "utf-8"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(cell_text, columns))
        writer.writerows(rows)


def write_table(path: Path, table: Sequence[Mapping[str, Cell]]) -> None:
    columns = list(dict.fromkeys(name for row in table for name in row))
    rows = [[cell_text(row.get(name)) for name in columns] for row in table]
    write_texts(path, columns, rows, for_excel=not all("".join(row).isascii() for row in [columns, *rows]))


def read_texts(path: Path) -> list[list[str]]:
    """The header and the rows of a table that `write_table` wrote."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def read_table(path: Path) -> list[dict[str, Cell]]:
    """A table of measures, with numbers as numbers."""
    columns, *rows = read_texts(path)
    return [dict(zip(columns, map(_cell, row), strict=True)) for row in rows]


def _cell(text: str) -> Cell:
    try:
        return int(text) if text.removeprefix("-").isdigit() else float(text)
    except ValueError:
        return {"": None, "true": True, "false": False}.get(text, text)
