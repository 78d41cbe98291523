import numpy as np
import pytest
from PIL import Image

from cordseg.errors import RefusedError
from cordseg.io import read_diffusion, read_scan
from Testing.io.scans import slices

GREY = np.random.default_rng(0).integers(0, 256, (30, 20)).astype("u1")


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "L"), ("a.PNG", "RGB"), ("a.png", "RGBA"), ("a.png", "P"), ("a.bmp", "L"), ("a.TIF", "F")],
)
def test_a_picture_is_a_sagittal_slice_that_may_face_either_way(tmp_path, name, mode):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    image = read_scan(tmp_path / name, pixel_size_mm=0.5)
    assert np.array_equal(image.voxels[..., 0].T, GREY)
    np.testing.assert_allclose(image.to_ras[:3, :2].T, [[0, -0.5, 0], [0, 0, -0.5]])
    assert not image.facing_known
    assert not image.warnings


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_sixteen_bits_are_kept(tmp_path, name):
    Image.fromarray(GREY.astype("u2") * 200).save(tmp_path / name)
    assert np.array_equal(read_scan(tmp_path / name, pixel_size_mm=0.5).voxels[..., 0].T, GREY * 200.0)


def test_what_is_transparent_is_black(tmp_path):
    Image.fromarray(np.dstack([GREY, 255 * (GREY < 99).astype("u1")])).save(tmp_path / "a.png")
    assert np.array_equal(read_scan(tmp_path / "a.png", pixel_size_mm=0.5).voxels[..., 0].T, GREY * (GREY < 99))


def test_a_jpeg_is_turned_as_a_viewer_turns_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.jpg", quality=100, exif=exif)
    np.testing.assert_allclose(read_scan(tmp_path / "a.jpg", pixel_size_mm=0.5).voxels[..., 0].T, GREY, atol=3)


def test_a_picture_never_gets_a_pixel_size_silently(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png", dpi=(72, 72))
    with pytest.raises(RefusedError, match="--pixel-size"):
        read_scan(tmp_path / "a.png")
    with pytest.raises(RefusedError, match="Pixel size must lie between"):
        read_scan(tmp_path / "a.png", pixel_size_mm=-1)
    with pytest.raises(RefusedError, match="is a picture, not a diffusion scan"):
        read_diffusion(tmp_path / "a.png")


def test_a_folder_or_a_tiff_is_a_stack_in_counting_order(tmp_path):
    pictures = [Image.fromarray(plane) for plane in slices()]
    (tmp_path / "stack").mkdir()
    for n, picture in enumerate(pictures, 1):
        picture.copy().save(tmp_path / f"stack/slice{n}.png")
    pictures[0].save(tmp_path / "pages.tif", save_all=True, append_images=pictures[1:])
    for name in ("stack", "pages.tif"):
        image = read_scan(tmp_path / name, pixel_size_mm=0.5, slice_spacing_mm=4)
        assert np.array_equal(image.voxels.T, slices())
        assert (*image.spacing_mm, *image.warnings) == (0.5, 0.5, 4)


def test_pictures_that_are_not_one_scan_are_not_taken_for_one(tmp_path):
    for n in range(4):
        Image.fromarray(slices(seed=n)[0]).save(tmp_path / f"patient{n}.png")
    assert "do not look like neighbouring slices" in read_scan(tmp_path, pixel_size_mm=0.5).warnings[0]
    Image.fromarray(GREY.T).save(tmp_path / "z.png")
    with pytest.raises(RefusedError, match=r"not one stack: patient0\.png has 20 x 30 pixels, and z\.png 30 x 20"):
        read_scan(tmp_path, pixel_size_mm=0.5)
