"""Aliases for the names of DICOM files and folders, which often hold the patient's name, number or dates.

An alias is a digest of the name and of the study's UID. So whoever has the scan can tell which alias is its own, and
whoever has only the outputs cannot test a guess.
"""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cordseg.checksums import file_checksum
from cordseg.image import Images, grids
from cordseg.io import origins_of
from cordseg.origin import Origin

ALIAS = re.compile(r"anon-[0-9a-f]{10}")
_DATE_ORDERS = ("%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d")
_SEPARATOR = r"[/\\]"


def study_key(origin: Origin) -> str:
    """The secret behind a study's aliases. It is never written, and stored batches rest on how it is made."""
    unguessable = origin.study_uid or origin.series_uid or file_checksum(origin.frames[0][0].path)
    return "\n".join((unguessable, origin.patient.id, origin.patient.name))


def alias_of(name: str, key: str) -> str:
    text = f"{key}/{unicodedata.normalize('NFC', name).casefold()}"
    return f"anon-{hashlib.sha256(text.encode(errors='backslashreplace')).hexdigest()[:10]}"


def identifies(name: str, origins: Iterable[Origin]) -> bool:
    """Whether a name holds the patient's details, or the study's date or UID."""
    name = ALIAS.sub("", name)
    digits = re.sub(r"[-._ ]", "", name)
    return any(
        origin.patient.is_named_in(name)
        or bool(origin.study_uid and origin.study_uid in name)
        or bool(origin.date and any(origin.date.strftime(order) in digits for order in _DATE_ORDERS))
        for origin in origins
    )


def origins_among(images: Images) -> list[Origin]:
    return [slab.origin for slab in grids(images).values() if slab.origin]


def names_in(*paths: Path) -> list[str]:
    return [name for path in paths for name in path.parts if name not in (path.anchor, "..")]


@dataclass(frozen=True, repr=False)
class Veil:
    """The names in a scan's paths that must not be written, with what is written instead."""

    aliases: Mapping[str, str] = field(default_factory=dict)
    witness: Path | None = None
    """The DICOM scan whose study they are keyed by."""

    @classmethod
    def over(cls, names: Iterable[str], origins: Sequence[Origin]) -> "Veil":
        """Over those of the names that identify one of the studies."""
        hidden = [name for name in dict.fromkeys(names) if identifies(name, origins)]
        return cls({name: alias_of(name, study_key(origins[0])) for name in hidden})

    def cover(self, path: Path) -> Path:
        return Path(*(self.aliases.get(name, name) for name in path.parts))

    def cover_paths_in(self, text: str) -> str:
        """Only where a name is part of a path, since it may be as plain as `MR` or `1`."""
        return self._replace(text, self.aliases, rf"(?<={_SEPARATOR})({{}})(?!\w)|(?<!\w)({{}})(?={_SEPARATOR})")

    def cover_text(self, text: str) -> str:
        telling = [name for name in self.aliases if len(name) > 3 or not name.isdigit()]
        return self._replace(self.cover_paths_in(text), telling, r"(?<!\w)({})(?!\w)")

    def _replace(self, text: str, names: Iterable[str], pattern: str) -> str:
        choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        if not choices:
            return text
        # An alias that is there already is stepped over, whatever the patient is called.
        return re.sub(f"{ALIAS.pattern}|{pattern.replace('{}', choices)}", lambda m: self.aliases.get(m[0], m[0]), text)


def without_identifiers(text: str, scans: Sequence[Path], *others: Path) -> str:
    """A message about these scans, with an alias for each name of a file or folder that identifies their patients."""
    scans = [scan for scan in scans if os.path.lexists(scan)]
    inside = [Path(top, name) for scan in scans for top, *both in os.walk(scan) for own in both for name in own]
    quoted = [path for path in inside if path.name in text]
    origins = [origin for path in (*scans, *filter(Path.is_file, quoted)) for origin in origins_of(path)]
    paths = [*scans, *others, *quoted]
    return Veil.over(names_in(*paths, *(path.resolve() for path in paths)), origins).cover_text(text)
