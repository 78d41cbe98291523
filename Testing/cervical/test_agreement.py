import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from cordseg.agreement import dice, hausdorff_curves_mm, hausdorff_masks_mm, jaccard, majority_vote
from cordseg.errors import RefusedError

masks = arrays(bool, (3, 5, 4)).filter(np.any)
curves = arrays(float, st.tuples(st.integers(1, 5), st.just(2)), elements=st.floats(-10, 10))


def slow_hausdorff(first, second):
    distances = cdist(first, second)
    return max(distances.min(0).max(), distances.min(1).max())


@given(masks, masks)
def test_the_indices_count_true_and_false_pixels(found, true):
    tp, fp, fn = (found & true).sum(), (found & ~true).sum(), (~found & true).sum()
    assert jaccard(found, true) == pytest.approx(tp / (tp + fp + fn))
    assert dice(found, true) == pytest.approx(2 * tp / (2 * tp + fp + fn))


@given(masks, masks, st.tuples(*[st.floats(0.1, 4)] * 3))
def test_the_distance_between_masks_is_in_millimetres(first, second, spacing):
    expected = slow_hausdorff(np.argwhere(first) * spacing, np.argwhere(second) * spacing)
    assert hausdorff_masks_mm(first, second, spacing) == pytest.approx(expected)


def test_empty_masks():
    empty, full = np.zeros((2, 2)), np.ones((2, 2))
    assert (jaccard(empty, empty), hausdorff_masks_mm(empty, empty, (1, 1))) == (1, 0)
    assert (dice(empty, full), hausdorff_masks_mm(empty, full, (1, 1))) == (0, np.inf)


@given(curves, curves)
def test_the_distance_between_curves_is_to_their_segments(first, second):
    def dense(curve):
        return np.linspace(curve, np.vstack([curve[1:], curve[-1:]]), 500).reshape(-1, 2)

    expected = max(cdist(first, dense(second)).min(1).max(), cdist(second, dense(first)).min(1).max())
    assert hausdorff_curves_mm(first, second) == pytest.approx(expected, abs=0.03)


def test_the_spacing_of_a_curves_points_does_not_count():
    assert hausdorff_curves_mm(np.linspace([0, 0], [90, 0], 1000), np.array([[0, 1], [90, 1]])) == pytest.approx(1)


@given(st.lists(masks, min_size=1, max_size=5))
def test_the_vote_needs_more_than_half(observers):
    assert (majority_vote(observers) == (np.mean(observers, 0) > 0.5)).all()


def test_masks_on_different_grids_are_refused():
    with pytest.raises(RefusedError, match="one grid"):
        jaccard(np.ones((1, 4)), np.ones((4, 4)))
