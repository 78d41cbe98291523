"""Gradient tables in text files: FSL's bval and bvec, and MRtrix's table, as people and spreadsheets save them."""

import re
from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.formats import stem
from cordseg.io.gradients import LARGEST_B, UNWEIGHTED_B, b_matrices, rotated
from cordseg.io.guards import MAX_VOLUMES, read_numbers
from cordseg.io.stored import Stored

SAME_LENGTH = 0.95
"""Directions shorter than this share of the longest in their shell are not so by rounding."""
LONGEST_DIRECTION = 1.01
"""A table with longer ones was typed as ratios, such as (1, 1, 0), and its lengths mean nothing."""
LARGEST_RATIO = 2
MAX_TABLE_CHARACTERS = 110 * MAX_VOLUMES
"""Four numbers for each volume, at full precision."""
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?|nan)", re.I)
_BVAL, _BVEC, _MRTRIX = r"b[-_]?val(?:ue)?s?", r"b[-_]?vec(?:tor)?s?", r"(?:b|grad|encoding)(?:\.b)?"
_COLUMN_NAMES = (*(rf"(?:[gv]|dir|grad|{_BVEC})?_?{axis}" for axis in "xyz"), f"b|{_BVAL}")


def find_tables(scan: Path, bval: Path | None, bvec: Path | None) -> list[Path]:
    """The files that hold the scan's weighting: [bval, bvec], or [MRtrix table]. Those not given are sought."""
    if bvec and not bval and _is_mrtrix(bvec):
        return [bvec]
    # A table named after the scan wins over one that merely shares its folder.
    own = re.escape(stem(scan)) + "[-_.]"
    mrtrix = None if bval or bvec else _beside(scan, own, _MRTRIX)
    found = [given or _beside(scan, own, word) for given, word in ((bval, _BVAL), (bvec, _BVEC))]
    if mrtrix and not all(found):
        return [mrtrix]
    bval, bvec = (
        known or _beside(scan, "", word) or _inherited(scan, ending)
        for known, word, ending in zip(found, (_BVAL, _BVEC), ("bval", "bvec"), strict=True)
    )
    if bval and bvec:
        return [bval, bvec]
    table = bvec or _beside(scan, "", _MRTRIX)
    if table and _is_mrtrix(table):
        return [table]
    lacking = [ending for ending, file in (("bval", bval), ("bvec", bvec)) if not file]
    raise RefusedError(
        f"There is no {' or '.join(f'{stem(scan)}.{ending}' for ending in lacking)} beside {scan}. "
        f"Name the gradient table with {' and '.join(f'--{ending}' for ending in lacking)}."
    )


def _beside(scan: Path, prefix: str, word: str) -> Path | None:
    name = re.compile(rf"{prefix}{word}(?:\.(?:txt|csv|tsv))?", re.I)
    found = sorted(path for path in scan.parent.iterdir() if name.fullmatch(path.name) and path.is_file())
    if len({tuple(read_numbers(path).split()) for path in found}) > 1:
        names = " and ".join(path.name for path in found)
        raise RefusedError(f"{names} both lie beside {scan}, and they differ. Choose with --bval and --bvec.")
    return found[0] if found else None


def _inherited(scan: Path, ending: str) -> Path | None:
    """BIDS lets one table serve every scan below it whose name has all the parts of its own."""
    folders = scan.absolute().parents
    depth = next((n for n, folder in enumerate(folders) if (folder / "dataset_description.json").is_file()), -1)
    parts = set(stem(scan).split("_"))
    for folder in folders[: depth + 1]:
        if fitting := [path for path in sorted(folder.glob(f"*dwi.{ending}")) if set(path.stem.split("_")) <= parts]:
            return max(fitting, key=lambda path: len(path.name))
    return None


def _is_mrtrix(path: Path) -> bool:
    return any(min(table.shape) == 4 for table in _readings(path))


def read_tables(files: list[Path], scan: Path, stored: Stored) -> tuple[np.ndarray, tuple[str, ...]]:
    """b-matrices in the RAS frame, and any doubts about them."""
    volumes, to_ras = stored.voxels.shape[3], stored.to_ras
    if _is_mrtrix(files[-1]):
        table = _table(files[-1], scan, volumes, 4, "rows")
        directions, b_values, axes = table[:, :3], table[:, 3], np.eye(3)
        if np.nanmax(np.abs(directions)) > max(np.nanmax(b_values), LARGEST_RATIO) or np.nanmin(b_values) < 0:
            raise RefusedError(f"{files[-1]} has four columns, but they are not x, y, z and b, as in an MRtrix table.")
    else:
        b_values = _table(files[0], scan, volumes, 1, "b-values")[:, 0]
        directions = _table(files[1], scan, volumes, 3, "directions")
        # FSL's directions follow the voxel axes, but with the first reversed where those are right-handed.
        # It takes a file with no orientation as left-handed.
        axes = to_ras[:3, :3] * [-1 if stored.states_handedness and np.linalg.det(to_ras) > 0 else 1, 1, 1]
    if not (np.isfinite(b_values).all() and b_values.min() >= 0):
        raise RefusedError(f"{files[0]} holds a b-value that is negative or not a number.")
    if b_values.max() <= UNWEIGHTED_B:
        b_values = b_values * 1e3  # from ms/um2
    elif b_values.max() > LARGEST_B:
        b_values = b_values / 1e6  # from s/m2
    directions = np.where(np.isnan(directions).any(axis=1, keepdims=True), 0, directions)
    lengths = np.linalg.norm(directions, axis=1)
    if (lost := (lengths == 0) & (b_values > UNWEIGHTED_B)).any():
        n = int(lost.argmax())
        raise RefusedError(
            f"{files[-1]} gives no direction for volume {n + 1}, whose b-value is {b_values[n]:g}. "
            "If the scanner computed that volume (a trace image), remove it from the scan and the table."
        )
    return rotated(b_matrices(b_values, directions), axes), _length_doubts(b_values, lengths)


