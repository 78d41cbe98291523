"""The names, colours and codes of the cervical workflow's segments."""

from cordseg.codes import ALTERED, ANATOMY, SPINAL_CORD, Code, Coding, snomed
from cordseg.result import Segment

CORD, CANAL, SIGNAL_CHANGE = "Spinal cord", "Spinal canal", "Signal change"
COLUMN_LAYER = 2

# From Okabe and Ito's palette, whose colours stay apart under the common colour blindnesses.
CORD_COLOUR, CANAL_COLOUR, BODY_COLOUR, DISC_COLOUR = (230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167)
SIGNAL_CHANGE_COLOUR = (240, 228, 66)

CORD_SEGMENT = Segment(CORD, 0, 1, CORD_COLOUR, Coding(ANATOMY, SPINAL_CORD))
CANAL_SEGMENT = Segment(CANAL, 1, 1, CANAL_COLOUR, Coding(ANATOMY, snomed(61853006, "Vertebral canal")))
SIGNAL_CHANGE_SEGMENT = Segment(
    SIGNAL_CHANGE,
    3,
    1,
    SIGNAL_CHANGE_COLOUR,
    Coding(ALTERED, Code("RADLEX", "RID39467", "T2 Hyperintensity"), SPINAL_CORD),
)
"""A result holds it only if the cord is bright somewhere."""

BODY_CODES = {
    "C2": 39976000,
    "C3": 113205007,
    "C4": 5329002,
    "C5": 36978003,
    "C6": 36054005,
    "C7": 87391001,
    "T1": 64864005,
}
"""From DICOM's CID 7602."""
DISC_CODES = {
    "C2-C3": 243902007,
    "C3-C4": 243903002,
    "C4-C5": 243904008,
    "C5-C6": 243905009,
    "C6-C7": 243906005,
    "C7-T1": 243925008,
}
"""From DICOM's CID 1001."""


def body_segment(name: str, value: int) -> Segment:
    """A fused block has no code of its own, and is coded as any vertebra."""
    kind = snomed(BODY_CODES[name], f"{name} vertebra") if name in BODY_CODES else snomed(51282000, "Vertebra")
    return Segment(name, COLUMN_LAYER, value, BODY_COLOUR, Coding(ANATOMY, kind))


def disc_segment(name: str, value: int) -> Segment:
    kind = snomed(DISC_CODES[name], f"Level of {name.replace('-', '/')} intervertebral disc")
    return Segment(name, COLUMN_LAYER, value, DISC_COLOUR, Coding(ANATOMY, kind))


SEGMENTS = (
    CORD_SEGMENT,
    CANAL_SEGMENT,
    *(body_segment(name, value) for value, name in enumerate(BODY_CODES, 1)),
    *(disc_segment(name, value) for value, name in enumerate(DISC_CODES, len(BODY_CODES) + 1)),
    SIGNAL_CHANGE_SEGMENT,
)
"""Those of a whole neck with no fused block, and with a lesion."""
