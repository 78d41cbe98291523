"""Varian and Agilent `.img` folders: FDF images, and the procpar that gives their diffusion weighting.

The conventions are those of OpenVnmrJ's writer (Xrecon) and of its viewer.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.formats import Format, files_of, sibling
from cordseg.io.gradients import b_matrices, rotated
from cordseg.io.guards import MAX_FILES, check_size, damaged, parsing, read_numbers
from cordseg.io.slices import even_step, group_by_position
from cordseg.io.stored import Stored, affine

MAX_HEADER_BYTES = 1 << 15
CM_MM = 10.0
_STORAGE = {"float": "f", "double": "f", "integer": "i", "short": "i"}
_NOSE = {"supine": (0, 1, 0), "prone": (0, -1, 0), "left": (1, 0, 0), "right": (-1, 0, 0)}
"""Where it points in the magnet when the head goes in first, towards -Z."""
_GRADIENT_AXES = {2: [[0, -1, 0], [1, 0, 0], [0, 0, 1]], 3: [[-1, 0, 0], [0, 1, 0], [0, 0, 1]]}
"""By rank: the columns are read, phase and slice, along the image's axes. A 2D image has phase first, reversed."""


@dataclass(frozen=True)
class _Fdf:
    path: Path
    values: dict[str, str]
    shape: tuple[int, ...]
    dtype: np.dtype
    start: int
    to_magnet: np.ndarray
    order: tuple[int, int]
    """The echo, and the place in the array of acquisitions."""


def _header(path: Path) -> _Fdf:
    """C declarations, ended by a NUL."""
    with parsing(path):
        with path.open("rb") as file:
            text, ended, _ = file.read(MAX_HEADER_BYTES).partition(b"\0")
        if not ended:
            raise damaged(path, "its header does not end")
        values = {}
        for line in text.decode("latin-1").split(";"):
            declared, _, value = line.partition("=")
            if words := declared.replace("*", " ").replace("[]", " ").split():
                values[words[-1]] = value.strip().strip('{}"')

        def numbers(name: str) -> np.ndarray:
            return np.array(values[name].split(","), float)

        shape = tuple(int(size) for size in numbers("matrix"))
        check_size(path, shape)
        order = ">" if int(values.get("bigendian", 1)) else "<"
        dtype = np.dtype(f"{order}{_STORAGE[values['storage']]}{int(float(values['bits'])) // 8}")
        # The voxels end the file; some writers pad after the NUL.
        start = max(len(text) + 1, path.stat().st_size - int(np.prod(shape)) * dtype.itemsize)
        if len(shape) not in (2, 3) or start > len(text) + 8:
            raise damaged(path, "its size is not what its header says")
        # The rows of `orientation` are the image's axes; `location` is its centre, along those axes.
        axes = numbers("orientation").reshape(3, 3).T
        extent = np.append(numbers("span"), numbers("roi")[len(shape) :]) * CM_MM
        spacing = extent / (*shape, 1)[:3]
        to_magnet = affine(axes * spacing, axes @ (numbers("location") * CM_MM - (extent - spacing) / 2))
        place = (int(values.get("echo_no", 1)), int(values.get("array_index", 1)))
        return _Fdf(path, values, shape, dtype, start, to_magnet, place)


def _images(path: Path) -> list[Path]:
    """One FDF file stands for its whole scan if that has a procpar."""
    if path.is_dir():
        return files_of(path, Format.VARIAN)
    return files_of(path.parent, Format.VARIAN) if sibling(path, "procpar") else [path]


def files(path: Path) -> list[Path]:
    images = _images(path)
    return [*images, *filter(None, [sibling(images[0], "procpar")])]


def _procpar(image: Path) -> dict[str, list[str]]:
    """Each parameter's values; of text, only the first. They follow the eleven fields that declare it."""
    path = sibling(image, "procpar")
    if not path:
        return {}
    parameters = {}
    for name, count, rest in re.findall(r"(?m)^(\w+)(?: \S+){10} *\r?\n([0-9]+) (.*)", read_numbers(path)):
        parameters[name] = [rest.strip().strip('"')] if rest.startswith('"') else rest.split()
        if not rest.startswith('"') and len(parameters[name]) != int(count):
            raise damaged(path, f"its parameter {name[:20]} lacks values")
    if not parameters:
        raise damaged(path)
    return parameters


def count_volumes(path: Path) -> int:
    """Those that differ in diffusion weighting: 1 for any other scan."""
    return len(_procpar(_images(path)[0]).get("dro", "1"))


