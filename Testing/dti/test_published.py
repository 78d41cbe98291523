import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cordseg.agreement import jaccard
from cordseg.dti import published
from cordseg.dti.cem import _fit_rician, _log_rician, classify, kmeans
from cordseg.dti.parameters import Parameters
from cordseg.dti.segments import CORD, DORSAL_COLUMN, HEMORRHAGE, SPARED
from cordseg.dti.shapes import CordFrame
from Testing.dti.helpers import column, phantom, segment


def mixture(seed, gap=3.0, features=2):
    rng = np.random.default_rng(seed)
    truth = rng.random(300) < 0.35
    return np.abs(1 + gap * truth[:, None] + rng.normal(size=(300, features)) + 1j * rng.normal(size=(300, 1))), truth


@given(st.integers(0, 10_000), st.floats(0, 6), st.integers(1, 4), st.integers(2, 3), st.booleans())
def test_the_classification_likelihood_never_falls(seed, gap, features, classes, rician):
    samples, _ = mixture(seed, gap, features)
    start = np.random.default_rng(seed).integers(classes, size=len(samples))
    likelihoods = classify(samples, start, rician=rician).likelihoods
    assert np.isfinite(likelihoods[0])
    assert (np.diff(likelihoods) >= -1e-8).all()


@pytest.mark.parametrize("rician", [False, True])
def test_cem_finds_two_well_parted_classes(rician):
    samples, truth = mixture(0, gap=5)
    assert np.ptp(classify(samples, np.arange(300) % 2 | truth, rician=rician).likelihoods) > 100
    agreement = np.mean(classify(samples, kmeans(samples, 2, 0), rician=rician).labels == truth)
    assert max(agreement, 1 - agreement) > 0.99


def test_the_rician_density_and_fit_agree_with_scipy():
    x = stats.rice.rvs(1.5, scale=2, size=4000, random_state=0)[None]
    assert _log_rician(x, 3.0, 4.0) == pytest.approx(stats.rice.logpdf(x, 1.5, scale=2))
    signal, variance = x.mean(axis=1), x.var(axis=1)
    for _ in range(30):
        signal, variance = _fit_rician(x, signal, variance, 0)
    shape, _, scale = stats.rice.fit(x[0], floc=0)
    assert [signal[0], variance[0]] == pytest.approx([shape * scale, scale**2], rel=0.01)


def test_a_flat_picture_has_no_upper_class():
    flat = np.ones((8, 8))
    assert not published.upper_class(flat[..., None], flat > 0, Parameters(), flat).any()


def test_thirty_seedings_give_one_segmentation():
    image = phantom(csf_brightness=1.1, slices=1, injury=0.4, size=192).image
    first, *others = (segment(image, method="published", seed=seed).parts for seed in range(30))
    assert first.any()
    assert all((parts == first).all() for parts in others)


@pytest.mark.parametrize("distribution", ["gaussian", "rician"])
@pytest.mark.parametrize("source", ["maps", "dwi", "both"])
def test_every_variant_segments_a_control(distribution, source):
    truth = phantom(injury=0, csf_brightness=1.1, size=192, slices=1, shading=0.1)
    found = segment(truth.image, method="published", distribution=distribution, white_matter_from=source).segmentation
    assert jaccard(found.mask(CORD), truth.mask(CORD)) > 0.92
    assert jaccard(found.mask(SPARED), truth.mask(SPARED)) > 0.72
    assert jaccard(found.mask(DORSAL_COLUMN), truth.mask(DORSAL_COLUMN)) > 0.4


@pytest.mark.parametrize("place", ["inside", "edge"])
def test_hemorrhage_is_found_inside_and_on_the_edge(place):
    truth = phantom(hemorrhage=place, csf_brightness=1.1, size=192, slices=1)
    result = segment(truth.image, method="published")
    assert jaccard(result.segmentation.mask(HEMORRHAGE), truth.mask(HEMORRHAGE)) > 0.7
    assert (
        result.stages["Bright on both"] == result.stages["Bright on b0"] & result.stages["Bright on the DWIs"]
    ).all()


def test_the_superellipse_cuts_off_a_nerve_root():
    truth = phantom(injury=0, csf_brightness=1.1, size=192, slices=1, shading=0.1)
    result = segment(truth.image, method="published")
    before, after = (
        np.ptp(np.nonzero(mask)[0]) for mask in (result.stages["With the holes of b0"], result.segmentation.mask(CORD))
    )
    assert before > after + 5
    assert after <= np.ptp(np.nonzero(truth.mask(CORD))[0]) + 4


def test_the_trapezoid_has_the_papers_corners():
    inside = np.array([(-0.25, 0.5), (0.25, 0.5), (0.5, 1), (-0.5, 1)])
    outward = np.array([(-1, 0), (0, -1), (1, 0), (0, 1)]) / 100
    assert published.trapezoid(CordFrame(*inside.T)).all()
    assert not published.trapezoid(CordFrame(*(inside + outward).T)).any()


def test_groups_with_a_boundary_under_ten_pixels_are_dropped():
    mask = np.zeros((12, 12), bool)
    mask[1:4, 1:4] = mask[6:9, 6:10] = True
    assert published.without_small_groups(mask, 10).sum() == 12


def test_it_finds_white_matter_where_none_is_left_and_says_so():
    result = segment(phantom(injury=1, csf_brightness=1.1).image, method="published")
    assert column(result, "spared_white_matter_percent")[1] > 5
    assert result.status == "review"
    assert "always finds two classes" in " ".join(result.warnings)
