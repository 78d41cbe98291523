import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from cordseg.cervical import curves

RADIUS = 80.0
ANGLES = np.linspace(-0.6, 0.6, 121)
ARC = RADIUS * np.stack([np.sin(ANGLES), 1 - np.cos(ANGLES)], 1)
"""A lordosis: it runs down, and its centre (0, RADIUS) lies behind it."""
SQUARE = np.array([[0.0, 0], [0, 4], [2, 4], [2, 0]])
seeds = st.integers(0, 2**32 - 1)


def test_the_length_of_an_arc():
    assert curves.arc_length(ARC)[-1] == pytest.approx(1.2 * RADIUS, abs=0.01)


def test_normals_point_behind_a_curve_that_runs_down():
    towards_centre = ([0, RADIUS] - ARC) / RADIUS
    assert curves.normals(ARC)[1:-1] == pytest.approx(towards_centre[1:-1])


@given(st.floats(0.2, 30))
def test_resampling_keeps_the_ends_and_evens_the_steps(step):
    even = curves.resample(np.delete(ARC, range(10, 15), 0), step)
    steps = np.diff(curves.arc_length(even))
    assert even[[0, -1]] == pytest.approx(ARC[[0, -1]])
    assert steps.max() <= step + 1e-9
    assert np.ptp(steps) < 0.01 * step


def test_smoothing_takes_out_a_zigzag_and_leaves_the_line():
    line = np.linspace([0, 0], [60, 20], 61)
    zigzag = line + np.sin(np.pi / 2 * np.arange(61))[:, None] * [0, 1]
    assert curves.smooth(zigzag, 4) == pytest.approx(line, abs=0.01)


@given(st.floats(-30, 130), st.floats(-25, 25))
def test_locate_undoes_place_even_beyond_the_ends(along, across):
    assert curves.locate(ARC, curves.place(ARC, along, across)) == pytest.approx((along, across), abs=0.01)


def test_across_is_the_distance_from_the_curve():
    point = np.array([10.0, 14.0])
    assert curves.locate(ARC, point)[1] == pytest.approx(RADIUS - np.linalg.norm(point - [0, RADIUS]), abs=0.01)


def test_the_centroid_weighs_area_not_points():
    crowded = np.vstack([np.linspace([0, 0], [0, 4], 50), SQUARE[2:]])
    assert curves.centroid(crowded) == pytest.approx([1, 2])
    assert curves.centroid(SQUARE[:2]) == pytest.approx([0, 2])


def test_a_chord_is_the_extent_along_a_line():
    assert curves.chord(SQUARE, np.array([1.0, 9]), np.array([0.0, 1])) == pytest.approx(4)
    assert curves.chord(SQUARE, np.array([1.0, 2]), np.sqrt([0.5, 0.5])) == pytest.approx(np.sqrt(8))
    assert curves.chord(SQUARE, np.array([5.0, 0]), np.array([0.0, 1])) == 0


@given(seeds)
def test_fill_takes_the_pixel_centres_inside_any_polygon(seed):
    rng = np.random.default_rng(seed)
    polygon, pixel_mm = rng.uniform(-5, 25, (rng.integers(3, 9), 2)), rng.uniform(0.4, 1.5, 2)
    centres = np.indices((20, 24)).reshape(2, -1).T * pixel_mm
    assert (curves.fill(polygon, (20, 24), pixel_mm).ravel() == points_in_poly(centres, polygon)).all()
    assert (curves.contains(polygon, centres) == points_in_poly(centres, polygon)).all()


def test_polygons_that_share_a_side_share_no_pixel_and_leave_none_out():
    tiles = [curves.fill(SQUARE + shift, (4, 8), np.ones(2)) for shift in ([0, 0], [0, 4], [2, 0], [2, 4])]
    assert (np.sum(tiles, 0) == 1).all()
