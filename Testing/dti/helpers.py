from dataclasses import replace
from functools import cache

import numpy as np

from cordseg.dti.parameters import Parameters
from cordseg.dti.phantom import make_phantom
from cordseg.dti.pipeline import Pipeline


@cache
def phantom(**keywords):
    return make_phantom(**{"size": 128, "slices": 3, **keywords})


def segment(image, **parameters):
    return Pipeline(image, Parameters(**parameters)).run()


def with_voxels(image, voxels):
    return replace(image, voxels=voxels)


def b_matrices(b_values, directions):
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return np.asarray(b_values, float)[:, None, None] * units[:, :, None] * units[:, None, :]


def column(result, name, table="measurements"):
    return [row[name] for row in result.tables[table]]


def degrees_between(a, b):
    return np.degrees(np.arccos(np.clip(np.dot(a, b), -1, 1)))
