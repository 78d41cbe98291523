import gzip

import numpy as np
import pytest
from dipy.core.gradients import gradient_table
from dipy.reconst.dti import TensorModel
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cordseg.dti.scheme import COLUMNS, PAPER_DIRECTIONS, ROWS, read_scheme
from cordseg.dti.tensor import fit_tensors
from cordseg.errors import RefusedError
from cordseg.io import read_diffusion
from Testing.dti.helpers import b_matrices, phantom

PAPER = b_matrices([0, *[1000] * 6], np.vstack([(1, 0, 0), PAPER_DIRECTIONS]))


def random_scheme(seed, count=20):
    return b_matrices([0, 5, *[700, 1200] * (count // 2)], np.random.default_rng(seed).normal(size=(count + 2, 3)))


def signals(tensor, scheme):
    return 800 * np.exp(-np.einsum("nij,ij->n", scheme, tensor) / 1000)[None]


@given(st.lists(st.floats(0.1, 2.5), min_size=3, max_size=3), st.integers(0, 1000), st.booleans())
def test_a_clean_signal_gives_its_tensor_and_the_papers_indices(values, seed, six):
    l3, l2, l1 = sorted(values)
    axes = Rotation.random(rng=seed).as_matrix()
    tensor = axes @ np.diag([l1, l2, l3]) @ axes.T
    scheme = PAPER if six else random_scheme(seed)
    fit = fit_tensors(signals(tensor, scheme), scheme)
    md = np.mean(values)
    spread = np.linalg.norm(np.array(values) - md)
    assert fit.components[0] == pytest.approx(tensor[ROWS, COLUMNS], abs=1e-4)
    assert [fit.maps["ad"][0], fit.maps["rd"][0], fit.maps["md"][0]] == pytest.approx([l1, (l2 + l3) / 2, md], abs=2e-3)
    assert fit.maps["ra"][0] == pytest.approx(spread / (3**0.5 * md), abs=1e-3)
    assert fit.maps["fa"][0] == pytest.approx(1.5**0.5 * spread / np.linalg.norm(values), abs=1e-3)
    if l1 - l2 > 0.05:
        assert abs(fit.maps["principal_direction"][0] @ axes[:, 0]) == pytest.approx(1, abs=1e-3)


def test_full_b_matrices_are_used_whole():
    cross_terms = np.random.default_rng(0).normal(size=(7, 3, 3)) * 3
    scheme = PAPER + cross_terms @ cross_terms.transpose(0, 2, 1)
    assert fit_tensors(signals(np.diag([0.3, 0.3, 2]), scheme), scheme).maps["ad"][0] == pytest.approx(2, abs=1e-3)


@pytest.mark.parametrize("b_values", [(0, *[1000] * 6), (0, 0, *[600] * 10, *[1200] * 14)])
def test_noisy_tensors_agree_with_dipy(b_values):
    truth = phantom(b_values=b_values, injury=0)
    voxels, scheme = truth.image.voxels[truth.parts > 0], truth.image.b_matrices
    table = gradient_table(np.array(b_values), bvecs=np.linalg.eigh(scheme)[1][..., -1])
    theirs, ours = TensorModel(table, fit_method="WLS").fit(voxels), fit_tensors(voxels, scheme)
    for name in ("ad", "rd", "md"):
        assert ours.maps[name] == pytest.approx(1000 * getattr(theirs, name), abs=2e-3)
    assert ours.maps["fa"] == pytest.approx(theirs.fa, abs=2e-3)
    assert (
        np.abs((ours.maps["principal_direction"] * theirs.evecs[..., 0]).sum(axis=1))[ours.maps["fa"] > 0.5].min()
        > 0.999
    )


def test_the_helix_gives_slicers_expected_tensors(shared_data):
    folder = shared_data / "formats" / "nrrd-helix"
    image = read_diffusion(folder / "helix-DWI.nhdr")
    raw = gzip.decompress((folder / "Baseline" / "helix-DTI.raw.gz").read_bytes())
    expected = 1000 * np.frombuffer(raw, "<f4").reshape(*image.shape[::-1], 3, 3).swapaxes(0, 2)[..., ROWS, COLUMNS]
    unclipped = image.voxels.min(axis=-1) >= 1  # Slicer raises any lower signal to 1.
    assert unclipped.sum() > 500
    found = fit_tensors(image.voxels, image.b_matrices).components
    np.testing.assert_allclose(found[unclipped], expected[unclipped], atol=1e-4)


@given(
    st.lists(st.sampled_from([0.0, -5.0, np.nan, np.inf, 1e-20, 1e9, 300.0]), min_size=22, max_size=22), st.booleans()
)
def test_a_bad_voxel_gives_finite_maps_and_leaves_its_neighbour_alone(bad, six):
    scheme = PAPER if six else random_scheme(0)
    good = signals(np.diag([0.3, 0.3, 2]), scheme)
    fit = fit_tensors(np.vstack([good, bad[: len(scheme)]]), scheme)
    assert np.isfinite(fit.values).all()
    assert fit.maps["ad"][0] == pytest.approx(2, abs=1e-3)
    assert 0 <= fit.maps["fa"][1] <= 1
    assert 0 <= fit.maps["rd"][1] <= fit.maps["ad"][1] * 1.0001


@pytest.mark.parametrize("lost", [np.nan, 0])
def test_a_lost_sample_is_left_out_when_the_others_suffice(lost):
    scheme = random_scheme(1, 30)
    voxels = signals(np.diag([0.3, 0.3, 2]), scheme)
    voxels[0, 7] = lost
    assert fit_tensors(voxels, scheme).maps["ad"][0] == pytest.approx(2, abs=0.01)


def test_no_signal_gives_no_tensor():
    voxels = np.array([[0] * 7, [500, np.nan, *[200] * 5], [500, 0, *[200] * 5]])
    fit = fit_tensors(voxels, PAPER)
    assert not fit.values.any()


def test_the_memory_order_does_not_matter():
    voxels = phantom().image.voxels[50:70, 55:70]
    np.testing.assert_allclose(
        fit_tensors(np.asfortranarray(voxels), PAPER).maps["fa"], fit_tensors(voxels, PAPER).maps["fa"], atol=1e-3
    )


def test_high_shells_are_dropped_only_if_the_rest_give_a_tensor():
    def weighted(*shells):
        scheme = np.concatenate([PAPER[:1], *(PAPER[1:] * b / 1000 for b in shells)])
        return len(read_scheme(scheme, len(scheme), 1500).weighted)

    assert [weighted(1000, 3000), weighted(3000), weighted(100, 3000), weighted(500, 1000)] == [6, 6, 12, 12]
    assert weighted(200, 1700, 6700) == 12


@pytest.mark.parametrize(
    ("scheme", "volumes", "message"),
    [
        (PAPER, 8, "7 entries.*8 volumes"),
        (PAPER[[0, 1, 2, 3, 4, 5, 5]], 7, "needs 6.*have 5"),
        (PAPER * 0, 7, "have 0"),
        (PAPER[1:], 6, "no b0"),
        (PAPER * np.nan, 7, "not numbers"),
    ],
)
def test_a_scheme_that_gives_no_tensor_is_refused(scheme, volumes, message):
    with pytest.raises(RefusedError, match=message):
        read_scheme(scheme, volumes, 1500)
