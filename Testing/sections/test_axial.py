"""An axial series alone, and beside a sagittal scan."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from cordseg import segment_cervical
from cordseg.cervical.axial import AxialPipeline
from cordseg.cervical.pipeline import Pipeline
from cordseg.cervical.sections.series import is_axial
from cordseg.errors import RefusedError
from cordseg.image import Image, grids
from cordseg.workflows import CERVICAL
from Testing.sections.studies import DISCS, SIDES, alone, areas, by_level, changed, neck, series, study


def moved(by_mm):
    shift = np.zeros((4, 4))
    shift[:3, 3] = by_mm
    return changed(series(), lambda _, slab: {"to_ras": slab.to_ras + shift})


def beside(axial):
    return Pipeline({"scan": neck().image, "axial": axial}).run()


def test_a_series_alone_gives_true_areas_masks_on_every_slab_and_no_names():
    result = alone().run()
    rows = result.tables["sections"]
    assert (result.status, result.summary["kang_grade"], {row["level"] for row in rows}) == ("ok", 0, {None})
    for disc, row in zip(DISCS, rows[1::3], strict=True):
        assert (row["cord_area_mm2"], row["canal_area_mm2"]) == pytest.approx(neck().true_areas_mm2(disc), rel=0.04)
        assert (row["cord_ap_mm"], row["canal_ap_mm"]) == pytest.approx(neck().true_depths_mm(disc), abs=0.35)
    assert list(result.segmentations) == list(grids(result.images))
    for disc, drawn in zip(DISCS, result.segmentations.values(), strict=True):
        cord, canal = drawn.mask("Spinal cord"), drawn.mask("Spinal canal")
        assert cord[..., 1].sum() / 4 == pytest.approx(neck().true_areas_mm2(disc)[0], rel=0.05)
        assert not (cord & ~canal).any()


def test_every_kind_of_result_has_the_same_columns_and_summary_keys():
    axial, both = alone().run(), study().run()
    assert list(axial.summary) == list(both.summary)
    assert all(list(axial.tables[name][0]) == list(both.tables[name][0]) for name in axial.tables)


@pytest.mark.parametrize(("order", "flipped"), [((1, 0, 2), 0), ((2, 1, 0), 1), ((0, 2, 1), 2)])
def test_the_order_of_the_axes_changes_neither_areas_nor_the_side(order, flipped):
    slab = series(True).slabs[1]
    to_ras = slab.to_ras[:, [*order, 3]]
    voxels = np.flip(slab.voxels.transpose(order), flipped)
    to_ras[:, 3] += to_ras[:, flipped] * (voxels.shape[flipped] - 1)
    to_ras[:, flipped] *= -1
    first, second = (AxialPipeline(image).run() for image in (slab, Image(voxels=voxels, to_ras=to_ras)))
    assert areas(second) == pytest.approx(areas(first), abs=0.05)
    assert CERVICAL.finding(second.summary).startswith("Cord compressed on the left.")


def test_slices_aslant_to_the_cord_give_the_area_square_to_it():
    pixels, slope = series().slabs[2].voxels[..., 1].astype(float), np.tan(np.radians(25))
    stretch = np.diag([1, np.cos(np.radians(25))])
    voxels = [
        ndimage.affine_transform(pixels, stretch, (0, 20 - n * 6 * slope * stretch[1, 1]), order=1) for n in range(7)
    ]
    result = AxialPipeline(Image(voxels=np.stack(voxels, -1), to_ras=np.diag([0.5, -0.5, -3, 1]))).run()
    assert areas(result) == pytest.approx([neck().true_areas_mm2("C4-C5")[0]] * 7, rel=0.04)


def test_a_single_slice_is_measured():
    slab = series().slabs[0]
    result = segment_cervical(replace(slab, voxels=slab.voxels[..., 1:2]))
    assert areas(result) == pytest.approx([neck().true_areas_mm2("C2-C3")[0]], rel=0.04)


def test_only_axial_slices_and_short_slabs_count_as_axial():
    def image(shape, spacing):
        return Image(voxels=np.zeros(shape), to_ras=np.diag([*spacing, 1]))

    assert is_axial(series())
    assert is_axial(image((64, 64, 60), (0.5, 0.5, 2)))
    assert is_axial(image((64, 64, 20), (1, 1, 1)))
    assert not is_axial(image((64, 64, 200), (0.8, 0.8, 0.8)))
    assert not is_axial(neck().image)


@pytest.mark.parametrize("kind", ["noise", "blank", "T1"])
def test_a_series_with_no_cord_in_t2_is_refused_alone_and_left_unmeasured_in_a_study(kind):
    def change(n, slab):
        noise = np.random.default_rng(n).rayleigh(100, slab.shape)
        t1 = np.interp(slab.voxels, [0, 330, 1000], [200, 600, 150])
        return {"voxels": {"noise": noise, "blank": 0 * noise, "T1": t1}[kind]}

    with pytest.raises(RefusedError, match="mark one point on the cord"):
        AxialPipeline(changed(series(), change)).run()
    result = beside(changed(series(), change))
    assert (result.status, set(areas(result)), by_level(result)["C4-C5"]["section_plane"]) == (
        "review",
        {None},
        "sagittal",
    )


def test_a_patient_who_moved_a_little_keeps_levels_and_areas():
    still, result = study().run(), beside(moved([2, -2, 1]))
    assert [row["level"] for row in result.tables["sections"][1::3]] == DISCS
    assert areas(result) == pytest.approx(areas(still), abs=0.05)
    assert result.status == "ok"
    assert [by_level(result)[level]["section_plane"] for level in ("C2", "C4-C5")] == ["sagittal", "axial"]


def test_a_series_that_lies_elsewhere_takes_no_levels():
    result = beside(moved([15, 0, 0]))
    assert {row["level"] for row in result.tables["sections"]} == {None}
    assert any("15 mm from the sagittal" in warning for warning in result.warnings)


def test_planes_that_disagree_about_the_depth_say_where():
    def flatter(n, slab):
        return (
            {"voxels": ndimage.affine_transform(slab.voxels, np.diag([1, 1.3, 1]), (0, -34.6, 0), order=1)}
            if n == 2
            else {}
        )

    result = beside(changed(series(), flatter))
    (warning,) = result.warnings
    assert "disagree about the cord's depth" in warning
    assert "C4-C5" in [place.level for place in result.warning_places[warning]]


def test_a_study_grades_both_herniations_and_its_report_shows_them(tmp_path):
    result = segment_cervical(study(True).images, tmp_path)
    rows = by_level(result)
    assert {level: row["compression_side"] for level, row in rows.items() if row["kang_grade"] >= 2} == SIDES
    assert rows["C3-C4"]["asymmetry_percent"] > 10 > -10 > rows["C5-C6"]["asymmetry_percent"]
    for level in SIDES:
        truth = 100 * (1 - neck(True).true_areas_mm2(level)[0] / neck().true_areas_mm2(level)[0])
        assert rows[level]["area_lost_percent"] == pytest.approx(truth, abs=6)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Cord compressed at C3-C4 on the left and at C5-C6 on the right." in page
    assert all(f"{disc}, axial" in page for disc in DISCS)
    assert len((tmp_path / "sections.csv").read_text(encoding="utf-8").splitlines()) == 19


def test_the_clinical_study_has_a_named_and_measured_slice_at_each_disc(shared_data):
    result = segment_cervical(shared_data / "cervical/dcm-philips/study")
    rows = [row for row in result.tables["sections"] if row["cord_area_mm2"]]
    assert list(dict.fromkeys(row["level"] for row in rows)) == DISCS
    assert all(45 < row["cord_area_mm2"] < 105 for row in rows)
