"""The files that this program wrote in a folder. A scan may lie beside them, and they are no part of it."""

import json
import re
from contextlib import suppress
from pathlib import Path

INDEXES = ("result.json", "tables.json", "agreement.json", "change.json")
"""Each lists, under `files`, the others that were written with it, by their paths from its folder."""
KEPT_RESULT = "confirmed"
"""The folder of a confirmed result that was replaced, before it is numbered as any kept copy is."""
_KEPT_MARK = re.compile(r"\.kept-\d+(?=\.|$)")
_DEEPEST = 2
"""How many folders below its index a file may lie."""


def own_names(folder: Path) -> set[str]:
    """The names of our files directly in a folder, and of the copies that were kept of them.

    A subfolder that we wrote in is not among them, since it may be the user's too, as `dicom` often is.
    """
    folder, names = folder.absolute(), set()
    for above in (folder, *folder.parents[:_DEEPEST]):
        inner = Path(folder.relative_to(above).as_posix().casefold())
        names |= {file.name for file in _listed(above) if Path(file.parent.as_posix().casefold()) == inner}
    if not names:
        return names
    kept = (path.name for path in folder.glob("*.kept-*"))
    return names | {name for name in kept if _KEPT_MARK.sub("", name) in (*names, KEPT_RESULT)}


def _listed(folder: Path) -> list[Path]:
    files: list[Path] = []
    for index in INDEXES:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            files += map(Path, json.loads((folder / index).read_bytes())["files"].keys())
    return files
