"""The same patient as another scanner, posture or operation would show them: changes that the scorer does not make."""

import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.plane import Plane, SagittalStack
from cordseg.image import Image
from validation.references import Scan, cord_centres, disc_centres, pipeline, scans

CLINICAL_PIXEL_MM = 0.6875
BEND_LENGTH_MM = 60
NO_C2 = "cut below C2"
"""The one alteration with no right answer but `review` or a refusal."""


def _picture(scan: Scan, pixels: np.ndarray, pixel_mm: np.ndarray) -> Scan:
    to_ras = np.array([[3, 0, 0, 0], [0, 0, -pixel_mm[1], 0], [0, -pixel_mm[0], 0, 0], [0, 0, 0, 1]], float)
    return replace(scan, voxels=pixels[None].astype(np.float32), to_ras=to_ras, mask=None, original=None)


def _midsagittal(scan: Scan) -> Scan:
    centres = cord_centres(scan)
    slices = np.interp(np.arange(scan.voxels.shape[1]), centres[:, 1], centres[:, 0])
    plane = Plane.through(SagittalStack.of(Image(voxels=scan.voxels, to_ras=scan.to_ras)), slices)
    return _picture(scan.moved(lambda point: point * [0, 1, 1]), plane.pixels, plane.pixel_mm)


def _redrawn(
    scan: Scan,
    pixel_mm: float = CLINICAL_PIXEL_MM,
    bend_deg: float = 0,
    size: float = 1,
    margins_mm: tuple[float, float, float, float] = (75, 70, 80, 90),
) -> Scan:
    """Bent, scaled, resampled, and cut at margins above, below, in front of and behind the discs."""
    centre, old_mm = disc_centres(scan).mean(0), scan.spacing[1:]

    def turned(points: np.ndarray, at: np.ndarray, sign: int) -> np.ndarray:
        reach = np.tanh(at[..., 0] / BEND_LENGTH_MM)
        moved = (points @ [1, 1j]) * np.exp(1j * sign * np.radians(bend_deg) * (0.4 + reach * np.abs(reach)))
        return np.stack([moved.real, moved.imag], -1)

    def forward(points: np.ndarray) -> np.ndarray:
        moved = scaled = (points - centre) * size
        for _ in range(30):
            moved = turned(scaled, moved, 1)
        return moved

    discs = forward(disc_centres(scan))
    ends = np.array([[0, 12], [scan.voxels.shape[1] * old_mm[0], 20]]) + disc_centres(scan)[[0, -1]] * [0, 1]
    top, bottom = np.clip(discs[[0, -1], 0] + [-margins_mm[0], margins_mm[1]], *forward(ends)[:, 0])
    front, back = discs[:, 1].min() - margins_mm[2], discs[:, 1].max() + margins_mm[3]
    grid = np.stack(np.meshgrid(np.arange(top, bottom, pixel_mm), np.arange(front, back, pixel_mm), indexing="ij"), -1)
    source = ndimage.gaussian_filter(scan.voxels[0], 0.45 * np.sqrt(((pixel_mm / old_mm / size) ** 2 - 1).clip(0)))
    index = np.moveaxis((turned(grid, grid, -1) / size + centre) / old_mm, -1, 0)
    pixels = ndimage.map_coordinates(source, index, order=1, cval=np.percentile(source, 3))
    moved = scan.moved(lambda p: np.insert((forward(p[..., 1:] * old_mm) - [top, front]) / pixel_mm, 0, 0, -1))
    return _picture(moved, pixels, np.full(2, pixel_mm))


def _fused(scan: Scan, rng: np.random.Generator) -> Scan:
    """One disc painted over with the marrow beside it."""
    index = rng.integers(len(scan.discs) - 1)
    discs, pixels = disc_centres(scan), scan.voxels[0]
    points = np.moveaxis(np.indices(pixels.shape), 0, -1) * scan.spacing[1:]
    along, across = curves.locate(discs[index] + np.outer([0, 1], curves.tangents(discs)[index]), points)
    marrow = pixels[(np.abs(np.abs(along) - 8.3) < 2) & (np.abs(across) < 5)]
    paint = np.median(marrow) + ndimage.gaussian_filter(rng.normal(0, marrow.std(), pixels.shape), 0.7)
    cover = ((6 - np.abs(along)) / 1.5).clip(0, 1) * ((9 - np.abs(across)) / 1.5).clip(0, 1)
    return replace(scan, voxels=(pixels + cover * (paint - pixels))[None])


def _fat_suppressed(scan: Scan) -> Scan:
    """All but the canal, the skull's contents and the discs dimmed, with fat no brighter than muscle."""
    anatomy, pixels = pipeline(scan).anatomy(), scan.voxels[0]
    canal = pipeline(scan).canal().edges
    outlines = [curves.band(canal.anterior, canal.posterior), *(disc.outline for disc in anatomy.discs)]
    wet = np.any([curves.fill(outline, pixels.shape, scan.spacing[1:]) for outline in outlines], 0)
    wet[: max(0, round(anatomy.limits[0, 0] / scan.spacing[1]))] = True
    black, cord = np.percentile(pixels, 3), np.median(anatomy.plane.sample(anatomy.path))
    dimmed = black + 0.55 * (np.minimum(pixels, cord) - black)
    return replace(scan, voxels=(dimmed + ndimage.gaussian_filter(wet.astype(float), 0.7) * (pixels - dimmed))[None])


def _squeezed_twice(scan: Scan) -> Scan | None:
    once = scans.squeezed(scan)
    if not once:
        return None
    others = {level: edges for level, edges in once.cord.items() if level != once.squeezed}
    twice = scans.squeezed(replace(once, compressed=[], cord=others))
    return twice and replace(twice, cord=once.cord | twice.cord, compressed=[once.squeezed, twice.squeezed])


def alterations(scan: Scan) -> Iterator[tuple[str, Scan]]:
    rng = np.random.default_rng(zlib.crc32(scan.name.encode()))
    flat = _midsagittal(scan)
    yield "pixels of 1.1 mm", _redrawn(flat, pixel_mm=1.1)
    yield "flexion", _redrawn(flat, bend_deg=-18)
    yield "extension", _redrawn(flat, bend_deg=18)
    yield "15% larger", _redrawn(flat, size=1.15)
    yield "13% smaller", _redrawn(flat, size=0.87)
    yield "tight crop", _redrawn(flat, margins_mm=(36, 20, 14, 32))
    yield "cut through the dens", _redrawn(flat, margins_mm=(24, 70, 80, 90))
    yield NO_C2, _redrawn(flat, margins_mm=(rng.uniform(-8, 0), 70, 80, 90))
    plain = _redrawn(flat, max(CLINICAL_PIXEL_MM, flat.spacing[1]))
    voxels, pixel_mm = plain.voxels, plain.spacing[1]
    noise = rng.normal(0, 0.05 * np.percentile(voxels, 99), (2, *voxels.shape))
    ghosts = 0.12 * np.roll(voxels, round(9 / pixel_mm), 2) + 0.08 * np.roll(voxels, round(-21 / pixel_mm), 1)
    yield "noise of 5% of CSF", replace(plain, voxels=np.hypot(voxels + noise[0], noise[1]))
    yield "motion ghosts", replace(plain, voxels=voxels + ghosts)
    yield "heavier T2 weighting", replace(plain, voxels=voxels.clip(0) ** 1.5)
    yield "fat suppression", _fat_suppressed(plain)
    yield "a fused level", _fused(plain, rng)
    if twice := _squeezed_twice(plain):
        yield "two compressed levels", twice
