"""Read anyone's segmentation: a Slicer `.seg.nrrd`, or a label map in any format."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.io import nrrd, read_scan
from cordseg.io.formats import Format, format_by_name
from cordseg.io.guards import parsing

LONE_MASK = "Spinal cord"
"""What a label map with a single label is taken to be, unless the user names that label."""
MAX_LABELS = 100
"""A picture with more different values is a scan, not a label map."""

Labels = Mapping[int, Sequence[str]]
"""The segments that each value of a label map belongs to."""


def read_segments(path: Path, labels: Labels, pixel_size_mm: float | None = None) -> dict[str, EditedMask]:
    """The masks by name."""
    with parsing(path):
        keys = nrrd.keys(path) if format_by_name(path) is Format.NRRD and path.is_file() else {}
        masks = _slicer_segments(path, keys) if "Segment0_ID" in keys else _labelled(path, labels, pixel_size_mm)
        return {mask.name: mask for mask in masks}


def _slicer_segments(path: Path, keys: Mapping[str, str]) -> Iterator[EditedMask]:
    stored, names = nrrd.read(path), set()
    for number in takewhile(lambda number: f"Segment{number}_ID" in keys, count()):
        name = keys.get(f"Segment{number}_Name", keys[f"Segment{number}_ID"])
        if name.casefold() in names:
            raise RefusedError(f'{path} has two segments called "{name}". Rename one.')
        names.add(name.casefold())
        # Before Slicer 4.11, each segment had a layer of its own and no label value.
        layer = stored.voxels[..., int(keys.get(f"Segment{number}_Layer", number))]
        value = keys.get(f"Segment{number}_LabelValue")
        yield EditedMask.from_array(name, layer == int(value) if value else layer > 0, stored.to_ras)


def _labelled(path: Path, labels: Labels, pixel_size_mm: float | None) -> Iterator[EditedMask]:
    image = read_scan(path, pixel_size_mm=pixel_size_mm)
    voxels = image.voxels.round()  # A map of probabilities becomes its mask at one half.
    values = np.unique(voxels[voxels != 0]).astype(int).tolist() or [1]
    if len(values) > MAX_LABELS:
        raise RefusedError(f"{path} is not a segmentation: it has more than {MAX_LABELS} different values.")
    members: dict[str, list[int]] = {name: [] for names in labels.values() for name in names if len(values) > 1}
    for value in values:
        for name in labels.get(value, [LONE_MASK if len(values) == 1 else f"Label {value}"]):
            members.setdefault(name, []).append(value)
    for name, own in members.items():
        yield EditedMask.from_array(name, np.isin(voxels, own), image.to_ras)
