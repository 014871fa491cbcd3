"""What goes in comes back in the same form."""

import imagecodecs
import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from shapeprior.io import read_mask, read_spacing, write_mask

PALETTE = [0, 0, 0, 128, 0, 0, 0, 128, 0]
LUT = np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1)) // np.uint16([[1], [2], [4]])
IMAGEJ = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "nm"}}
OME = {"ome": True, "metadata": {"PhysicalSizeX": 5.0, "PhysicalSizeXUnit": "nm"}}


def tones(mask, background, object_, dtype="u1"):
    return np.array([background, object_], dtype)[mask.astype(int)]


def with_void(mask, id_, void, dtype="u1"):
    pixels = tones(mask, 0, id_, dtype)
    pixels[:2] = void
    return pixels


def picture(pixels, palette=None, **options):
    def save(path):
        image = Image.fromarray(pixels)
        if palette:
            image.putpalette(palette)
        image.save(path, **options)

    return save


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


FORMS = {
    "ink.png": lambda m: picture(tones(m, 255, 0)),
    "one.png": lambda m: picture(tones(m, 0, 1)),
    "id.png": lambda m: picture(tones(m, 0, 17)),
    "bit.png": lambda m: picture(m),
    "deep.png": lambda m: picture(tones(m, 0, 1000, "u2")),
    "void.png": lambda m: picture(with_void(m, 3, 255)),
    "palette.png": lambda m: picture(tones(m, 0, 2), PALETTE, transparency=0),
    "palette.gif": lambda m: picture(tones(m, 0, 2), PALETTE, optimize=False),
    "red.png": lambda m: picture(tones(m, (255, 255, 255), (200, 0, 0))),
    "rgb_ink.png": lambda m: picture(tones(m, (255, 255, 255), (0, 0, 0))),
    "alpha.png": lambda m: picture(tones(m, (0, 0, 0, 0), (0, 0, 0, 255))),
    "deep_rgb.png": lambda m: (
        lambda path: path.write_bytes(
            imagecodecs.png_encode(tones(m, (0, 0, 0), (300, 300, 300), "u2"))
        )
    ),
    "floats.tif": lambda m: tiff(tones(m, 0, 17, "f4")[None]),
    "fiji.tif": lambda m: tiff(tones(m, 0, 255), photometric="miniswhite", **IMAGEJ),
    "fiji_lut.tif": lambda m: tiff(tones(m, 0, 9), colormap=LUT, **IMAGEJ),
    "lut.tif": lambda m: tiff(tones(m, 0, 9), colormap=LUT),
    "ome.tif": lambda m: tiff(tones(m, 0, 9, "i4"), **OME),
    "samples.tif": lambda m: tiff(
        np.dstack([tones(m, 0, 1), np.eye(*m.shape, dtype="u1")]),
        photometric="minisblack",
        planarconfig="contig",
        extrasamples=["unspecified"],
    ),
    "batch.npy": lambda m: lambda path: np.save(path, with_void(m, 5, -1, "i8")[None, None]),
    "nan.npy": lambda m: lambda path: np.save(path, with_void(m, 1, np.nan, "f2")),
    "key.npz": lambda m: lambda path: np.savez(path, liver=tones(m, 0, 6)),
    "slice.nii.gz": lambda m: (
        nibabel.Nifti1Image(tones(m, 0, 17, "i2")[..., None], np.diag([-2, 3, 4, 1])).to_filename
    ),
    "noted.nrrd": lambda m: (
        lambda path: nrrd.write(
            str(path), tones(m, 0, 4, "i2")[None], {"spacings": [9, 2, 3], "patient": "A"}
        )
    ),
}


def stored(path):
    """The values of a file, and what else it says, without the library's help."""
    if path.name == "deep_rgb.png":
        return imagecodecs.imread(path), None
    if path.suffix in (".png", ".gif"):
        with Image.open(path) as image:
            colours = (image.getpalette() or [])[:9]
            return np.asarray(image), (image.mode, colours, image.info.get("transparency"))
    if path.suffix == ".tif":
        with tifffile.TiffFile(path) as file:
            page, unit = file.pages.first, (file.imagej_metadata or {}).get("unit")
            colours = page.colormap is not None and page.colormap.tolist()
            is_in_nm = 'XUnit="nm"' in (file.ome_metadata or "")
            return file.asarray(), (page.photometric, page.extrasamples, colours, unit, is_in_nm)
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return arrays["liver"], list(arrays)
    if path.suffix == ".nrrd":
        return nrrd.read(str(path))[0], nrrd.read_header(str(path))["patient"]
    if path.suffix == ".gz":
        return np.asarray(nibabel.load(path).dataobj), nibabel.load(path).affine.tolist()
    return np.load(path), None


@pytest.mark.parametrize("shift", [0, 3], ids=["unchanged", "moved"])
@pytest.mark.parametrize("name", FORMS)
def test_a_mask_is_written_as_its_input_s_tool_would(tmp_path, shape, name, shift):
    given, output, expected = (tmp_path / kind / name for kind in ("given", "output", "expected"))
    for path in (given, output, expected):
        path.parent.mkdir()
    FORMS[name](shape)(given)
    FORMS[name](np.roll(shape, shift, 1))(expected)
    write_mask(output, np.roll(read_mask(given), shift, 1), like=given)
    assert_array_equal(stored(output)[0], stored(expected)[0], strict=True)
    assert stored(output)[1] == stored(expected)[1]
    assert read_spacing(output) == read_spacing(expected)


def test_colours_come_back_as_colours(save, tmp_path, parts):
    colours = np.array([(0, 0, 0), (128, 0, 0), (0, 0, 200)], np.uint8)[parts]
    ids = read_mask(given := save(colours), labels=True)
    for like in (given, None):
        write_mask(tmp_path / "out.png", ids, like=like)
        assert_array_equal(Image.open(tmp_path / "out.png"), colours)


def test_a_photo_or_another_s_labels_lend_no_values(save, tmp_path, shape, parts):
    photo = np.random.default_rng(0).integers(0, 256, shape.shape, dtype=np.uint8)
    for like in (photo, parts):
        write_mask(tmp_path / "out.png", shape, like=save(like))
        assert_array_equal(Image.open(tmp_path / "out.png"), 255 * shape)
