"""Labels, void and ids reach every step, and come back as they went in."""

import csv
from pathlib import Path

import nibabel
import nrrd
import numpy as np
import pytest
from measures import iou
from numpy.testing import assert_array_equal
from PIL import Image
from scenes import band
from scipy import ndimage as ndi

import shapeprior as sp

COLOURS = np.array([(0, 0, 0), (0, 128, 0), (0, 0, 200)], np.uint8)


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def halves(mask):
    """1 on the upper half and 2 on the lower."""
    return (mask * (1 + (np.arange(len(mask)) > np.nonzero(mask)[0].mean()))[:, None]).astype("u1")


@pytest.fixture(scope="module")
def colour_prior(animals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("colours")
    for number, mask in enumerate(animals[:22]):
        Image.fromarray(COLOURS[halves(mask)]).save(folder / f"{number}.png")
    model = sp.models.ShapeOdds(8, 3)
    sp.train(sp.read_masks(folder), model=model, grid=24, augment=False).save(folder / "p")
    return folder / "p"


@pytest.mark.parametrize("tones", [(255, 0), (0, 1), (0, 17), (0.0, 17.0)], ids=str)
@pytest.mark.parametrize("command", [["refine"], ["complete", "--missing-box", 60, 0, 30, 120]])
def test_a_repair_is_in_the_values_of_its_input(run, prior_file, animals, command, tones):
    cut = animals[35].copy()
    cut[:, 60:90] = False
    pixels = np.array(tones, "f4" if isinstance(tones[0], float) else "u1")[cut.astype(int)]
    Image.fromarray(pixels).save("in.tif")
    run(*command, prior_file, "in.tif", "-o", "out.tif")
    found = np.asarray(Image.open("out.tif"))
    assert found.dtype == pixels.dtype and set(np.unique(found)) == set(tones)
    assert iou(found == tones[1], animals[35]) > max(0.7, iou(cut, animals[35]))


def test_a_soft_drawing_stays_black_on_white(run, prior_file, animals):
    sp.io.write_image("ink.png", 1 - ndi.gaussian_filter(animals[35] * 1.0, 1))
    run("refine", prior_file, "ink.png", "-o", "out.png")
    assert iou(np.asarray(Image.open("out.png")) == 0, animals[35]) > 0.9
    run("complete", prior_file, "ink.png", "--missing-box", 0, 0, 3, 3, "-o", "out.png")
    assert_array_equal(Image.open("out.png"), Image.open("ink.png"))
    run("complete", prior_file, "ink.png", "--missing-box", 0, 0, 3, 3, "-o", "out.tif")
    assert_array_equal(Image.open("out.tif"), Image.open("ink.png"))


@pytest.mark.parametrize("choice", [["--label", 2], ["--merge-labels"]])
def test_other_labels_and_arrays_are_kept(run, prior_file, animals, choice):
    ids = animals[35] * 2
    ids[:3, :3] = 5
    np.savez("in.npz", seg=ids, origin=[1.5, 2])
    run("refine", prior_file, "in.npz", "--key", "seg", "--weight", 0, *choice, "-o", "out.npz")
    with np.load("out.npz") as found:
        assert_array_equal(found["seg"], ids, strict=True)
        assert found["origin"].tolist() == [1.5, 2]


def test_void_is_unknown_to_refine_and_to_score(run, prior_file, animals):
    truth = animals[35]
    void = band(truth)
    sp.io.write_mask("void.png", np.where(void, 255, truth))
    sp.io.write_mask("gap.png", truth & ~void)
    run("refine", prior_file, "void.png", "-o", "out.png")
    found = np.asarray(Image.open("out.png"))
    assert iou(found == 1, truth) > 0.88
    assert_array_equal(found == 255, void & (found != 1))
    run("refine", prior_file, "void.png", "-o", "same.png", "--weight", 0)
    assert_array_equal(Image.open("same.png"), Image.open("void.png"))
    for name in ("void", "gap"):
        run("score", prior_file, f"{name}.png", "-o", f"{name}.csv")
    rated = [float(rows(name)[0]["typicality"]) for name in ("void.csv", "out.png.csv", "gap.csv")]
    assert rated[0] == pytest.approx(rated[1], abs=0.01) and rated[0] > rated[2] + 0.2


def test_the_report_rates_the_parts(run, colour_prior, animals):
    prior = sp.load(colour_prior)
    for order in ([0, 1, 2], [0, 2, 1]):
        Image.fromarray(COLOURS[order][halves(animals[35])]).save("in.png")
        run("refine", colour_prior, "in.png", "-o", "out.png")
        expected = prior.typicality(sp.read_mask("in.png", labels=True))
        assert float(rows("out.png.csv")[0]["typicality"]) == pytest.approx(expected, abs=0.01)
    assert expected < 0.05


def test_a_prior_of_colours_writes_colours(run, colour_prior, animals):
    scene = sp.datasets.scene(animals[35])
    sp.io.write_image("photo.png", scene.image)
    run("segment", colour_prior, "photo.png", "--box", *scene.box, "-o", "cut.png")
    run("sample", colour_prior, "-n", 1, "--masks", "drawn")
    run("refine", colour_prior, "cut.png", "-o", "refined.png")
    for name in ("cut.png", "drawn/1.png", "refined.png"):
        found = {colour for _, colour in Image.open(name).getcolors()}
        assert found == set(map(tuple, COLOURS.tolist()))


def test_slicer_s_segments_keep_their_names_and_layers(run, organ_prior):
    organ = sp.datasets.organs(1, spacing=2, rng=5)[0]
    marker = np.zeros_like(organ)
    marker[:2] = 1
    header = {"space": "LPS", "space directions": np.vstack([[np.nan] * 3, np.diag([-2, -2, 2])])}
    for index, fields in enumerate([("head", 0, 1), ("tail", 0, 2), ("marker", 1, 3)]):
        names = (f"Segment{index}_{name}" for name in ("Name", "Layer", "LabelValue"))
        header |= dict(zip(names, fields, strict=True))
    layers = np.stack([organ, 3 * marker]).astype(np.uint8)
    layers[0, :, 1::2] = 0
    nrrd.write("in.seg.nrrd", layers, header)
    organ_prior.save("organ")
    parts = ["--label", "head", "--label", "tail"]
    run("complete", "organ", "in.seg.nrrd", *parts, "--empty-slices", "-o", "out.seg.nrrd")
    found, written = nrrd.read("out.seg.nrrd")
    assert [written[f"Segment{index}_Name"] for index in range(3)] == ["head", "tail", "marker"]
    assert_array_equal(found[1], layers[1])
    assert (found[0] == organ).mean() > (layers[0] == organ).mean()
    assert len(run("score", "organ", "in.seg.nrrd", *parts).stdout.splitlines()) == 1 + 1


def test_instance_maps_are_scored_and_repaired(run, prior_file, animals):
    front = np.roll(np.pad(animals[34], ((0, 0), (0, 160))), 90, 1)
    behind = np.pad(animals[35], ((0, 0), (0, 160)))
    ids = np.where(front, 700, 3 * behind).astype(np.uint16)
    sp.io.write_mask("cells.png", ids)
    assert "--instances" in run("refine", prior_file, "cells.png", "-o", "o.png", status=1).stderr
    run("score", prior_file, "cells.png", "--instances", "-o", "s.csv")
    assert {row["mask"] for row in rows("s.csv")} == {"cells.png#3", "cells.png#700"}
    run("refine", prior_file, "cells.png", "--instances", "-o", "o.png")
    expected = sp.adapters.refine_instances(ids, sp.load(prior_file)).labels
    assert_array_equal(np.asarray(Image.open("o.png")), expected, strict=True)
    ids = np.where(band(behind), 255, np.where(front, 7, 3 * behind))
    sp.io.write_mask("cells.png", ids)
    run("refine", prior_file, "cells.png", "--instances", "-o", "o.png")
    assert iou(np.asarray(Image.open("o.png")) == 3, behind) > iou(ids == 3, behind) + 0.05


def test_networks_arrays_are_refined_as_they_are_saved(run, prior, prior_file, animals):
    soft = ndi.gaussian_filter(animals[35].astype(np.float32), 1)
    expected = sp.adapters.refine(soft, prior).mask
    for array, shape in [
        (np.stack([1 - soft, soft])[None], (120, 160)),
        (soft[None], (1, 120, 160)),
        (soft * 1.0001 - 1e-5, (120, 160)),
    ]:
        np.savez("in.npz", probabilities=array)
        run("refine", prior_file, "in.npz", "--key", "probabilities", "-o", "out.npz")
        with np.load("out.npz") as found:
            assert found["probabilities"].shape == shape
            assert iou(found["probabilities"].squeeze(), expected) > 0.999
        [row] = run("score", prior_file, "in.npz").stdout.splitlines()[1:]
        assert float(row.split()[1]) == pytest.approx(prior.typicality(soft), abs=0.001)


def test_x_is_the_first_axis_of_a_nifti_slice(run, prior_file, animals):
    wanted = np.pad(animals[35], ((0, 0), (160, 0)))
    scan = 100.0 * np.hstack([animals[34], animals[35]])
    nibabel.Nifti1Image(scan[..., None], np.eye(4)).to_filename("scan.nii")
    run("segment", prior_file, "scan.nii", "--box", 2, 162, 116, 156, "-o", "out.nii")
    assert iou(nibabel.load("out.nii").get_fdata()[..., 0] > 0, wanted) > 0.9
    cut = wanted.copy()
    cut[:, 230:250] = False
    nibabel.Nifti1Image(cut.astype("u1"), np.eye(4)).to_filename("cut.nii")
    run("complete", prior_file, "cut.nii", "--missing-box", 0, 230, 120, 20, "-o", "out.nii")
    assert iou(sp.read_mask("out.nii")[:, 230:250], wanted[:, 230:250]) > 0.7