def read(path: Path) -> Stored:
    paths = _images(path)
    if len(paths) > MAX_FILES:
        raise RefusedError(f"{path} holds over {MAX_FILES:,} files.")
    images = sorted(map(_header, paths), key=lambda image: image.order)
    images = [image for image in images if image.values.get("type", "absval") == "absval"] or images
    first = images[0]
    slices, to_magnet = _grid(path, [image for image in images if image.order[0] == first.order[0]])
    check_size(path, (*first.shape, len(slices), len(slices[0])))
    voxels = np.empty((*first.shape, len(slices), len(slices[0])), np.float32, order="F")
    for k, volumes in enumerate(slices):
        for n, image in enumerate(volumes):
            with parsing(image.path):
                stored = np.fromfile(image.path, image.dtype, offset=image.start)
                voxels[..., k, n] = stored.reshape(image.shape, order="F")

    procpar = _procpar(first.path)
    entry, lying = (first.values.get(name) or procpar.get(name, [""])[0] for name in ("position1", "position2"))
    to_ras = _magnet_to_ras(entry.lower(), lying.lower()) @ to_magnet
    matrices = None
    if not procpar and len(slices[0]) > 1:
        raise RefusedError(f"{path} has no procpar, which tells what its {len(slices[0])} volumes are.")
    if "dro" in procpar and len(slices[0]) > 1:
        with parsing(first.path.with_name("procpar")):
            axes = to_ras[:3, :3] @ _GRADIENT_AXES[len(first.shape)]
            matrices = rotated(_b_matrices(procpar), axes)
    return Stored(voxels.reshape(*first.shape[:2], -1, len(slices[0]), order="F"), to_ras, "Varian FDF", (), matrices)


def _grid(path: Path, images: list[_Fdf]) -> tuple[list[list[_Fdf]], np.ndarray]:
    """The images of each slice, in order along the normal, and the matrix to the magnet's frame."""
    first = images[0]
    axes = first.to_magnet[:3, :3]
    for image in images:
        if image.shape != first.shape or not np.allclose(image.to_magnet[:3, :3], axes, rtol=1e-3, atol=1e-5):
            raise RefusedError(f"{image.path} and {first.path.name} differ in size or plane, so they make no volume.")
    thickness_mm = float(np.linalg.norm(axes[:, 2]))
    positions = np.array([image.to_magnet[:3, 3] for image in images])
    groups = group_by_position(positions, axes[:, 2] / thickness_mm)
    slices = [[images[n] for n in group] for group in groups]
    if len(first.shape) == 3 and len(slices) > 1:
        raise RefusedError(f"{path} holds {len(slices)} slabs, which make no single volume.")
    expected = int(first.values.get("slices", 1)) if len(first.shape) == 2 and len(images) > 1 else 1
    if len(slices) < expected:
        raise RefusedError(f"{path} has slices missing: it holds {len(slices)} of {expected}. Copy it again.")
    if len({tuple(image.order for image in volumes) for volumes in slices}) > 1:
        raise RefusedError(f"{path} has files missing: its slices do not all have the same images. Copy it again.")
    starts = positions[[group[0] for group in groups]]
    step = even_step(str(path), starts, axes[:, 2] / thickness_mm, thickness_mm)
    return slices, affine(np.column_stack([axes[:, :2], step]), starts[0])


def _magnet_to_ras(entry: str, lying: str) -> np.ndarray:
    """Head first and supine, unless the scan says otherwise."""
    nose, head = np.array(_NOSE.get(lying, _NOSE["supine"])), np.array([0, 0, -1])
    if entry == "feet first":
        nose, head = nose * (-1, 1, 1), -head
    return affine(np.array([np.cross(nose, head), nose, head]))


def _b_matrices(procpar: dict[str, list[str]]) -> np.ndarray:
    """Along read, phase and slice."""
    *components, b_values, image = np.broadcast_arrays(
        *(np.array(procpar[name], float) for name in ("dro", "dpe", "dsl", "bvalue")),
        np.array(procpar.get("image", ["1"]), float),
    )
    directions = np.column_stack(components)
    matrices = b_matrices(b_values, directions)
    # A b0 is weighted a little by the imaging gradients, in no stated direction.
    unweighted = ~directions.any(axis=1)
    matrices[unweighted] = b_values[unweighted, None, None].clip(0) * np.eye(3) / 3
    return matrices[image >= 1]  # EPI's reference scans leave no image
