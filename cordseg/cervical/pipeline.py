"""Run the cervical stages in order, keeping each one's result until a correction reaches it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from cordseg.cervical import curves, quality
from cordseg.cervical.anatomy import Anatomy, Body, Disc, Edges
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.levels import levels_of
from cordseg.cervical.masks import edges_from_mask
from cordseg.cervical.measures import measure
from cordseg.cervical.naming import name_bodies
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.result import CervicalResult
from cordseg.cervical.robust.method import Robust, faces_backwards
from cordseg.cervical.segments import CANAL, CORD
from cordseg.cervical.stages import Canal, Located, Method, VertebralColumn
from cordseg.errors import RefusedError
from cordseg.image import Image, Images, Point, as_images, main_image
from cordseg.stage_cache import StageCache

AUTOMATIC, DEFAULTS = Corrections(), Parameters()
SHORTEST_STRETCH_MM = 5


class Pipeline:
    """One scan with one set of parameters. Every method takes the user's corrections and returns a frozen value."""

    def __init__(self, images: Image | Images, parameters: Parameters = DEFAULTS) -> None:
        self.images, self.parameters = as_images(images), parameters
        self.image = main_image(self.images)
        self._stack = SagittalStack.of(self.image)
        quality.check_grid(self._stack)
        self._method: Method = Robust(parameters)
        if parameters.method == "published":
            from cordseg.cervical.published.method import Published

            self._method = Published(parameters)
        self._keep = StageCache()

    def locate(self, corrections: Corrections = AUTOMATIC) -> Located:
        """The midsagittal image, and the cord's path in it."""

        def where(stack: SagittalStack) -> tuple[SagittalStack, int | None, np.ndarray]:
            chosen = corrections.slice_point
            index = None if chosen is None else round(stack.index_of(np.array(chosen))[0])
            index = None if index is None else min(max(index, 0), len(stack.voxels) - 1)
            return stack, index, stack.index_of(np.reshape(corrections.cord_points, (-1, 3)))

        def compute() -> Located:
            as_stored = where(self._stack)
            if self.image.facing_known:
                return self._method.locate(*as_stored)
            either = as_stored, where(SagittalStack.of(self.image, mirrored=True))
            return self._method.locate(*either[faces_backwards(*either)])

        quality.check_points(self._stack, corrections.points)
        return self._keep("locate", (corrections.slice_point, corrections.cord_points), compute)

    def canal(self, corrections: Corrections = AUTOMATIC) -> Canal:
        """The canal's edges along the whole path."""
        located, points = self.locate(corrections), (corrections.anterior_points, corrections.posterior_points)
        anterior, posterior = (_on_plane(located, side) for side in points)
        return self._keep("canal", (located, points), lambda: self._method.canal(located, anterior, posterior))

    def column(self, corrections: Corrections = AUTOMATIC) -> VertebralColumn:
        """Every body, with the method's own names."""
        located = self.locate(corrections)
        points = tuple(mark.position for mark in corrections.bodies), corrections.removed_bodies
        marks, removed = (_on_plane(located, kind) for kind in points)
        fused = [n for n, mark in enumerate(corrections.bodies) if mark.name and len(levels_of(mark.name)) > 1]
        inputs = (located, points, *fused)
        return self._keep("column", inputs, lambda: self._method.column(located, marks, removed, fused))

    def vertebrae(self, corrections: Corrections = AUTOMATIC) -> tuple[tuple[Body, ...], tuple[Disc, ...]]:
        """The bodies from C2 to T1 under their final names, and the discs between them."""
        located, column = self.locate(corrections), self.column(corrections)

        def compute() -> tuple[tuple[Body, ...], tuple[Disc, ...]]:
            names = [(_on_plane(located, [m.position])[0], m.name) for m in corrections.bodies if m.name]
            bodies = name_bodies(column.bodies, names, corrections.shift)
            return self._method.outline(located, column, bodies) if bodies else ((), ())

        return self._keep("vertebrae", (column, corrections.bodies, corrections.shift), compute)

    def anatomy(self, corrections: Corrections = AUTOMATIC) -> Anatomy:
        """Everything found, cut to the canal's limits."""
        located, canal, (bodies, discs) = self.locate(corrections), self.canal(corrections), self.vertebrae(corrections)
        chosen = (corrections.upper_limit, corrections.lower_limit)

        def compute() -> Anatomy:
            path = located.path
            ends = self._method.limits(located, bodies) if bodies else path[[0, -1]]
            points = [end if p is None else _on_plane(located, [p])[0] for end, p in zip(ends, chosen, strict=True)]
            along_mm = curves.locate(path, np.array(points))[0].clip(0, curves.arc_length(path)[-1])
            if along_mm[1] - along_mm[0] < SHORTEST_STRETCH_MM:
                raise RefusedError(
                    f"The canal's upper limit must lie at least {SHORTEST_STRETCH_MM} mm above its lower limit, "
                    "beside the cord."
                )
            limits = curves.place(path, along_mm)
            edges = {CANAL: canal.edges, CORD: self._method.cord(located, canal, limits)}
            for mask in corrections.masks:
                on_grid = mask.on_grid(self.image.shape, self.image.to_ras)
                edges[mask.name] = edges_from_mask(on_grid, located.plane, path)
            sac, cord = (_cut(edges[name], path, along_mm) for name in (CANAL, CORD))
            return Anatomy(located.plane, path, sac, cord, bodies, discs, limits)

        return self._keep("anatomy", (canal, bodies, chosen, corrections.masks), compute)

    def run(self, corrections: Corrections = AUTOMATIC) -> CervicalResult:
        """The anatomy, its measures and every doubt about them."""
        named_by_user = any(mark.name for mark in corrections.bodies)
        # Whether this is a cervical T2 scan is a fact about the scan, so the default method judges it for both.
        unsuitable = (self._second_opinion or self).locate(corrections).unsuitable
        if unsuitable and not (corrections.cord_points or named_by_user or corrections.masks):
            raise RefusedError(f"{unsuitable[0]} If it is a cervical T2 scan, mark one point on the cord.")
        located, column, anatomy = self.locate(corrections), self.column(corrections), self.anatomy(corrections)
        measures = measure(anatomy, self.parameters, corrections.reference_above, corrections.reference_below)
        warnings = [
            *self.image.warnings,
            *unsuitable,
            *located.warnings,
            *(() if named_by_user else column.warnings),
            *quality.at_levels(anatomy, (*located.places, *column.slips)),
            *quality.doubts(anatomy, measures, corrections),
            *measures.warnings,
        ]
        if self._second_opinion:
            other = self._second_opinion.run(replace(corrections, shift=0, reference_above=None, reference_below=None))
            warnings += [*quality.disagreement(anatomy, measures, other.anatomy, other.measures), *other.warnings]
        return CervicalResult(
            images=self.images,
            parameters=self.parameters,
            corrections=corrections,
            warnings=tuple(dict.fromkeys(warnings)),
            tables=measures.tables,
            summary=measures.summary,
            anatomy=anatomy,
            measures=measures,
        )

    @cached_property
    def _second_opinion(self) -> "Pipeline | None":
        """The paper's method has no measure of its own confidence, so the default method checks it."""
        if self.parameters.method == DEFAULTS.method:
            return None
        return Pipeline(self.image, replace(self.parameters, method=DEFAULTS.method))


def _on_plane(located: Located, points: Sequence[Point]) -> np.ndarray:
    return located.plane.stack.from_ras(np.reshape(points, (-1, 3)))


def _cut(edges: Edges, path: np.ndarray, limits_mm: np.ndarray) -> Edges:
    """The part of each edge that lies between two distances along the path."""

    def cut(edge: np.ndarray) -> np.ndarray:
        along_mm = np.maximum.accumulate(curves.locate(path, edge)[0])
        ends_mm = limits_mm.clip(along_mm[0], along_mm[-1])
        first, last = np.transpose([np.interp(ends_mm, along_mm, axis) for axis in edge.T])
        return np.vstack([first, edge[(along_mm > ends_mm[0] + 0.1) & (along_mm < ends_mm[1] - 0.1)], last])

    return Edges(cut(edges.anterior), cut(edges.posterior))
