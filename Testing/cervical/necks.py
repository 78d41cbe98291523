"""Phantoms and comparisons that the tests of the whole cervical pipeline share."""

from functools import cache

import numpy as np

from cordseg.cervical.phantom import make_phantom
from cordseg.image import as_point

NAMES = ["C2", "C3", "C4", "C5", "C6", "C7", "T1"]


@cache
def neck(**keywords):
    return make_phantom(**{"slices": 1} | keywords)


def at(phantom, point):
    """A plane point of the truth, in the patient."""
    return as_point(phantom.anatomy.plane.to_ras(point))


def centre(phantom, name):
    return at(phantom, next(body.centre for body in phantom.anatomy.bodies if body.name == name))


def beside_cord(phantom, level, across_mm=0.0):
    return at(phantom, phantom.neck.place(np.array(phantom.neck.position(level)), np.array(across_mm)))


def names(result):
    return [body.name for body in result.anatomy.bodies]


def row(result, level):
    return next(row for row in result.tables["measurements"] if row["level"] == level)


def disc_errors_mm(phantom, result):
    found = {disc.name: result.anatomy.plane.to_ras(disc.centre) for disc in result.anatomy.discs}
    return [np.linalg.norm((found[d.name] - at(phantom, d.centre))[1:]) for d in phantom.anatomy.discs]


def depth_errors_mm(phantom, result):
    rows = [row(result, disc.name) for disc in phantom.anatomy.discs]
    return np.abs([np.subtract((r["cord_ap_mm"], r["canal_ap_mm"]), phantom.true_depths_mm(r["level"])) for r in rows])
