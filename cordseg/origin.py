"""Where a DICOM image came from. It identifies the patient's study, so it stays in memory and prints as nothing."""

import datetime
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

SHORTEST_INNER_MATCH = 4
"""A shorter name or number counts only as a word of its own: `Li` lies within `Philips`."""
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i"})
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def _words(text: str) -> list[str]:
    """Runs of letters and runs of digits, without case or accents."""
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return re.findall(r"[^\W\d_]+|\d+", "".join(c for c in letters if not unicodedata.category(c).startswith("M")))


@dataclass(frozen=True, repr=False)
class Patient:
    """As the header has them. What an anonymiser removed is empty."""

    id: str = ""
    name: str = ""
    birth_date: datetime.date | None = None
    sex: str = ""
    other_ids: tuple[str, ...] = field(default=(), compare=False)
    """Further numbers that lead to the patient, such as the accession number."""

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for one patient's visits, however the name was typed. Empty if the header names nobody."""
        name = "".join(_words("".join(self.name.partition("=")[0].split("^")[:2])))
        return (self.id.strip().casefold(), name, str(self.birth_date)) if self.id.strip() or name else ()

    def is_named_in(self, text: str) -> bool:
        """Whether a part of the name, an ID or the birth date stands in a text, whatever its accents and separators."""
        name = unicodedata.normalize("NFC", self.name).lower()
        spellings = (name, name.translate(_SPELT_OUT), re.sub(r"[^\x00-\x7f]", "", name))
        parts = [part for spelling in spellings for part in re.split(r"[\^=]|[\s,_-]+", spelling)]
        details = {"".join(_words(part)) for part in (*parts, *spellings, self.id, *self.other_ids)}
        details = {detail for detail in details if len(detail) > 1 or not detail.isascii()} | {"".join(_words(self.id))}
        numbers = (word.lstrip("0") for number in (self.id, *self.other_ids) for word in _words(number))
        details |= {number for number in numbers if number.isdigit() and len(number) >= SHORTEST_INNER_MATCH}
        if self.birth_date:
            details |= {self.birth_date.strftime(order) for order in ("%Y%m%d", "%d%m%Y", "%m%d%Y")}
        words = _words(text) + _words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
        runs = {"".join(words[n : n + count]) for n in range(len(words)) for count in range(1, SHORTEST_INNER_MATCH)}
        return any(
            detail in ("".join(words) if len(detail) >= SHORTEST_INNER_MATCH or not detail.isascii() else runs)
            for detail in details - {""}
        )


@dataclass(frozen=True, repr=False)
class SourceFrame:
    """One picture of a series."""

    path: Path
    sop_class_uid: str
    sop_instance_uid: str
    frame_number: int | None
    """From 1 in a multi-frame file; None in a classic one."""
    tile: int | None = None
    """From 0, if the picture is one of several that a mosaic lays side by side."""


@dataclass(frozen=True, repr=False)
class Origin:
    """A UID that an anonymiser removed is empty."""

    frame_of_reference_uid: str
    study_uid: str
    series_uid: str
    date: datetime.date | None
    frames: tuple[tuple[SourceFrame, ...], ...]
    """`frames[k][n]` is slice k, along the image's third axis, of volume n."""
    patient: Patient = Patient()
    time: datetime.time | None = None
    """With `date`, it puts a patient's visits in order."""

    @property
    def is_tiled(self) -> bool:
        return self.frames[0][0].tile is not None

    @property
    def is_citable(self) -> bool:
        """Whether UIDs are left by which another DICOM object can refer to each slice."""
        firsts = [own[0] for own in self.frames]
        distinct = len({(frame.sop_instance_uid, frame.frame_number, frame.tile) for frame in firsts}) == len(firsts)
        uids = [self.study_uid, self.series_uid, *(u for f in firsts for u in (f.sop_class_uid, f.sop_instance_uid))]
        return distinct and all(re.fullmatch(r"[0-9]+(\.[0-9]+)+", uid) for uid in uids)
