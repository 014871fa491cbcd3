"""Axes and units mean what the file says."""

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from measures import iou
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage as ndi

from shapeprior.io import read_image, read_mask, read_masks, read_seeds, read_spacing, write_mask

BOX = np.pad(np.ones((3, 4, 5), np.uint8), 1)


def test_axes_of_length_one_go_in_every_format(tmp_path, shape):
    pixels = shape.astype(np.uint8)
    np.save(tmp_path / "a.npy", pixels[None])
    np.savez(tmp_path / "b.npz", pixels[None, ..., None])
    tifffile.imwrite(tmp_path / "c.tif", pixels[None, None])
    nrrd.write(str(tmp_path / "d.nrrd"), pixels[..., None, None], {"spacings": [2, 3, 9, 9]})
    image = nibabel.Nifti1Image(pixels[:, None], np.diag([-2, 9, 3, 1]))
    image.to_filename(tmp_path / "e.nii")
    masks = read_masks(tmp_path)
    assert_array_equal(list(masks), [shape] * 5)
    assert masks.spacing[3:] == [(2, 3)] * 2
    for stack, count in [(pixels[None], 1), (np.stack([pixels[None]] * 3), 3)]:
        np.save(tmp_path / "a.npy", stack)
        assert_array_equal(list(read_masks(tmp_path / "a.npy")), [shape] * count)


def test_microscope_files_are_in_micrometres(tmp_path):
    sizes = {"X": (250, "nm"), "Y": (0.5, "µm"), "Z": (0.002, "mm")}
    ome = {f"PhysicalSize{axis}": size for axis, (size, _) in sizes.items()}
    ome |= {f"PhysicalSize{axis}Unit": unit for axis, (_, unit) in sizes.items()}
    tifffile.imwrite(tmp_path / "ome.tif", BOX, ome=True, metadata=ome | {"axes": "ZYX"})
    fiji = {"axes": "ZYX", "unit": "nm", "zunit": "\\u00B5m", "spacing": 2}
    tifffile.imwrite(
        tmp_path / "fiji.tif", BOX, imagej=True, resolution=(1 / 250, 1 / 500), metadata=fiji
    )
    masks = read_masks(tmp_path)
    assert_allclose(masks.spacing, [(2, 0.5, 0.25)] * 2)
    assert (masks.unit, masks.orientation) == ("µm", None)


def test_a_set_has_one_unit(tmp_path):
    image = nibabel.Nifti1Image(BOX, np.diag([2000, 500, 250, 1]))
    image.header.set_xyzt_units("micron", "sec")
    image.to_filename(tmp_path / "a.nii")
    header = {"space": "RAS", "space directions": np.diag([0.2, 0.05, 0.025])}
    nrrd.write(str(tmp_path / "b.nrrd"), BOX, header | {"space units": ["cm"] * 3})
    write_mask(tmp_path / "c.tif", BOX, spacing=(2000, 500, 250))
    masks = read_masks(tmp_path)
    assert_allclose([*masks.spacing, read_spacing(tmp_path / "a.nii")], [(2, 0.5, 0.25)] * 4)
    assert masks.unit == "mm"


def test_a_set_remembers_how_its_volumes_were_stored(tmp_path):
    nibabel.Nifti1Image(BOX, np.diag([-1, -1, 1, 1])).to_filename(tmp_path / "a.nii")
    nibabel.Nifti1Image(BOX, np.eye(4)[:, [2, 1, 0, 3]]).to_filename(tmp_path / "b.nii")
    masks = read_masks(tmp_path)
    assert (masks.orientation, masks.stored_orientations) == ("RAS", ["LPS", "SAR"])


def test_x_is_the_first_axis_of_a_nifti_slice(save):
    path = save("name,part,x,y\na,head,40,12\nb,head,40,12\n", "seeds.csv")
    assert read_seeds(path, ["a.png", "b.nii.gz"])[:, 0].tolist() == [[12, 40], [40, 12]]


def test_three_channels_of_a_hyperstack_are_no_slices(tmp_path):
    planes = np.random.default_rng(0).integers(0, 999, (3, 8, 9), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", planes, imagej=True, metadata={"axes": "CYX"})
    assert_array_equal(read_image(tmp_path / "a.tif"), np.moveaxis(planes, 0, -1))


@pytest.mark.parametrize("extra", ["unspecified", "unassalpha"])
@pytest.mark.parametrize("colours", [1, 3])
def test_a_tiff_s_extra_sample_is_alpha_only_if_it_says_so(tmp_path, shape, colours, extra):
    other = np.roll(shape, 20, 1)
    pixels = np.uint8(255) * np.dstack([shape | (extra != "unspecified")] * colours + [other])
    kind = {"photometric": "rgb" if colours == 3 else "minisblack", "planarconfig": "contig"}
    tifffile.imwrite(tmp_path / "a.tif", pixels, extrasamples=[extra], **kind)
    assert_array_equal(read_mask(tmp_path / "a.tif"), shape if extra == "unspecified" else other)


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("id_", [1, 2, 17, 255])
def test_a_mask_that_was_resampled_in_floats_is_that_mask(save, shape, id_, order):
    path = save(ndi.shift(shape * float(id_), 0.3, order=order), "a.npy")
    [mask] = read_masks(path)
    assert mask.dtype == bool and iou(mask, shape) > 0.95
