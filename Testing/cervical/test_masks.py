from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cordseg.cervical import curves
from cordseg.cervical.masks import edges_from_mask, rasterise
from cordseg.cervical.measures import measure
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.phantom import make_phantom
from cordseg.cervical.plane import Plane, SagittalStack
from cordseg.cervical.segments import CANAL, CORD
from cordseg.errors import RefusedError
from cordseg.image import Image, transform


@pytest.fixture(scope="module")
def phantom():
    return make_phantom(lordosis_deg=40, stenosis={"C5-C6": 0.55}, scoliosis_mm=4, slices=7)


@pytest.fixture(scope="module")
def segmentation(phantom):
    return rasterise(phantom.anatomy)


def measured(anatomy, **masks):
    edges = {part: edges_from_mask(mask, anatomy.plane, anatomy.path) for part, mask in masks.items()}
    return measure(replace(anatomy, **edges), Parameters())


def depths(measures, column):
    return {row["level"]: row[column] for row in measures.tables["measurements"]}


def test_segments_have_the_agreed_names_and_overlap_only_across_layers(phantom, segmentation):
    names = [segment.name for segment in segmentation.segments]
    assert names[:3] == ["Spinal cord", "Spinal canal", "C2"]
    assert names[-1] == "C7-T1"
    assert len({(segment.layer, segment.value) for segment in segmentation.segments}) == len(names) == 15
    assert [layer.shape for layer in segmentation.layers] == [phantom.image.shape] * 3
    assert not (segmentation.mask(CORD) & ~segmentation.mask(CANAL)).any()
    assert all(len(s.coding.slicer_entry.split("~")) == 7 for s in segmentation.segments)


def test_each_segment_lies_where_its_outline_does_in_the_patient(phantom, segmentation):
    for part in (*phantom.anatomy.bodies, *phantom.anatomy.discs):
        centre = transform(phantom.image.to_ras, np.argwhere(segmentation.mask(part.name))).mean(0)
        assert (np.abs(centre - phantom.anatomy.plane.to_ras(part.centre)) < [1.7, 0.3, 0.3]).all()


def test_each_row_lies_in_the_one_slice_nearest_to_the_surface(phantom, segmentation):
    plane = phantom.anatomy.plane
    slices, rows, _ = np.nonzero(plane.stack.view(segmentation.mask(CANAL)))
    assert np.abs(slices - plane.slices[rows]).max() <= 0.5
    assert len(set(slices)) == 3


@given(order=st.permutations(range(3)), flips=st.tuples(*[st.booleans()] * 3))
def test_the_order_of_the_files_axes_does_not_move_a_segment(phantom, segmentation, order, flips):
    def rearranged(volume):
        return np.flip(volume.transpose(order), tuple(np.flatnonzero(flips)))

    to_ras = phantom.image.to_ras[:, [*order, 3]] * [*np.where(flips, -1, 1), 1]
    image = Image(voxels=rearranged(phantom.image.voxels), to_ras=to_ras)
    plane = Plane.through(SagittalStack.of(image), phantom.anatomy.plane.slices)
    assert (rasterise(replace(phantom.anatomy, plane=plane)).mask("C4") == rearranged(segmentation.mask("C4"))).all()


def test_a_mask_gives_back_the_depths_it_was_made_from(phantom, segmentation):
    measures = measured(phantom.anatomy, cord=segmentation.mask(CORD), canal=segmentation.mask(CANAL))
    for index, column in enumerate(("cord_ap_mm", "canal_ap_mm")):
        errors = [depth - phantom.true_depths_mm(level)[index] for level, depth in depths(measures, column).items()]
        assert np.abs(errors).max() < 0.5
        assert abs(np.mean(errors)) < 0.15
    assert measures.summary["compressed_levels"] == "C5-C6"
    assert not measures.doubts


@pytest.mark.parametrize("change", ["solid", "other slice", "hollow", "stray"])
def test_masks_as_other_tools_make_them_give_the_same_edges(phantom, segmentation, change):
    anatomy, original = phantom.anatomy, segmentation.mask(CORD)
    flat = original.any(2)
    mask = original.copy()
    if change == "solid":
        mask[:] = flat[..., None]
    elif change == "other slice":
        mask[:] = flat[..., None] & (np.arange(7) == 0)
    elif change == "hollow":
        syrinx = curves.band(*phantom.neck.place(np.arange(40.0, 70), np.array([[-1.5], [1.5]])))
        mask &= ~curves.fill(syrinx, flat.shape, anatomy.plane.pixel_mm).T[..., None]
    else:
        row, column = np.rint(anatomy.bodies[2].centre / anatomy.plane.pixel_mm).astype(int)
        mask[column : column + 3, row : row + 3] = True
    found, expected = (edges_from_mask(m, anatomy.plane, anatomy.path) for m in (mask, original))
    assert found.anterior == pytest.approx(expected.anterior)
    assert found.posterior == pytest.approx(expected.posterior)


def test_a_mask_cut_off_along_a_row_does_not_end_in_a_stenosis():
    phantom = make_phantom(lordosis_deg=50, slices=1)
    mask = rasterise(phantom.anatomy).mask(CANAL)
    mask[:, :80] = mask[:, 230:] = False
    assert measured(phantom.anatomy, canal=mask).summary["narrowest_canal_ap_mm"] > 11.3


def test_an_erased_stretch_is_not_measured_and_is_reported(phantom, segmentation):
    mask = segmentation.mask(CORD)
    row = round(phantom.neck.place(np.array(phantom.neck.position("C4")))[0] / 0.6875)
    mask[:, row - 6 : row + 6] = False
    measures = measured(phantom.anatomy, cord=mask)
    assert [level for level, depth in depths(measures, "cord_ap_mm").items() if depth is None] == ["C4"]
    assert "interrupted" in measures.doubts[0].sentence


def test_an_empty_mask_is_refused(phantom):
    with pytest.raises(RefusedError, match="empty"):
        edges_from_mask(np.zeros(phantom.image.shape, bool), phantom.anatomy.plane, phantom.anatomy.path)
