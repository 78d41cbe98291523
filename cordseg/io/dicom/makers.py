"""Diffusion weighting that a maker keeps outside the standard attributes. Directions are in the LPS frame.

No library reads all of these. nibabel reads Siemens's CSA header; the rest are single private elements.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydicom.datadict import add_private_dict_entry
from pydicom.dataset import Dataset

from cordseg.io.packages import library
from cordseg.io.slices import plane_of

SIEMENS, UIH = "SIEMENS MR HEADER", "Image Private Header"
_GE_B_OFFSET = 10**9
"""Some releases add multiples of it to the b-value."""
_UNIT_LENGTH = 0.97
"""GE makes a lower shell by shortening the direction below this."""
_CANON_COMMENT = re.compile(r"b=[0-9.]+\((-?[0-9.]+),(-?[0-9.]+),(-?[0-9.]+)\)")
_UNCHECKED = (
    "The maker stores its gradient directions along the image's axes, in a way that is unconfirmed for this plane or "
    "phase direction. Diffusivities and anisotropy hold. Check that the principal direction runs along the cord."
)

# A file of implicit VR does not say of what type an element is, and pydicom does not know these.
add_private_dict_entry(UIH, 0x00651009, "FD", "b-value")
add_private_dict_entry(UIH, 0x00651037, "FD", "Gradient direction", "3")
add_private_dict_entry(UIH, 0x00651051, "SQ", "Slices of the grid")


@dataclass(frozen=True, eq=False)
class Weighting:
    b_value: float = 0.0
    """In s/mm2."""
    shape: np.ndarray = field(default_factory=lambda: np.zeros((3, 3)))
    """The b-matrix up to its scale; zero if no direction is given."""
    doubt: str = ""


def private(dataset: Dataset, group: int, creator: str, element: int) -> Any:
    """None if it is absent or empty."""
    try:
        found = dataset.private_block(group, creator)[element]
    except KeyError:
        return None
    return None if found.is_empty else found.value


def numbers(value: Any, count: int) -> np.ndarray:
    """The first few; zeros for a value that is absent, or that an anonymiser has spoilt."""
    try:
        found = np.array(value, float, ndmin=1)[:count]
    except (TypeError, ValueError):
        return np.zeros(count)
    return found if len(found) == count and np.isfinite(found).all() else np.zeros(count)


def siemens_csa(dataset: Dataset) -> dict[str, list[Any]]:
    """The values of a Siemens image's CSA header by name; none if it has been removed."""
    if not (data := private(dataset, 0x0029, "SIEMENS CSA HEADER", 0x10)):
        return {}
    header = library("nibabel.nicom.csareader", "Reading Siemens's private header").read(data)
    return {name: tag["items"] for name, tag in header["tags"].items()}


def private_weighting(dataset: Dataset, cosines: np.ndarray | None) -> Weighting:
    """`cosines` are the unit vectors along a row and down a column."""
    maker = str(dataset.get("Manufacturer") or "").upper()
    if maker.startswith("SIEMENS"):
        return _siemens(dataset)
    if maker.startswith("PHILIPS"):
        direction = [private(dataset, 0x2005, "Philips MR Imaging DD 001", n) for n in (0xB0, 0xB1, 0xB2)]
        return _weighting(private(dataset, 0x2001, "Philips Imaging DD 001", 0x03), direction)
    if cosines is not None and maker.startswith("UIH"):  # along the image's axes
        vector = numbers(private(dataset, 0x0065, UIH, 0x37), 3) @ np.vstack([cosines, np.cross(*cosines)])
        return _weighting(private(dataset, 0x0065, UIH, 0x09), vector)
    if cosines is not None and maker.startswith("GE") and "EP" in (dataset.get("ScanningSequence") or ()):
        return _general_electric(dataset, cosines)
    if cosines is not None and maker.startswith(("CANON", "TOSHIBA")):
        return _canon(dataset, cosines)
    return Weighting()


def _weighting(b_value: Any, direction: Any, doubt: str = "") -> Weighting:
    vector = numbers(direction, 3)
    return Weighting(float(numbers(b_value, 1)[0]), np.outer(vector, vector), doubt)


def _siemens(dataset: Dataset) -> Weighting:
    b_value, direction, terms = (private(dataset, 0x0019, SIEMENS, n) for n in (0x0C, 0x0E, 0x27))
    if b_value is None and "DIFFUSION" in (dataset.get("ImageType") or ()):
        b_value, direction, terms = map(siemens_csa(dataset).get, ("B_value", "DiffusionGradientDirection", "B_matrix"))
    found = _weighting(b_value, direction)
    return (
        found if found.shape.any() else Weighting(found.b_value, numbers(terms, 6)[[[0, 1, 2], [1, 3, 4], [2, 4, 5]]])
    )


def _general_electric(dataset: Dataset, cosines: np.ndarray) -> Weighting:
    """Its directions run along frequency, phase and slice."""
    b_value = numbers(private(dataset, 0x0043, "GEMS_PARM_01", 0x39), 1)[0] % _GE_B_OFFSET
    b_value = b_value or numbers(dataset.get("DiffusionBValue"), 1)[0]
    logical = numbers([private(dataset, 0x0019, "GEMS_ACQU_01", n) for n in (0xBB, 0xBC, 0xBD)], 3)
    if 0 < (length := float(np.linalg.norm(logical))) < _UNIT_LENGTH:
        b_value *= length**2
    return _from_image_axes(dataset, cosines, b_value, logical, checked=["axial COL"])


def _canon(dataset: Dataset, cosines: np.ndarray) -> Weighting:
    """Its classic files of release 6.0 give the direction as a comment, along phase, frequency and slice."""
    if not (comment := _CANON_COMMENT.search(str(dataset.get("ImageComments") or ""))):
        return Weighting()
    phase, frequency, across = numbers(comment.groups(), 3)
    logical = np.array([frequency, phase, -across])
    return _from_image_axes(
        dataset, cosines, dataset.get("DiffusionBValue"), logical, checked=["axial COL", "sagittal ROW"]
    )


def _from_image_axes(
    dataset: Dataset, cosines: np.ndarray, b_value: Any, logical: np.ndarray, checked: list[str]
) -> Weighting:
    """`checked` are the planes and phase directions for which real scans have confirmed the signs."""
    normal, (frequency, phase, across) = np.cross(*cosines), logical
    phase_axis = dataset.get("InPlanePhaseEncodingDirection")
    in_plane = np.array([frequency, phase] if phase_axis == "COL" else [phase, -frequency])
    doubt = "" if f"{plane_of(normal)} {phase_axis}" in checked else _UNCHECKED
    return _weighting(b_value, in_plane @ cosines - across * normal, doubt)
