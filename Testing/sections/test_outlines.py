import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cordseg.cervical.sections import outlines

RIGHT, BACK = np.meshgrid(outlines.RIGHT_MM, outlines.BACK_MM, indexing="ij")
quick = settings(max_examples=40, derandomize=True, deadline=None)
shifts, angles = st.floats(-4, 4), st.floats(0, 2 * np.pi)


def ellipse(half_width, half_depth, right=0.0, back=0.0):
    return 1 - np.hypot((RIGHT - right) / half_width, (BACK - back) / half_depth)


@quick
@given(st.floats(4, 11), st.floats(1.5, 7), shifts, shifts)
def test_an_ellipse_is_traced_below_the_pixel(half_width, half_depth, right, back):
    found = outlines.traced(ellipse(half_width, half_depth, right, back)[None])
    assert outlines.areas(found)[0] == pytest.approx(np.pi * half_width * half_depth, abs=1)
    assert outlines.centres(found)[0] == pytest.approx([right, back], abs=0.05)
    assert outlines.depths_at(found, np.array([[right, right + 12]]))[0] == pytest.approx([2 * half_depth, 0], abs=0.05)


def test_a_crescent_keeps_its_dent():
    field = np.minimum(ellipse(6.5, 4), -ellipse(4, 4, back=-3))
    found = outlines.traced(field[None])
    assert outlines.depths_at(found, np.zeros((1, 1)))[0, 0] == pytest.approx(3, abs=0.1)
    assert outlines.areas(found)[0] == pytest.approx((field > 0).sum() / 4, rel=0.03)


def test_only_the_largest_piece_is_traced_and_a_speck_is_none():
    fields = np.array([np.maximum(ellipse(6, 4), ellipse(2, 2, 14)), ellipse(0.8, 0.8)])
    assert outlines.areas(outlines.traced(outlines.main_pieces(fields))) == pytest.approx([np.pi * 24, 0], abs=0.8)


@quick
@given(angles, st.floats(-1.5, 3))
def test_a_pulled_outline_passes_through_the_point_and_keeps_its_far_side(angle, outward):
    direction, oval = np.array([np.cos(angle), np.sin(angle)]), outlines.oval(6.5, 4)
    edge = direction * [6.5, 4]
    (ring,) = outlines.polygons(outlines.pulled(oval, edge + outward * direction)[None])
    line = np.linspace(ring, np.roll(ring, 1, 0), 20).reshape(-1, 2)
    assert np.hypot(*(line - edge - outward * direction).T).min() < 0.25
    assert np.hypot(*(line + edge).T).min() < 0.1


@quick
@given(shifts, shifts)
def test_a_canal_is_widened_to_hold_its_cord(right, back):
    cord = outlines.oval(6, 4)[None] + np.array([[right], [back], [back]])
    canal = outlines.around(outlines.oval(8, 5)[None], cord)
    front, rear = outlines.edges_at(cord, canal[:, 0])
    assert ((canal[:, 1] <= front + 1e-9) & (canal[:, 2] >= rear - 1e-9))[rear > front].all()
    assert canal[0, 0, 0] <= cord[0, 0, 0] + 1e-9
    assert canal[0, 0, -1] >= cord[0, 0, -1] - 1e-9
