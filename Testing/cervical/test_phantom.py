import numpy as np
import pytest
from scipy import ndimage

from cordseg.cervical.phantom import make_phantom
from cordseg.errors import RefusedError
from cordseg.image import transform

CLEAN = {"noise": 0, "shading": 0, "slices": 1}


def signal_across(phantom, level, across):
    return phantom.anatomy.plane.sample(phantom.neck.place(np.array(phantom.neck.position(level)), across))


def test_the_default_is_the_papers_protocol():
    phantom = make_phantom()
    stack = phantom.anatomy.plane.stack
    assert stack.voxels.shape == (13, 320, 320)
    assert stack.spacing_mm == pytest.approx([3.33, 0.6875, 0.6875])
    assert [body.name for body in phantom.anatomy.bodies] == ["C2", "C3", "C4", "C5", "C6", "C7", "T1"]
    assert [disc.name for disc in phantom.anatomy.discs] == ["C2-C3", "C3-C4", "C4-C5", "C5-C6", "C6-C7", "C7-T1"]


def test_the_seed_sets_the_voxels_and_not_the_geometry():
    first, again, other = (make_phantom(slices=1, pixel_mm=1.5, seed=seed) for seed in (1, 1, 2))
    assert (first.image.voxels == again.image.voxels).all()
    assert (first.image.voxels != other.image.voxels).any()
    assert (first.anatomy.cord.anterior == other.anatomy.cord.anterior).all()


@pytest.mark.parametrize(("pixel_mm", "lordosis"), [(0.5, -15), (0.6875, 45)])
def test_the_picture_has_its_half_intensity_edges_where_the_truth_says(pixel_mm, lordosis):
    phantom = make_phantom(pixel_mm=pixel_mm, lordosis_deg=lordosis, **CLEAN)
    across = np.arange(-7.5, 7.5, 0.01)
    for level in ("C3", "C4-C5", "C6", "C7-T1"):
        signal = signal_across(phantom, level, across)
        in_sac = np.flatnonzero(signal > 520)
        cord = np.count_nonzero(signal[np.abs(across) < 5] < 665)
        assert (cord * 0.01, np.ptp(across[in_sac])) == pytest.approx(phantom.true_depths_mm(level), abs=0.12)


def test_stenosis_takes_the_csf_first_and_then_the_cord():
    healthy_cord, healthy_canal = make_phantom(pixel_mm=2, **CLEAN).true_depths_mm("C5-C6")
    mild = make_phantom(stenosis={"C5-C6": 0.3}, pixel_mm=2, **CLEAN)
    severe = make_phantom(stenosis={"C5-C6": 0.6}, **CLEAN)
    assert mild.true_depths_mm("C5-C6") == pytest.approx((healthy_cord, 0.7 * healthy_canal), abs=0.03)
    assert severe.true_depths_mm("C5-C6") == pytest.approx((0.4 * healthy_canal,) * 2, abs=0.03)
    assert signal_across(severe, "C5-C6", np.linspace(-7, 7, 50)).max() < 400


def test_signal_change_noise_and_shading_are_as_asked():
    plain, bright, noisy, shaded = (
        make_phantom(pixel_mm=1, **CLEAN | change)
        for change in ({}, {"signal_change": {"C4": 0.5}}, {"noise": 0.03}, {"shading": 0.5})
    )
    assert signal_across(bright, "C4", np.zeros(1)) / signal_across(plain, "C4", np.zeros(1)) == pytest.approx(
        1.5, abs=0.02
    )
    before = plain.anatomy.plane.pixels
    assert (noisy.anatomy.plane.pixels - before)[before > 300].std() == pytest.approx(30, rel=0.05)
    rows, columns = np.nonzero(before > 300)
    gain = np.log(shaded.anatomy.plane.pixels[rows, columns] / before[rows, columns])
    assert gain == pytest.approx(0.5 * ((columns / 219 - 0.5) - (rows / 219 - 0.5) / 2), abs=0.005)


def test_a_scoliotic_cord_changes_slice_and_has_a_width():
    phantom = make_phantom(scoliosis_mm=5, noise=0, shading=0, pixel_mm=1.5, slices=25, slice_mm=1.5)
    plane = phantom.anatomy.plane
    for level, middle in (("C2", 12 + 5 / 1.5), ("T1", 12 - 5 / 1.5)):
        row, column = np.rint(phantom.neck.place(np.array(phantom.neck.position(level))) / 1.5).astype(int)
        signal = plane.stack.voxels[:, row, column]
        left, *_, right = np.flatnonzero(signal > 665)
        cord = left + np.flatnonzero(signal[left:right] < 665)
        assert plane.slices[row] == pytest.approx(middle, abs=0.05)
        assert cord.mean() == pytest.approx(middle, abs=0.6)
        assert 9 <= 1.5 * len(cord) <= 14


def test_a_fused_block_has_marrow_where_its_disc_was():
    fused, plain = make_phantom(fused="C4-C5", **CLEAN), make_phantom(**CLEAN)
    assert [body.name for body in fused.anatomy.bodies][1:4] == ["C3", "C4+C5", "C6"]
    assert [disc.name for disc in fused.anatomy.discs][1:3] == ["C3-C4", "C5-C6"]
    plate = plain.anatomy.discs[2].outline[3:14] + np.array([0.4, 0])
    assert fused.anatomy.plane.sample(plate).mean() > 2 * plain.anatomy.plane.sample(plate).mean()


@pytest.mark.parametrize(
    "wrong", [{"stenosis": {"C5-C7": 0.5}}, {"stenosis": {"C5": 50}}, {"fused": "C5"}, {"field_mm": 30}]
)
def test_an_impossible_neck_is_refused(wrong):
    with pytest.raises(RefusedError):
        make_phantom(pixel_mm=2, **CLEAN, **wrong)


@pytest.mark.parametrize("right_mm", [-4.0, 3.0])
def test_a_herniation_takes_its_share_of_the_cord_on_its_own_side(right_mm):
    healthy, herniated = (
        make_phantom(herniation=h, pixel_mm=2, **CLEAN).neck for h in ({}, {"C4-C5": (0.5, right_mm)})
    )
    at, sides = np.array(healthy.position("C4-C5")), np.array([right_mm, -right_mm])
    before, after = (np.diff(neck.edges(at, sides), axis=0) for neck in (healthy, herniated))
    assert after[1] / before[1] == pytest.approx([0.5, 1])
    assert after[0, 0] == 0  # no CSF in front


def test_the_axial_series_shows_the_true_cord_where_the_sagittal_scan_has_it():
    phantom = make_phantom(scoliosis_mm=4, pixel_mm=1.5, **CLEAN)
    slabs = phantom.axial(slices=1, noise=0).slabs
    assert len(slabs) == len(phantom.anatomy.discs)
    for disc, slab in zip(phantom.anatomy.discs, slabs, strict=True):
        pixels = slab.voxels[..., 0]
        cord = ndimage.binary_fill_holes(pixels > 665) & (pixels <= 665)
        assert cord.sum() * 0.25 == pytest.approx(phantom.true_areas_mm2(disc.name)[0], rel=0.03)
        point = phantom.neck.place(np.array(phantom.neck.position(disc.name)))
        truth = phantom.anatomy.plane.to_ras(point) + np.array([phantom.midline_mm(point[0]), 0, 0])
        assert transform(slab.to_ras, np.r_[ndimage.center_of_mass(cord), 0]) == pytest.approx(truth, abs=0.2)
