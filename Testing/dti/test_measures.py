import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cordseg.dti.measures import UNITS, Setting, measure
from cordseg.dti.segments import DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SPARED
from cordseg.dti.stack import AxialStack
from cordseg.grids import Reorientation
from Testing.dti.helpers import column, phantom, segment

POSTERIOR = np.array([-1.0, 0])


def measured(parts, values):
    """Slices 2 mm apart towards the head, rows towards anterior and columns towards the right, both 0.5 mm."""
    to_ras = np.array([[0, 0, 0.5, 0], [0, 0.5, 0, 0], [2, 0, 0, 0], [0, 0, 0, 1]])
    stack = AxialStack(Reorientation((0, 1, 2), (False,) * 3), parts.shape, to_ras)
    return measure(parts, dict.fromkeys(UNITS, values), Setting(stack, POSTERIOR, 1, np.zeros(len(parts))))


@given(arrays(np.uint8, (3, 6, 6), elements=st.integers(0, 5)).filter(np.any))
def test_the_parts_add_up_to_the_whole(parts):
    result = measured(parts, np.ones(parts.shape))
    names = ("hemorrhage", "spared_white_matter", "dorsal_column", "gray_or_injured", "cyst")
    for row, labels in zip(result.tables["measurements"], parts, strict=True):
        if labels.any():
            assert row["cord_area_mm2"] == pytest.approx(np.count_nonzero(labels) / 4)
            assert sum(row[f"{name}_area_mm2"] for name in names) == pytest.approx(row["cord_area_mm2"])
            assert sum(row[f"{name}_percent"] for name in names) == pytest.approx(100)
            sides = (row[f"{side}_spared_white_matter_area_mm2"] for side in ("left", "right"))
            assert sum(sides) == pytest.approx(row["spared_white_matter_area_mm2"])
            assert row["cord_without_hemorrhage_percent"] + row["hemorrhage_percent"] == pytest.approx(100)
    assert sum(result.summary[f"{name}_volume_mm3"] for name in names) == pytest.approx(np.count_nonzero(parts) / 2)
    ventral, left, right, _, _, spared, _ = (row["voxels"] for row in result.tables["animal_regions"])
    assert ventral + left + right == spared == (parts == PARTS[SPARED]).sum()


def test_each_region_has_its_own_voxels():
    parts, values = np.full((1, 9, 9), PARTS[GRAY], np.uint8), np.full((1, 9, 9), 9.0)
    parts[0, 8, 3:6] = parts[0, 3:6, 0] = parts[0, 3:5, 8] = PARTS[SPARED]
    parts[0, 0, 4], parts[0, 4, 4] = PARTS[DORSAL_COLUMN], PARTS[HEMORRHAGE]
    values[0, 8, 3:6], values[0, 3:6, 0], values[0, 3:5, 8], values[0, 0, 4] = (1, 2, 3), 4, (5, 0), 6
    rows = measured(parts, values).tables["regions"]
    assert [(row["region"], row["voxels"], row["ad_mean_um2_ms"], row["fa_sd"]) for row in rows[:5]] == [
        ("Ventral white matter", 3, 2, 1),
        ("Left lateral white matter", 3, 4, 0),
        ("Right lateral white matter", 1, 5, None),
        ("Dorsal white matter", 1, 6, None),
        (GRAY, 71, 9, 0),
    ]


def test_a_phantoms_measures_are_its_true_values():
    truth = phantom(slices=7)
    result = segment(truth.image)
    assert column(result, "distance_mm") == [-3, -2, -1, 0, 1, 2, 3]
    assert column(result, "in_lesion") == ["no", "no", "yes", "yes", "yes", "no", "no"]
    assert (result.summary["lesion_length_mm"], result.summary["lesion_reaches_end"]) == (3, "no")
    true_areas = truth.mask(SPARED).sum(axis=(0, 1)) * truth.image.spacing_mm[0] ** 2
    assert column(result, "spared_white_matter_area_mm2") == pytest.approx(true_areas, abs=0.04)
    assert column(result, "ad_mean_um2_ms", "animal_regions")[:4] == pytest.approx([2.01] * 4, rel=0.06)


@pytest.mark.parametrize("roll", [0, 90, 180, 270])
def test_pictures_have_the_dorsal_side_up(roll):
    result = segment(phantom(injury=0, roll_degrees=roll).image)
    picture = result.upright(result.parts, 1)
    assert np.nonzero(picture == PARTS[DORSAL_COLUMN])[0].mean() < np.nonzero(picture)[0].mean() - 3
    assert picture.shape[1] > picture.shape[0]
