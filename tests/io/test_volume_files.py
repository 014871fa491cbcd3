import sys

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from shapeprior.io import read_image, read_mask, read_masks, read_spacing, write_mask
from shapeprior.io.volumes import window_in_memory

RAS = np.random.default_rng(0).integers(0, 3, (4, 5, 6), dtype=np.uint8)
SPACING = (0.5, 2.0, 7.0)
# The same volume, stored with its axes rotated and one reversed; each column is an axis's step.
STORED = RAS.transpose(2, 0, 1)[:, ::-1]
AXES = np.array([[0, -0.5, 0], [0, 0, 2], [7, 0, 0]])


@pytest.fixture(params=["scan.nii", "SCAN.NII.GZ", "scan.nrrd"])
def scan(request, tmp_path):
    path = tmp_path / request.param
    if path.suffix == ".nrrd":
        geometry = {"space": "left-posterior-superior", "space directions": AXES.T * (-1, -1, 1)}
        nrrd.write(str(path), STORED, geometry | {"space origin": np.array([1.0, 2, 3])})
    else:
        affine = nibabel.affines.from_matvec(AXES, (1, 2, 3))
        nibabel.save(nibabel.Nifti1Image(STORED[..., None].astype("f4"), affine), path)
    return path


def test_volumes_come_in_one_orientation_with_their_spacing(scan):
    masks = read_masks(scan)
    assert_array_equal([masks[0], read_image(scan)], [RAS, RAS])
    assert masks.spacing == [SPACING] == [read_spacing(scan)]


def test_writing_restores_the_file_s_orientation(scan):
    output = scan.with_name(f"out-{scan.name}")
    write_mask(output, read_mask(scan, labels=True), like=scan)
    if scan.suffix == ".nrrd":
        stored, header = nrrd.read(str(output))
        for field in ("space", "space directions", "space origin"):
            assert_array_equal(header[field], nrrd.read_header(str(scan))[field])
    else:
        stored = np.asarray(nibabel.load(output).dataobj)[..., 0]
        assert_allclose(nibabel.load(output).affine, nibabel.load(scan).affine)
    assert_array_equal(stored, STORED)
    assert stored.dtype == read_image(scan).dtype


def test_a_mask_of_another_size_is_not_written(scan):
    with pytest.raises(ValueError, match="like="):
        write_mask(scan.with_name(f"out-{scan.name}"), STORED, like=scan)
    assert list(scan.parent.iterdir()) == [scan]


def test_slicer_segments_may_overlap(tmp_path):
    header = {
        "space": "RAS",
        "space directions": np.vstack([[np.nan] * 3, np.diag(SPACING)]),
        "kinds": ["list", "domain", "domain", "domain"],
    }
    for index, name in enumerate(["lung", "tumour"]):
        fields = {"Name": name, "Layer": index, "LabelValue": 1}
        header |= {f"Segment{index}_{field}": value for field, value in fields.items()}
    path = tmp_path / "case.seg.nrrd"
    nrrd.write(str(path), np.array([RAS > 0, RAS == 2], np.uint8), header)
    assert_array_equal(read_mask(path, label="lung"), RAS > 0)
    assert_array_equal(read_mask(path, labels=True), RAS)
    assert read_masks(path, label="tumour").spacing == [SPACING]
    write_mask(tmp_path / "out.nrrd", RAS, like=path)
    assert read_spacing(tmp_path / "out.nrrd") == SPACING


def test_a_calibrated_tiff_keeps_its_spacing(tmp_path):
    metadata = {"axes": "ZYX", "spacing": 0.5, "unit": "um"}
    stack = tmp_path / "stack.tif"
    tifffile.imwrite(stack, RAS, imagej=True, resolution=(1 / 7, 1 / 2), metadata=metadata)
    write_mask(tmp_path / "out.tif", RAS, like=stack)
    assert_allclose(read_masks(tmp_path).spacing, [SPACING] * 2)
    assert_allclose(read_spacing(stack), SPACING)


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(4, 5, 6), (1, 5, 6), (4, 5, 1)])
def test_voxels_of_any_width_come_in_c_order(tmp_path, dtype, shape):
    voxels = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    nrrd.write(str(tmp_path / "a.nrrd"), voxels)
    assert_array_equal(found := read_image(tmp_path / "a.nrrd"), voxels.squeeze())
    assert found.flags.c_contiguous and found.flags.writeable and found.dtype.isnative


def test_spacing_is_read_without_the_voxels(tmp_path):
    write_mask(path := tmp_path / "a.nii", RAS, spacing=SPACING)
    path.write_bytes(path.read_bytes()[: -RAS.size])
    assert read_spacing(path) == SPACING


def test_a_viewer_s_box_holds_the_same_voxels_in_memory(scan):
    window = window_in_memory(scan, [(1, 3), (0, 3), (2, 5)])
    found = read_image(scan)[window]
    assert_array_equal(found.transpose(2, 0, 1)[:, ::-1], STORED[1:3, 0:3, 2:5])


def test_a_missing_extra_is_named(scan, monkeypatch):
    monkeypatch.setitem(sys.modules, "nibabel", None)
    monkeypatch.setitem(sys.modules, "nrrd", None)
    with pytest.raises(ValueError, match=r"pip install (nibabel|pynrrd)"):
        read_mask(scan)
