"""`segment`, `complete` and `score`, on pictures and on volumes."""

import csv
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
from measures import iou
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import shapeprior as sp
from shapeprior.io import read_image, write_image, write_mask


@pytest.fixture
def photo(animals, tmp_path):
    scene = sp.datasets.scene(animals[35], occlusion=0.2)
    write_image(tmp_path / "photo.png", scene.image)
    return scene


@pytest.mark.parametrize("method", ["graph-cut", "level-set"])
def test_segment_writes_what_the_adapter_finds(run, prior, prior_file, photo, method):
    choices = ["--box", *photo.box, "--method", method, "--weight", 1.5, "--visible", "seen.png"]
    run("segment", prior_file, "photo.png", "-o", "mask.png", *choices)
    adapter = getattr(sp.adapters, method.replace("-", "_"))
    expected = adapter(photo.image, prior, box=photo.box, weight=1.5)
    assert_array_equal(sp.read_mask("mask.png"), expected.mask)
    assert_array_equal(sp.read_mask("seen.png"), expected.visible)


def test_a_folder_of_phone_photos_with_a_boxes_file(run, prior_file, photo):
    Path("photos").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side
    for name in ("é 1.JPG", "unlisted.jpg"):
        Image.fromarray(np.rot90(photo.image)).save(f"photos/{name}", exif=exif, quality=95)
    Path("photos/boxes.json").write_text(json.dumps({"é 1": photo.box}))
    said = run(
        "segment", prior_file, "photos", "--boxes", "photos/boxes.json", "-o", "out", status=1
    )
    assert "unlisted.jpg: needs one box" in said.stderr
    assert iou(sp.read_mask("out/é 1.png"), photo.mask) > 0.75


def test_scribbles_on_a_copy_of_the_photo_are_obeyed(run, prior_file, photo):
    drawn, (row, column) = photo.image.copy(), np.argwhere(photo.visible).mean(0).astype(int)
    drawn[row, column : column + 3], drawn[row - 4, column : column + 3] = (0, 255, 0), (255, 0, 0)
    write_image("drawn.png", drawn)
    run(
        "segment",
        prior_file,
        "photo.png",
        "--scribbles",
        "drawn.png",
        "--box",
        *photo.box,
        "-o",
        "m.png",
    )
    mask = sp.read_mask("m.png")
    assert mask[row, column] and not mask[row - 4, column]


def test_segment_says_when_it_found_no_animal(run, prior_file):
    write_image("blank.png", np.full((60, 80), 99, np.uint8))
    said = run("segment", prior_file, "blank.png", "--box", 9, 9, 50, 40, "-o", "m.png").stderr
    assert "blank.png: no object was found" in said or "blank.png: poor fit" in said


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["photo.png", "--box", 500, 0, 9, 9], "lies outside the image"),
        (["photo.png", "--box", 0, 0, "nan", 9], "finite width"),
        (["photo.png", "--scribbles", "small.png"], "must have shape (120, 160)"),
        (["photo.png", "--visible", "seen.jpg"], "seen.jpg: JPEG would blur"),
        (["nan.npy"], "contains NaN"),
    ],
)
def test_bad_input_is_one_line_and_no_output(run, prior_file, photo, tmp_path, arguments, words):
    write_mask("small.png", np.eye(9, dtype=bool))
    np.save("nan.npy", np.full((9, 9), np.nan))
    before = sorted(tmp_path.iterdir())
    [line] = run("segment", prior_file, *arguments, "-o", "m.png", status=1).stderr.splitlines()[
        -1:
    ]
    assert words in line
    assert sorted(tmp_path.iterdir()) == before


def test_three_ways_to_say_what_is_missing(run, prior, prior_file, animals):
    hole = np.zeros((120, 160), bool)
    hole[:, 70:95] = True
    write_mask("cut.png", animals[35] & ~hole)
    write_mask("void.png", np.where(hole, 255, animals[35]))
    write_mask("hole.png", hole)
    expected = prior.complete(animals[35] & ~hole, hole)
    for way in (
        ["void.png"],
        ["cut.png", "--missing", "hole.png"],
        ["cut.png", "--missing-box", 70, 0, 25, 120],
    ):
        run("complete", prior_file, *way, "-o", "whole.png", "--probability", "p.tif")
        assert_array_equal(sp.read_mask("whole.png"), expected.mask)
        assert_allclose(read_image("p.tif"), expected.probability)
    assert (
        "say what is unknown"
        in run("complete", prior_file, "cut.png", "-o", "x.png", status=1).stderr
    )


