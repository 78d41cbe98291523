"""The names, colours and codes of the diffusion workflow's segments."""

from cordseg.codes import ALTERED, ANATOMY, SPINAL_CORD, Coding, snomed
from cordseg.result import Segment

CORD = "Spinal cord"
GRAY = "Gray or injured matter"
SPARED = "Spared white matter"
DORSAL_COLUMN = "Dorsal column"
HEMORRHAGE = "Hemorrhage"
CYST = "Cyst"

PARTS = {GRAY: 1, SPARED: 2, DORSAL_COLUMN: 3, HEMORRHAGE: 4, CYST: 5}
"""The label of each part. The parts do not overlap, and together they are the cord."""

# The colours are Okabe and Ito's, which colour-blind readers can tell apart, and a violet for cysts.
SEGMENTS = (
    Segment(CORD, 0, 1, (240, 228, 66), Coding(ANATOMY, SPINAL_CORD)),
    Segment(
        HEMORRHAGE, 1, PARTS[HEMORRHAGE], (213, 94, 0), Coding(ALTERED, snomed(50960005, "Hemorrhage"), SPINAL_CORD)
    ),
    Segment(SPARED, 1, PARTS[SPARED], (86, 180, 233), Coding(ANATOMY, snomed(27088001, "Spinal cord white matter"))),
    Segment(
        DORSAL_COLUMN, 1, PARTS[DORSAL_COLUMN], (0, 158, 115), Coding(ANATOMY, snomed(59752008, "dorsal funiculus"))
    ),
    Segment(GRAY, 1, PARTS[GRAY], (204, 121, 167), Coding(ANATOMY, snomed(12958003, "Spinal cord gray matter"))),
    Segment(CYST, 1, PARTS[CYST], (150, 110, 255), Coding(ALTERED, snomed(367643001, "Cyst"), SPINAL_CORD)),
)
