"""Finished maps, drawn regions and drawn segments, from files."""

import nibabel as nib
import numpy as np
import pytest

import cordseg
from cordseg.agreement import jaccard
from cordseg.dti.segments import CORD, HEMORRHAGE, SPARED
from cordseg.errors import RefusedError
from cordseg.workflows import DTI
from Testing.dti.helpers import AD, column, phantom, segment


@pytest.fixture(scope="module")
def fitted():
    return segment(phantom().image)


@pytest.fixture
def save(tmp_path, fitted):
    def write(name, voxels, to_ras=fitted.image.to_ras):
        nib.save(nib.Nifti1Image(np.asarray(voxels, np.float32), to_ras), tmp_path / f"{name}.nii")
        return tmp_path / f"{name}.nii"

    return write


@pytest.fixture
def maps(save, fitted):
    return {"scan": save("b0", fitted.b0), **{name: save(name, fitted.maps[name]) for name in ("ad", "rd", "fa")}}


@pytest.mark.parametrize(("unit", "fa_unit"), [(1, 1), (1e-3, None), (1e-9, 1), (1000, 1000)])
def test_finished_maps_in_any_unit_give_what_their_scan_gives(save, maps, fitted, unit, fa_unit):
    files = {name: save(name, unit * fitted.maps[name]) for name in ("ad", "rd")}
    result = cordseg.segment_dti(maps["scan"], **files, fa=fa_unit and save("fa", fa_unit * fitted.maps["fa"]))
    for name in (CORD, SPARED, HEMORRHAGE):
        assert jaccard(result.segmentation.mask(name), fitted.segmentation.mask(name)) > 0.9
    assert result.summary[AD] == pytest.approx(fitted.summary[AD], rel=0.02)
    fa, expected = (column(own, "fa_mean", "animal_regions")[5] for own in (result, fitted))
    assert fa == pytest.approx(expected, abs=0.02)
    assert (result.summary["epicentre_slice"], result.status) == (1, "ok")


def test_a_map_saved_in_another_axis_order_is_the_same_map(save, maps, fitted):
    flipped = fitted.image.to_ras @ [[-1, 0, 0, 127], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    turned = cordseg.segment_dti(**maps | {"ad": save("turned", fitted.maps["ad"][::-1], flipped)})
    assert turned.summary == cordseg.segment_dti(**maps).summary


def test_maps_that_do_not_belong_together_are_refused(save, maps, fitted):
    for change, message in (
        ({"rd": None}, "both AD and RD"),
        ({"ad": maps["rd"], "rd": maps["ad"]}, "swapped"),
        ({"rd": save("cropped", fitted.maps["rd"][1:])}, "RD map does not lie on"),
        ({"fa": maps["ad"]}, "FA map does not agree"),
        ({"ad": save("blank", 0 * fitted.b0)}, "AD map is empty"),
    ):
        with pytest.raises(RefusedError, match=message):
            cordseg.segment_dti(**maps | change)


def test_drawn_regions_are_measured_beside_the_segments(save, maps, fitted, tmp_path):
    labels = np.zeros(fitted.parts.shape)
    labels[60:64, 60:63, :2], labels[66:68, 60:62, 2] = 1, 7
    result = cordseg.segment_dti(**maps, out=tmp_path / "out", regions=save("regions", labels))
    rows = result.tables["drawn_regions"]
    assert [(row["slice"], row["region"], row["voxels"]) for row in rows] == [
        (0, "Label 1", 12),
        (1, "Label 1", 12),
        (2, "Label 7", 4),
    ]
    assert rows[2]["ad_mean_um2_ms"] == pytest.approx(fitted.maps["ad"][labels == 7].mean())
    assert result.tables["drawn_totals"][0]["volume_mm3"] == pytest.approx(24 * fitted.image.spacing_mm.prod())
    assert (tmp_path / "out" / "drawn_regions.csv").is_file()
    lone = cordseg.segment_dti(**maps, regions=save("ventral", labels == 1))
    assert column(lone, "region", "drawn_totals") == ["ventral"]


def test_drawn_segments_replace_those_found(save, maps):
    truth = phantom()
    assert (cordseg.segment_dti(**maps, masks=save("parts", truth.parts)).parts == truth.parts).all()
    result = cordseg.segment_dti(**maps, masks=save("cord", truth.mask(CORD)))
    assert (result.segmentation.mask(CORD) == truth.mask(CORD)).all()
    assert jaccard(result.segmentation.mask(SPARED), truth.mask(SPARED)) > 0.85


def test_a_drawing_that_is_blank_or_of_another_place_is_refused(save, maps, fitted):
    far = fitted.image.to_ras + np.outer([50, 0, 0, 0], [0, 0, 0, 1])
    for regions, message in ((save("far", fitted.parts, far), "outside"), (save("blank", 0 * fitted.parts), "Nothing")):
        with pytest.raises(RefusedError, match=message):
            cordseg.segment_dti(**maps, regions=regions)


@pytest.mark.parametrize("option", ["ad", "rd", "fa", "regions", "masks"])
def test_the_checksum_follows_every_further_file(save, maps, fitted, option):
    sums = {DTI.checksum(maps["scan"], {option: save("further", value * fitted.parts)}) for value in (1, 2)}
    assert len(sums | {DTI.checksum(maps["scan"], {})}) == 3
