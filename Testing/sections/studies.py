"""Phantoms and their pipelines, made once for the tests of the sections."""

from dataclasses import replace
from functools import cache

from cordseg.cervical.axial import AxialPipeline
from cordseg.cervical.phantom import make_phantom
from cordseg.cervical.pipeline import Pipeline
from cordseg.image import AngledImage

DISCS = ["C2-C3", "C3-C4", "C4-C5", "C5-C6", "C6-C7", "C7-T1"]
SIDES = {"C3-C4": "left", "C5-C6": "right"}


@cache
def neck(herniated=False):
    return make_phantom(herniation={"C3-C4": (0.5, -4.0), "C5-C6": (0.5, 4.0)} if herniated else None)


@cache
def series(herniated=False):
    return neck(herniated).axial()


@cache
def stack(herniated=False):
    return Pipeline(neck(herniated).image)


@cache
def study(herniated=False):
    return Pipeline({"scan": neck(herniated).image, "axial": series(herniated)})


@cache
def alone(herniated=False):
    return AxialPipeline(series(herniated))


def changed(image, change):
    """The series with `change(number, slab)` giving each slab's new fields."""
    return AngledImage(tuple(replace(slab, **change(n, slab)) for n, slab in enumerate(image.slabs)))


def by_level(result):
    return {row["level"]: row for row in result.tables["measurements"]}


def areas(result):
    return [row["cord_area_mm2"] for row in result.tables["sections"]]
