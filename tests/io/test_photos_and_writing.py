import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from shapeprior.io import atomic_path, read_image, read_mask, write_image, write_mask


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["phone.jpg", "phone.png", "phone.tif", "phone.webp"])
def test_a_rotated_photo_matches_the_mask_drawn_on_it(save, shape, name, orientation):
    stored = Image.fromarray(shape * np.uint8(255))
    stored.getexif()[0x0112] = orientation
    drawn = np.asarray(ImageOps.exif_transpose(stored)) > 0
    path = save(stored, name, exif=stored.getexif(), lossless=True)
    assert_array_equal(np.atleast_3d(read_image(path))[..., 0] > 127, drawn)
    assert_array_equal(read_mask(path), drawn)


@pytest.mark.parametrize("mode", ["RGBA", "P", "CMYK", "L", "LA"])
def test_photos_are_grey_or_rgb(save, mode):
    photo = Image.new("RGB", (6, 5), (255, 0, 0)).convert(mode)
    image = read_image(save(photo, "photo.jpg" if mode == "CMYK" else "photo.png"))
    expected = np.full((5, 6), 76) if "L" in mode else np.full((5, 6, 3), (255, 0, 0))
    assert image == pytest.approx(expected, abs=2)
    assert image.flags.writeable


def test_deep_colour_keeps_its_depth(tmp_path):
    photo = np.arange(90, dtype=np.uint16).reshape(5, 6, 3) * 701
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(photo))
    assert_array_equal(read_image(tmp_path / "deep.png"), photo, strict=True)


@pytest.mark.parametrize("suffix", ["png", "PNG", "tif", "NPY", "npz", "nii.gz", "nrrd"])
def test_masks_and_labels_come_back_as_written(tmp_path, parts, suffix):
    path, ids = tmp_path / f"out.{suffix}", parts * np.int64(205)
    write_mask(path, parts > 0)
    assert_array_equal(read_mask(path), parts > 0)
    write_mask(path, ids)
    assert_array_equal(read_mask(path, labels=True), ids)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("size", [(3, 8, 9), (8, 9, 3)])
def test_a_thin_volume_is_not_written_as_colour(tmp_path, size):
    volume = np.random.default_rng(0).random(size) > 0.5
    write_mask(tmp_path / "out.tif", volume)
    assert_array_equal(read_mask(tmp_path / "out.tif"), volume)


def test_images_come_back_as_written(tmp_path):
    image = np.random.default_rng(0).random((5, 6, 3))
    write_image(tmp_path / "out.tif", image)
    write_image(tmp_path / "out.png", image)
    assert_array_equal(read_image(tmp_path / "out.tif"), image)
    assert_array_equal(read_image(tmp_path / "out.png"), np.rint(255 * image))


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("out.jpg", np.eye(3, dtype=bool)),
        ("out.xyz", np.eye(3, dtype=bool)),
        ("out.png", np.ones((3, 3, 3), bool)),
        ("out.png", np.full((3, 3), 2**24)),
    ],
)
def test_a_format_that_would_lose_the_mask_is_refused(tmp_path, name, mask):
    with pytest.raises(ValueError, match=f"{name}: .*name it"):
        write_mask(tmp_path / name, mask)
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_leaves_the_old_file(save, tmp_path):
    path = save("old", "out.txt")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_outputs_have_normal_permissions(save, tmp_path, shape):
    write_mask(tmp_path / "out.png", shape)
    assert (tmp_path / "out.png").stat().st_mode == save(shape).stat().st_mode


def test_a_missing_folder_is_named(tmp_path, shape):
    with pytest.raises(FileNotFoundError, match=r"create the folder .*nowhere"):
        write_mask(tmp_path / "nowhere" / "out.png", shape)


def test_atomic_path_imports_nothing_heavy():
    code = "import sys, shapeprior.io.atomic; print({'numpy', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
