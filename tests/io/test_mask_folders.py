import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shapeprior import read_mask, read_masks
from shapeprior.io import list_files


def test_a_folder_as_it_is(save, tmp_path, shape):
    save(shape.astype(np.uint8), "é 10.PNG")
    save(shape[:80] * np.uint8(255), "É 2.tif")
    save(shape, "a.npy")
    save(np.zeros_like(shape), "blank.png")
    for name in ["cut.png", "notes.txt", ".DS_Store", "._a.png", "Thumbs.db", "inner/b.png"]:
        save("no mask", name)
    masks = read_masks(str(tmp_path))
    assert masks.names == ["a.npy", "É 2.tif", "é 10.PNG"]
    assert [mask.dtype for mask in masks] == [bool] * 3
    assert (masks.known, masks.spacing) == (None, None)
    assert sorted(name for name, _ in masks.skipped) == ["blank.png", "cut.png", "notes.txt"]
    assert dict(masks.skipped)["blank.png"] == "is empty"
    assert len(list_files(tmp_path)) == 6
    assert pickle.loads(pickle.dumps(masks[1:])).names == masks.names[1:]


def test_a_broken_link_is_reported(save, tmp_path, shape):
    save(shape)
    (tmp_path / "link.png").symlink_to(tmp_path / "gone.png")
    assert read_masks(tmp_path).skipped[0].name == "link.png"


def test_nothing_left_is_an_error_with_the_reasons(save, tmp_path):
    with pytest.raises(ValueError, match="holds no masks"):
        read_masks(tmp_path)
    save(np.zeros((4, 4), bool))
    with pytest.raises(ValueError, match=r"mask\.png is empty"):
        read_masks(tmp_path)


@pytest.mark.parametrize("name", ["gone", "gone.png", "gone.nii.gz", "gone.json", "gone.npz"])
@pytest.mark.parametrize("read", [read_mask, read_masks])
def test_a_missing_path_is_an_os_error(tmp_path, read, name):
    with pytest.raises(FileNotFoundError, match=name):
        read(tmp_path / name)


def test_labels_are_merged_only_when_asked(save, tmp_path, parts):
    save(parts, "both.png")
    save(parts * (parts == 2), "one.png")
    assert_array_equal(list(read_masks(tmp_path)), [parts, parts * (parts == 2)])
    assert_array_equal(read_masks(tmp_path, labels=False)[0], parts > 0, strict=True)
    assert_array_equal(read_masks(tmp_path, label=2)[0], parts == 2, strict=True)


@pytest.mark.parametrize("ids", [(7, 60_000), (255, 255)])
def test_instances_are_cropped_and_unknown_beyond_the_border(save, ids):
    pixels = np.zeros((60, 80), np.uint16)
    pixels[0:5, 10:18], pixels[30:40, 40:50] = ids
    masks = read_masks(save(pixels), instances=True)
    (cut, whole), (cut_known, whole_known) = masks, masks.known
    assert (cut.sum(), whole.sum(), whole.dtype) == (40, 100, bool)
    assert whole_known.all() and whole.size < pixels.size / 4
    top = cut.any(axis=1).argmax()
    assert top > 0 and not cut_known[:top].any() and cut_known[top:].all()


@pytest.mark.skipif("SHAPEPRIOR_DATA" not in os.environ, reason="needs SHAPEPRIOR_DATA")
def test_files_from_real_tools():
    folder = Path(os.environ["SHAPEPRIOR_DATA"], "as_saved")
    for case in json.loads((folder / "expected.json").read_text()):
        if not case.keys() & {"ambiguous", "images"}:
            expected = pytest.approx(case["object_pixels"], rel=case["tolerance"])
            assert read_mask(folder / case["file"]).sum() == expected, case["file"]