def test_score_ranks_the_worst_first_and_a_rerun_adds_the_rest(run, fill, prior_file, animals):
    headless = animals[32] & (np.arange(160) > 70)
    fill({"good.png": animals[35], "=cut.png": headless, "empty.png": headless & False})
    table = run("score", prior_file, "masks").stdout.splitlines()
    assert [line.split()[0] for line in table] == ["mask", "empty.png", "=cut.png", "good.png"]
    run("score", prior_file, "masks", "-o", "s.csv")
    fill({"new.png": animals[36]})
    assert (
        "1 done, 3 skipped"
        in run("score", prior_file, "masks", "-o", "s.csv", "--skip-existing").stderr
    )
    run("score", prior_file, "masks", "-o", "fresh.csv")
    assert Path("s.csv").read_bytes() == Path("fresh.csv").read_bytes()
    rows = {
        row["mask"]: row
        for row in csv.DictReader(Path("s.csv").read_text("utf-8-sig").splitlines())
    }
    assert float(rows["'=cut.png"]["missing"]) > float(rows["good.png"]["missing"])


def test_score_does_not_merge_labels_unasked(run, prior_file, animals):
    write_mask("parts.png", animals[35] * (1 + (np.arange(160) > 80)))
    assert "--merge-labels" in run("score", prior_file, "parts.png", status=1).stderr
    assert "parts.png" in run("score", prior_file, "parts.png", "--merge-labels").stdout


def test_every_command_on_nifti_files(run):
    """Stored as LPS with thick slices, so that a lost affine or spacing shows."""
    affine = nibabel.affines.from_matvec(np.diag([-1.0, -1, 2]), [5, 6, 7])
    x, y, z = np.ogrid[-16:16, -20:20, -20:20:2]

    def bean(radius):
        return ((x - y**2 / 30) / radius) ** 2 + (y / 14) ** 2 + (z / 13) ** 2 < 1

    def save(name, voxels):
        nibabel.Nifti1Image(voxels.astype(np.int16), affine).to_filename(name)

    Path("beans").mkdir()
    for radius in (6, 7, 9):
        save(f"beans/{radius}.nii.gz", bean(radius))
    run(
        "train",
        "beans",
        "-o",
        "p",
        "--set",
        "factors=4",
        "--set",
        "rounds=3",
        "--grid",
        12,
        "--no-sheet",
    )
    save("sparse.nii.gz", bean(8) * (np.arange(20) % 3 == 0))
    save("scan.nii.gz", 400 * bean(8) + np.random.default_rng(0).normal(0, 40, (32, 40, 20)))
    for command in (
        ["complete", "p", "sparse.nii.gz", "--empty-slices"],
        ["segment", "p", "scan.nii.gz"],
    ):
        run(*command, "-o", "out.nii.gz")
        written = nibabel.load("out.nii.gz")
        assert_array_equal(written.affine, affine)
        assert iou(written.get_fdata() > 0, bean(8)) > 0.8
    assert len(run("score", "p", "beans").stdout.splitlines()) == 4
    run("sample", "p", "-n", 1, "--masks", "drawn")
    assert_allclose(nibabel.load("drawn/1.nii.gz").header.get_zooms(), sp.load("p").cell, 1e-6)


def test_score_does_not_rate_what_is_nearly_all_void(run, fill, prior_file, animals):
    seen = np.full((120, 160), 255)
    seen[50:58, 70:78] = 1
    seen[:5] = 0
    fill({"good.png": animals[35], "void.png": seen})
    for _ in range(2):
        said = run("score", prior_file, "masks", "-o", "s.csv", "--skip-existing", "--worst", 1)
        assert said.stdout.splitlines()[1].split()[:5] == [
            "void.png",
            "nan",
            "nan",
            "nan",
            "unknown",
        ]


def test_a_level_set_starts_from_a_mask(run, prior_file, animals):
    sp.io.write_image("photo.png", sp.datasets.scene(animals[35]).image)
    write_mask("rough.png", np.roll(animals[35], 4, 1))
    command = ["segment", prior_file, "photo.png", "--method", "level-set", "-o", "o.png"]
    assert "--start" in run(*command, status=1).stderr
    run(*command, "--start", "rough.png")
    assert (sp.read_mask("o.png") != animals[35]).sum() < 0.15 * animals[35].sum()
