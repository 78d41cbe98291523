import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from cordseg.agreement import dice, hausdorff_masks_mm, jaccard, majority_vote
from cordseg.errors import RefusedError

masks = arrays(bool, (3, 5, 4)).filter(np.any)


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


@given(st.lists(masks, min_size=1, max_size=5))
def test_the_vote_needs_more_than_half(observers):
    assert (majority_vote(observers) == (np.mean(observers, 0) > 0.5)).all()


def test_masks_on_different_grids_are_refused():
    with pytest.raises(RefusedError, match="one grid"):
        jaccard(np.ones((1, 4)), np.ones((4, 4)))