def _length_doubts(b_values: np.ndarray, lengths: np.ndarray) -> tuple[str, ...]:
    """Some scanners list one b-value, and make the lower shells by shortening the directions."""
    lengths = lengths[(b_values > UNWEIGHTED_B) & (b_values == b_values.max())]
    if lengths.size and lengths.max() < LONGEST_DIRECTION and lengths.min() < SAME_LENGTH * lengths.max():
        return (
            "Directions with the same b-value differ in length, and were made unit length. "
            "If their lengths stand for lower b-values, write those into the table.",
        )
    return ()


def _table(path: Path, scan: Path, volumes: int, width: int, what: str) -> np.ndarray:
    """The file's numbers as (volumes, width), whichever way round it holds them."""
    tables = [turned for table in _readings(path) for turned in (table, table.T) if turned.shape[1] == width]
    if not tables:
        rows, columns = _readings(path)[0].shape
        raise RefusedError(f"{path} holds {rows} x {columns} numbers, where {what} need {width} for each volume.")
    for table in tables:
        if len(table) == volumes:
            return table
    raise RefusedError(f"{path} holds {len(tables[0])} {what}, but {scan} holds {volumes} volumes.")


def _readings(path: Path) -> list[np.ndarray]:
    """The tables that the text can mean. A comma parts numbers or marks decimals; the number of volumes decides."""
    text = read_numbers(path).replace("\N{MINUS SIGN}", "-")
    if len(text) > MAX_TABLE_CHARACTERS:
        raise RefusedError(f"{path} is over the limit of {MAX_VOLUMES:,} volumes.")
    # Round brackets may hold a vector. Around one number they are a spreadsheet's minus, and stay to be refused.
    text = re.sub(r"\(([^()\n]{1,40}[ ,][^()\n]{1,40}[ ,][^()\n]{1,40})\)", r"[\1]", text)
    lines = [(n, line.partition("#")[0]) for n, line in enumerate(text.splitlines(), 1)]
    tables, refusals = [], []
    for comma in (",",) if re.search(r"[0-9]\.[0-9]+,[-+0-9]", text) else ("", ","):
        cell = re.compile(rf'"([^"]*)"|([^\s;"\[\]{comma}]+)')
        rows = [(n, [part for found in cell.findall(line) for part in "".join(found).split()]) for n, line in lines]
        try:
            tables.append(_numbers(path, [(n, cells) for n, cells in rows if cells]))
        except RefusedError as refusal:
            refusals.append(refusal)
    if not tables:
        raise refusals[0 if ";" in text else -1]
    return tables


def _numbers(path: Path, rows: list[tuple[int, list[str]]]) -> np.ndarray:
    """Lines above the first that is mostly numbers are a title, and column names, which are heeded."""
    first = next((at for at, (_, row) in enumerate(rows) if 2 * sum(map(_is_number, row)) > len(row)), None)
    if first is None:
        raise RefusedError(f"{path} holds no table of numbers.")
    width = len(rows[first][1])
    columns = _named_columns(rows[first - 1][1] if first else [], width)
    table = []
    for n, cells in rows[first:]:
        if len(cells) != width:
            raise RefusedError(f"Line {n} of {path} holds {len(cells)} values, and line {rows[first][0]} {width}.")
        if word := next((cells[column] for column in columns if not _is_number(cells[column])), None):
            raise RefusedError(f"Line {n} of {path} holds {word[:20]!r}, which is not a number.")
        table.append([float(cells[column].replace(",", ".")) for column in columns])
    return np.array(table)


def _is_number(cell: str) -> bool:
    return len(cell) < 100 and bool(_NUMBER.fullmatch(cell))


def _named_columns(names: list[str], width: int) -> list[int]:
    """x, y, z and any b, if the line above the numbers names every column and those among them; else all."""
    found = [[n for n, name in enumerate(names) if re.fullmatch(pattern, name, re.I)] for pattern in _COLUMN_NAMES]
    if len(names) == width and all(len(columns) == 1 for columns in found[:3]):
        return [columns[0] for columns in found if columns]
    return list(range(width))
