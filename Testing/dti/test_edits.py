import numpy as np
import pytest

from cordseg.dti.edits import reconcile
from cordseg.dti.segments import CORD, CYST, DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SPARED


def block(rows, columns):
    mask = np.zeros((1, 12, 12), bool)
    mask[0, slice(*rows), slice(*columns)] = True
    return mask


BEFORE = {
    CORD: block((1, 11), (1, 11)),
    SPARED: block((1, 5), (1, 11)),
    GRAY: block((5, 11), (1, 11)),
    DORSAL_COLUMN: block((0, 0), (0, 0)),
    CYST: block((0, 0), (0, 0)),
    HEMORRHAGE: block((0, 0), (0, 0)),
}


def paint(name, stroke, overwrite):
    return {other: mask & ~stroke for other, mask in BEFORE.items() if overwrite} | {name: BEFORE[name] | stroke}


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", list(PARTS))
@pytest.mark.parametrize("stroke", [block((3, 7), (4, 6)), block((3, 7), (0, 3))], ids=["inside", "across the edge"])
def test_painting_a_part_means_the_same_whether_or_not_the_brush_overwrites(name, stroke, overwrite):
    masks = BEFORE | reconcile(BEFORE, paint(name, stroke, overwrite), ())
    assert (masks[CORD] == BEFORE[CORD] | stroke).all()
    for part in PARTS.keys() - {GRAY}:
        assert (masks[part] == (BEFORE[part] | stroke if part == name else BEFORE[part] & ~stroke)).all()


def test_painting_a_part_over_itself_changes_nothing():
    assert reconcile(BEFORE, paint(SPARED, block((2, 4), (4, 6)), True), ()) == {}


def test_erasing_the_cords_edge_trims_its_parts_and_earlier_edits_stay():
    cut = block((0, 12), (0, 3))
    masks = reconcile(BEFORE, {CORD: BEFORE[CORD] & ~cut}, [HEMORRHAGE])
    assert masks.keys() == {CORD, SPARED, HEMORRHAGE}
    assert not ((masks[CORD] | masks[SPARED]) & cut).any()
