"""Images and segments to nodes and back."""

import numpy as np
import pytest
import slicer
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from cordseg.cervical.segments import CORD_SEGMENT
from cordseg.dti.phantom import make_phantom
from cordseg.image import Image
from cordseg.io import read_diffusion
from cordseg.mrml import segments
from cordseg.mrml.study import Study
from cordseg.mrml.volumes import addVolume, imageFromVolume
from cordseg.result import Segment, Segmentation

in_one_scene = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
shapes = st.tuples(*[st.integers(1, 6)] * 3)


@st.composite
def grids(draw):
    """Oblique, of either hand."""
    numbers = lambda low, high: np.array(draw(st.tuples(*[st.floats(low, high)] * 3)))  # noqa: E731
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(numbers(-2, 2)).as_matrix() * numbers(0.1, 4) * draw(st.sampled_from([1, -1]))
    matrix[:3, 3] = numbers(-200, 200)
    return matrix


@in_one_scene
@given(arrays(st.sampled_from(["u1", "i2", "i8", "f4"]), shapes, elements=st.integers(0, 100)), grids())
def test_an_image_comes_back_from_its_node(voxels, to_ras):
    image = imageFromVolume(addVolume(Image(voxels=voxels, to_ras=to_ras, warnings=("Odd.",), facing_known=False), "a"))
    assert np.array_equal(image.voxels, voxels) and np.allclose(image.to_ras, to_ras)
    assert image.warnings == ("Odd.",) and not image.facing_known


@in_one_scene
@given(arrays("u1", shapes, elements=st.integers(0, 2)), grids())
def test_segments_come_back_from_their_node_unedited(labels, to_ras):
    volume = addVolume(Image(voxels=labels, to_ras=to_ras), "a")
    study = Study.of(volume, "dti")
    parts = (
        Segment("one", 0, 1, (1, 2, 3), CORD_SEGMENT.coding),
        Segment("two", 0, 2, (1, 2, 3), CORD_SEGMENT.coding),
        Segment("both", 1, 1, (1, 2, 3), CORD_SEGMENT.coding),
    )
    segmentation = Segmentation((labels, (labels > 0).astype("u1")), parts)
    for keep in ((), ("one",)):
        segments.write(study, {"scan": segmentation}, keep)
        node = study.find("Segmentation")
        for part in parts:
            assert np.array_equal(segments.maskOf(node, part.name, volume), segmentation.mask(part.name))
        del study.scratch["checksums"]
        assert segments.checksums(study) == study.get(segments.WRITTEN)
    study.delete()


def test_a_diffusion_scan_survives_a_saved_scene_and_slicer_sees_its_gradients(reopen_scene):
    image = make_phantom().image
    addVolume(image, "Mouse")
    reopen_scene()
    volume = slicer.util.getNode("Mouse")
    again = imageFromVolume(volume)
    assert np.array_equal(again.voxels, image.voxels) and np.array_equal(again.b_matrices, image.b_matrices)
    assert np.allclose(again.to_ras, image.to_ras)
    volume.RemoveAttribute("cordseg.Reading")
    assert np.allclose(imageFromVolume(volume).b_matrices, image.b_matrices, atol=0.1)


@pytest.mark.parametrize("space", ["right-anterior-superior", "left-posterior-superior"])
def test_slicers_diffusion_node_and_our_reader_agree_on_the_measurement_frame(tmp_path, space):
    frame = Rotation.from_euler("xyz", [20, 35, -50], degrees=True).as_matrix()
    gradients = np.vstack([np.zeros(3), Rotation.random(8, 0).apply([1, 0, 0])])
    header = [
        "NRRD0005\ntype: short\ndimension: 4\nsizes: 9 4 5 6\nkinds: list space space space",
        f"endian: little\nencoding: raw\nspace: {space}\nspace origin: (1,2,3)",
        "space directions: none (0,2,0) (-2,0,0) (0,0,3)",
        "measurement frame: " + " ".join("({},{},{})".format(*axis) for axis in frame),
        "modality:=DWMRI\nDWMRI_b-value:=1000",
        *("DWMRI_gradient_{:04d}:={} {} {}".format(n, *gradient) for n, gradient in enumerate(gradients)),
    ]
    path = tmp_path / "dwi.nrrd"
    path.write_bytes("\n".join([*header, "", ""]).encode() + np.arange(9 * 4 * 5 * 6, dtype="<i2").tobytes())
    theirs = imageFromVolume(slicer.modules.volumes.logic().AddArchetypeVolume(str(path), "dwi"))
    ours = read_diffusion(path)
    assert np.array_equal(theirs.voxels, ours.voxels) and np.allclose(theirs.to_ras, ours.to_ras)
    assert np.allclose(theirs.b_matrices, ours.b_matrices, atol=0.01)
