"""The names and colours of the diffusion workflow's segments."""

from cordseg.result import Segment

CORD = "Spinal cord"
GRAY = "Gray or injured matter"
SPARED = "Spared white matter"
DORSAL_COLUMN = "Dorsal column"
HEMORRHAGE = "Hemorrhage"

PARTS = {GRAY: 1, SPARED: 2, DORSAL_COLUMN: 3, HEMORRHAGE: 4}
"""The label of each part. The parts do not overlap, and together they are the cord."""


def _terminology(category: str, kind: str, region: str = "^^") -> str:
    return (
        f"Segmentation category and type - DICOM master list~{category}~{kind}~^^"
        f"~Anatomic codes - DICOM master list~{region}~^^"
    )


_ANATOMY = "SCT^123037004^Anatomical Structure"
_ALTERED = "SCT^49755003^Morphologically Altered Structure"
_SPINAL_CORD = "SCT^2748008^Spinal cord"

# The colours are Okabe and Ito's, which colour-blind readers can tell apart.
SEGMENTS = (
    Segment(CORD, 0, 1, (240, 228, 66), _terminology(_ANATOMY, _SPINAL_CORD)),
    Segment(HEMORRHAGE, 1, PARTS[HEMORRHAGE], (213, 94, 0), _terminology(_ALTERED, "SCT^50960005^Hemorrhage")),
    Segment(SPARED, 1, PARTS[SPARED], (86, 180, 233)),
    Segment(DORSAL_COLUMN, 1, PARTS[DORSAL_COLUMN], (0, 158, 115)),
    Segment(GRAY, 1, PARTS[GRAY], (204, 121, 167)),
)
