"""Study sheets: a row for each scan, as a spreadsheet saves them in any locale."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from cordseg.cohort.study import StudyScan, located, parse_day, parse_number
from cordseg.errors import RefusedError
from cordseg.io.guards import decoded
from cordseg.parameters import short_name
from cordseg.workflow import AnyWorkflow

MAX_SHEET_BYTES = 50_000_000
"""Room for some 200,000 scans."""
MAX_TITLE_ROWS = 30
HEADINGS = {
    "path": ("path", "file", "file_path", "filepath", "file_name", "filename", "scan"),
    "subject": ("subject", "subject_id", "participant_id", "animal", "animal_id", "mouse", "patient"),
    "group": ("group",),
    "day": ("day", "days", "dpi", "time_point", "timepoint"),
}
"""What each column may be called, best first."""

log = logging.getLogger("cordseg")


def read_rows(
    path: Path, headings: Collection[str], encoding: str | None = None
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each line's number and cells by heading. The header is the first row that has one of the given headings."""
    try:
        if path.stat().st_size > MAX_SHEET_BYTES:
            raise RefusedError(f"{path} is too large for a study sheet: the limit is {MAX_SHEET_BYTES // 10**6} MB.")
        header, rows = _find_header(path, _decode(path, encoding), headings)
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]) or any(
                "\n" in cell and cell.count(rows.dialect.delimiter) >= len(header) - 1 for cell in cells
            ):
                raise RefusedError(
                    f"Line {rows.line_num} of {path} does not fit its header. Check its separators and quotation marks."
                )
            if any(cells) and [_heading(cell) for cell in cells] != header:
                yield (
                    rows.line_num,
                    {name: cell for name, cell in zip(header, cells + [""] * len(header), strict=False) if name},
                )
    except (OSError, csv.Error) as error:
        raise RefusedError(f"Cannot read the study sheet {path}: {getattr(error, 'strerror', error)}.") from error


def _decode(path: Path, encoding: str | None) -> str:
    """Excel's plain CSV is in the code page of its computer's locale, and does not say which that was."""
    try:
        return decoded(path.read_bytes(), encoding)
    except (UnicodeError, LookupError):
        raise RefusedError(
            f"The letters in {path} are not {encoding or 'Unicode'} text. "
            'Save it as "CSV UTF-8", or name its code page, as in --encoding cp1252 for Western European.'
        ) from None


def _heading(cell: str) -> str:
    return re.sub(r"\W+", "_", unicodedata.normalize("NFKC", cell).casefold()).strip("_")


def _find_header(path: Path, text: str, headings: Collection[str]) -> tuple[list[str], Any]:
    """The headings, and a reader of the rows below. The separator is the one that parts the header most."""
    found = []
    for separator in ",;\t|":
        rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            for row in islice(rows, MAX_TITLE_ROWS):
                if not {*headings}.isdisjoint(header := [_heading(cell) for cell in row]):
                    found.append((header, rows))
                    break
    if not found:
        raise RefusedError(f'{path} has no column headed "{next(iter(headings))}". A study sheet needs one.')
    header, rows = max(found, key=lambda pair: len(pair[0]))
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise RefusedError(f'{path} has two columns headed "{twice[0]}". Rename one.')
    return header, rows


def read_sheet(path: Path, workflow: AnyWorkflow, encoding: str | None = None) -> list[StudyScan]:
    """The scans of a sheet. Its paths start from its own folder."""
    scans: dict[int, StudyScan] = {}
    for line, cells in read_rows(path, HEADINGS["path"], encoding):
        file, subject, group, day = (_take(cells, names) for names in HEADINGS.values())
        if not file:
            log.warning("Line %d of %s has no path, and is left out.", line, path)
            continue
        try:
            options = _take_options(cells, path, workflow)
        except RefusedError as refusal:
            raise RefusedError(f"Line {line} of {path}: {refusal}") from None
        subject, group, day = (" ".join(unicodedata.normalize("NFKC", text).split()) for text in (subject, group, day))
        scans[line] = StudyScan(
            path=_locate(path, file), options=options, subject=subject, group=group, day=parse_day(day), details=cells
        )
    _check_consistent(path, scans)
    return list(scans.values())


def _take(cells: dict[str, str], names: tuple[str, ...]) -> str:
    return next((cells.pop(name) for name in names if name in cells), "")


def _take_options(cells: dict[str, str], sheet: Path, workflow: AnyWorkflow) -> dict[str, Any]:
    """The reader's options that a row sets."""
    options: dict[str, Any] = {}
    for name, spec in workflow.options.specs().items():
        if not (text := _take(cells, (name, short_name(name, spec)))):
            continue
        if spec.names_file:
            options[name] = _locate(sheet, text)
        elif not spec.unit:
            options[name] = text
        elif (number := parse_number(text.removesuffix(spec.unit).strip())) is not None:
            options[name] = number
        else:
            raise RefusedError(f'it gives {name} as "{text}", which is not a number.')
    return workflow.split(options)[1]


def _locate(sheet: Path, text: str) -> Path:
    """Windows' "Copy as path" adds quotation marks, and its backslashes must work on other systems too."""
    text = text.strip('"').replace("\\", "/").replace("\0", "")
    return located(Path.home() / text[2:] if text.startswith("~/") else sheet.parent / text)


def _check_consistent(path: Path, scans: Mapping[int, StudyScan]) -> None:
    """Refuse the slips of the hand that would count an animal twice or split a group."""
    lines: dict[object, int] = {}
    spellings: dict[tuple[str, str], tuple[str, int]] = {}
    for line, scan in scans.items():
        if (first := lines.setdefault((scan.path, *scan.options.items()), line)) != line:
            raise RefusedError(f"Lines {first} and {line} of {path} name the same scan. Keep one of them.")
        for column in ("subject", "group", "day"):
            text = str(getattr(scan, column))
            spelling, first = spellings.setdefault((column, text.casefold().rstrip(".")), (text, line))
            if spelling != text:
                raise RefusedError(
                    f'Lines {first} and {line} of {path} spell a {column} "{spelling}" and "{text}". '
                    "Spell it one way, or give the two different names."
                )
