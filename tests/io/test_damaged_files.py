"""Oversized and damaged files: only our own errors come out, and quickly."""

import bz2
import copy
import gzip
import os
import struct
import subprocess
import sys
import tracemalloc
import zlib

import nibabel
import numpy as np
import pytest
import tifffile
from fuzzing import EXAMPLES, slots
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shapeprior.io import read_image, read_mask, read_masks, write_mask
from shapeprior.io.errors import FileError

FUZZ = settings(
    max_examples=EXAMPLES,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "height": 4, "width": 5}],
    "categories": [{"id": 1, "name": "cat"}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "segmentation": segmentation}
        for segmentation in (
            [[0, 0, 4, 0, 4, 4]],
            {"size": [4, 5], "counts": [5, 6, 9]},
            {"size": [4, 5], "counts": "569"},
        )
    ],
}
LABELME = {
    "imageHeight": 9,
    "imageWidth": 9,
    "shapes": [
        {"label": "cat", "shape_type": "circle", "points": [[4, 4], [6, 6]], "group_id": 1},
        {"label": "cat", "points": [[0, 0], [8, 0], [8, 8]]},
    ],
}
TEXTS = {
    "a.txt": "0 0.1 0.1 0.9 0.1 0.9 0.9\n",
    "a.xml": '<annotations><image name="a" height="9" width="9">'
    '<mask label="a" rle="1, 5" left="1" top="1" width="3" height="2"/>'
    '<polygon label="a" points="0,0;8,0;8,8"/></image></annotations>',
}
PIXEL_TYPES = ["png", "gif", "bmp", "webp", "tif", "npy", "npz", "nii", "nii.gz", "nrrd"]
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=6,
)


def assert_read_or_refused(path):
    try:
        masks = read_masks(path, size=(9, 9))
    except FileError as error:
        assert str(path) in str(error)
    else:
        assert all(mask.any() and mask.dtype.kind in "biu" for mask in masks)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*TEXTS, *(f"a.{suffix}" for suffix in PIXEL_TYPES)])
@FUZZ
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=2)), min_size=1, max_size=4))
def test_changed_bytes(save, tmp_path, name, edits):
    if name in TEXTS:
        path = save(TEXTS[name], name)
    else:
        write_mask(path := tmp_path / name, np.pad(np.eye(3, dtype=bool), 2))
    data = bytearray(path.read_bytes())
    for share, replacement in edits:
        place = int(share * len(data))
        data[place : place + 1] = replacement
    path.write_bytes(data)
    assert_read_or_refused(path)


@pytest.mark.parametrize("original", [COCO, LABELME], ids=["coco", "labelme"])
@settings(FUZZ, max_examples=4 * FUZZ.max_examples)
@given(data=st.data())
def test_changed_fields(save, original, data):
    document = copy.deepcopy(original)
    places = list(slots(document))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    container[key] = data.draw(JUNK)
    assert_read_or_refused(save(document, "a.json"))


@pytest.mark.parametrize("read", [read_mask, read_image])
@pytest.mark.parametrize("suffix", PIXEL_TYPES)
def test_a_truncated_file_is_refused(tmp_path, parts, suffix, read):
    write_mask(path := tmp_path / f"cut.{suffix}", parts)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=f"cut.{suffix}: "):
        read(path)


def test_pickles_are_not_loaded(save):
    with pytest.raises(ValueError, match="holds object values"):
        read_mask(save(np.array([[{}]]), "a.npy"))


def test_too_many_labels(save):
    with pytest.raises(ValueError, match="over 65,535 labels"):
        read_mask(save(np.arange(300 * 300).reshape(300, 300), "a.npy"), labels=True)


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("bzip2", bz2.compress)])
def test_nrrd_is_not_unpacked_beyond_its_header(tmp_path, encoding, pack):
    header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: {encoding}\n\n".encode()
    (path := tmp_path / "a.nrrd").write_bytes(header + pack(b"\1" * 8))
    assert read_mask(path).sum() == 8
    path.write_bytes(header + pack(bytes(1 << 24)))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="more voxels than its header"):
            read_mask(path)
        assert tracemalloc.get_traced_memory()[1] < 1 << 23
    finally:
        tracemalloc.stop()


def write_oversized_files(save, folder):
    side = 100_000
    for name, size in [("grey.png", (1, 1)), ("colour.png", (1, 1, 3))]:
        data = bytearray(save(np.zeros(size, "u1"), name).read_bytes())
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        (folder / name).write_bytes(data)
    tifffile.imwrite(folder / "a.tif", np.zeros((1, 1), "u1"), metadata=None)
    with tifffile.TiffFile(folder / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages.first.tags[tag].overwrite(side)
    with (folder / "a.npy").open("wb") as stream:
        header = {"descr": "u1", "fortran_order": False, "shape": (side, side)}
        np.lib.format.write_array_header_1_0(stream, header)
    nifti = nibabel.Nifti1Header()
    nifti.set_data_shape((9000, 9000, 9000))
    (folder / "a.nii").write_bytes(nifti.binaryblock + bytes(4))
    save("NRRD0004\ntype: uchar\ndimension: 3\nsizes: 9000 9000 9000\nencoding: raw\n\n", "a.nrrd")
    save(LABELME | {"imageHeight": side, "imageWidth": side}, "wide.json")
    save({"imageHeight": 9000, "imageWidth": 9000, "shapes": LABELME["shapes"] * 50}, "many.json")
    os.truncate(save("", "long.json"), 2**30)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
def test_oversized_files_are_refused_under_a_memory_cap(save, tmp_path, shape):
    write_oversized_files(save, tmp_path)
    save(shape)
    code = (
        "import resource, sys, shapeprior\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))\n"
        "for skipped in shapeprior.read_masks(sys.argv[1]).skipped: print(*skipped)"
    )
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], env=environment)
    reasons = output.decode().splitlines()
    assert len(reasons) == 9
    assert all("over the limit of" in reason for reason in reasons), reasons
