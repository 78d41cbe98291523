import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from scipy.spatial.transform import Rotation

from cordseg.grids import Reorientation, bounding_box
from cordseg.image import transform
from cordseg.ordering import natural_order


@given(st.integers(0, 10_000))
def test_a_reoriented_voxel_keeps_its_place_in_the_patient(seed):
    random = np.random.default_rng(seed)
    to_ras = np.eye(4)
    to_ras[:3, :3] = Rotation.random(rng=random).as_matrix() * random.uniform(0.3, 4, 3) * random.choice([-1, 1], 3)
    to_ras[:3, 3] = random.uniform(-90, 90, 3)
    places = transform(to_ras, np.moveaxis(np.indices((2, 3, 4)), 0, -1))
    turn = Reorientation.towards(np.eye(3), to_ras)
    view, matrix = turn.view(places), turn.to_ras(to_ras, (2, 3, 4))
    assert np.allclose(view, transform(matrix, np.moveaxis(np.indices(view.shape[:3]), 0, -1)))
    assert (np.diag(matrix) > 0).all() and np.array_equal(turn.restore(view), places)


@given(arrays(bool, array_shapes(max_dims=3)).filter(np.any), st.integers(0, 2))
def test_a_box_is_the_smallest_around_a_mask_and_its_margin(mask, margin):
    widened = ndimage.maximum_filter(mask, 2 * margin + 1, mode="constant")
    assert [bounding_box(mask, margin)] == ndimage.find_objects(widened.view(np.uint8))


@given(st.lists(st.integers(0, 10**30)))
def test_names_sort_by_their_numbers(numbers):
    assert sorted((f"m{n}.nii" for n in numbers), key=natural_order) == [f"m{n}.nii" for n in sorted(numbers)]
