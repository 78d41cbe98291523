"""A user's corner points and painted bodies and discs change what is measured."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cordseg.cervical import curves
from cordseg.cervical.corners import CORNERS, corners_of, with_corners, with_painted
from cordseg.cervical.measures.levels import cobb, levels_along
from cordseg.errors import RefusedError
from Testing.cervical.necks import neck


def truth():
    return neck(lordosis_deg=0).anatomy


def part(name):
    return next(part for part in (*truth().bodies, *truth().discs) if part.name == name)


def measured(vertebrae, name):
    anatomy = replace(truth(), bodies=vertebrae[0], discs=vertebrae[1])
    return next(level for level in levels_along(anatomy, anatomy.path) if level.name == name)


def painted(**outlines):
    plane = truth().plane
    pictures = {n.replace("_", "-"): curves.fill(o, plane.pixels.shape, plane.pixel_mm) for n, o in outlines.items()}
    return with_painted(truth().bodies, truth().discs, pictures, plane.pixel_mm)


def as_found():
    return truth().bodies, truth().discs


@given(st.integers(1, 6), st.integers(0, 3), st.floats(-4, 4), st.floats(-4, 4))
def test_a_corner_goes_to_its_point_and_no_other_moves(index, corner, down_mm, back_mm):
    wanted = np.array([corners_of(body) for body in truth().bodies])
    wanted[index, corner] += [down_mm, back_mm]
    bodies, _ = with_corners(*as_found(), [(wanted[index, corner], CORNERS[corner])])
    assert np.array([corners_of(body) for body in bodies]) == pytest.approx(wanted)
    assert np.linalg.norm(bodies[index].outline - wanted[index, corner], axis=1).min() < 0.01


def test_corners_set_the_slip_the_disc_and_the_angle():
    slid = with_corners(*as_found(), list(zip(corners_of(part("C4")) - [0, 3], CORNERS, strict=True)))
    assert measured(slid, "C4-C5").listhesis_mm == pytest.approx(3, abs=0.2)
    raised = with_corners(*as_found(), list(zip(corners_of(part("C4"))[2:] - [1, 0], CORNERS[2:], strict=True)))
    gain_mm = measured(raised, "C4-C5").disc_height_mm - measured(as_found(), "C4-C5").disc_height_mm
    assert gain_mm == pytest.approx(1, abs=0.1)
    back, front = corners_of(part("C7"))[2:]
    level = np.array([back[0], front[1]])
    lines = cobb(with_corners(*as_found(), [(level, "lower front")])[0])[1]
    assert lines[1] == pytest.approx(np.array([level, back]))


def test_corners_that_cross_are_refused():
    with pytest.raises(RefusedError, match="corners of C4 cross"):
        with_corners(*as_found(), [(corners_of(part("C4"))[1] + [0, 2], "upper front")])


@pytest.mark.parametrize("name", ["C2", "C4", "C7"])
def test_a_painted_body_is_measured_where_it_is_painted_to_a_pixel(name):
    in_place, vertebrae = (painted(**{name: part(name).outline - [0, forward_mm]}) for forward_mm in (0, 3))
    below = next(disc.name for disc in truth().discs if disc.name.startswith(name))
    slips_mm = [measured(each, below).listhesis_mm for each in (as_found(), in_place, vertebrae)]
    assert np.diff(slips_mm) == pytest.approx([0, 3], abs=truth().plane.pixel_mm[1])
    assert measured(vertebrae, name).body_ap_mm == pytest.approx(measured(as_found(), name).body_ap_mm, abs=0.7)


def test_a_painted_spur_is_no_slip():
    plane, body = truth().plane, part("C4")
    spur = body.lower_plate[-1] + np.array([[0, -2], [0, 3], [-1.5, 3], [-2, -2]])
    plain, spurred = (curves.fill(shape, plane.pixels.shape, plane.pixel_mm) for shape in (body.outline, spur))
    slips = [
        measured(with_painted(*as_found(), {"C4": picture}, plane.pixel_mm), "C4-C5").listhesis_mm
        for picture in (plain, plain | spurred)
    ]
    assert slips[1] == pytest.approx(slips[0], abs=0.4)


def test_a_painted_disc_sets_its_height_and_the_end_plates():
    vertebrae = painted(C5_C6=curves.band(part("C5").lower_plate + np.array([2, 0]), part("C6").upper_plate))
    was_mm = measured(as_found(), "C5-C6").disc_height_mm
    assert measured(vertebrae, "C5-C6").disc_height_mm == pytest.approx(was_mm - 2, abs=0.5)
    assert (vertebrae[0][3].lower_plate - part("C5").lower_plate)[:, 0].mean() == pytest.approx(2, abs=0.3)


@given(st.integers(0, 10**6), st.sampled_from(["C2", "C5", "C5-C6"]), st.integers(0, 6))
def test_any_scribble_gives_finite_outlines(seed, name, count):
    picture = np.zeros(truth().plane.pixels.shape, bool)
    picture[tuple(np.random.default_rng(seed).integers(140, 170, (2, count)))] = True
    bodies, discs = with_painted(*as_found(), {name: picture}, truth().plane.pixel_mm)
    assert all(np.isfinite(part.outline).all() for part in (*bodies, *discs))
    assert all(np.isfinite(corners_of(body)).all() for body in bodies)
