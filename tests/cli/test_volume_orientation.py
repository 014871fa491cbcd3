"""How a volume is stored must not change what the commands find in it."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
from measures import iou
from nibabel.affines import from_matvec

import shapeprior as sp

THICK = 5  # mm
RAS = from_matvec(np.eye(3), [-20, -32, -20])


@pytest.fixture(scope="module")
def organ_file(tmp_path_factory):
    masks, path = [o > 0 for o in sp.datasets.organs(10)], tmp_path_factory.mktemp("organ") / "p"
    sp.train(masks, model=sp.models.ShapeOdds(8, 4), augment=False, spacing=1).save(path)
    return path


def save_both_ways(voxels, name):
    """As RAS at 1 mm, and its every fifth slice as LPS, at the same place in the world."""
    fine = nibabel.Nifti1Image(voxels.astype(np.uint8), RAS)
    coarse = fine.slicer[::-1, ::-1, THICK // 2 :: THICK]
    assert nibabel.aff2axcodes(coarse.affine) == ("L", "P", "S")
    assert coarse.header.get_zooms() == (1, 1, THICK)
    fine.to_filename(f"ras_{name}.nii.gz")
    coarse.to_filename(f"lps_{name}.nii.gz")


def on_thick_slices(file):
    voxels = nibabel.load(file).get_fdata()
    return voxels[::-1, ::-1, THICK // 2 :: THICK] if file.startswith("ras") else voxels


def test_ras_at_1_mm_and_lps_at_5_mm_give_the_same_fit(run, organ_file):
    truth = sp.datasets.organs(1, rng=1)[0] > 0
    missing = np.zeros_like(truth)
    missing[:, 30:44] = True  # off centre, so that a lost flip shows
    for name, voxels in {"truth": truth, "cut": truth & ~missing, "gap": missing}.items():
        save_both_ways(voxels, name)
    for way in ("ras", "lps"):
        cut, whole = Path(f"{way}_cut.nii.gz"), f"{way}_whole.nii.gz"
        run("complete", organ_file, cut, "--missing", f"{way}_gap.nii.gz", "-o", whole)
        assert np.array_equal(nibabel.load(whole).affine, nibabel.load(cut).affine)

    gap = on_thick_slices("lps_gap.nii.gz") > 0
    fine, coarse, true = (
        on_thick_slices(f"{name}.nii.gz")[gap] for name in ("ras_whole", "lps_whole", "lps_truth")
    )
    assert iou(fine, coarse) > 0.85
    assert min(iou(fine, true), iou(coarse, true)) > 0.75


@pytest.mark.parametrize("method", ["graph-cut", "level-set"])
def test_a_box_in_the_file_s_own_voxels_picks_one_of_two_organs(run, organ_file, method):
    organ = sp.datasets.organs(1, rng=1)[0] > 0
    wanted = np.concatenate([organ, organ & False])
    scan = 100 * np.concatenate([organ, organ]) + np.random.default_rng(0).normal(
        0, 9, wanted.shape
    )
    lps = from_matvec(np.diag([-1, -1, 1]))
    nibabel.Nifti1Image(scan[::-1, ::-1], lps).to_filename("scan.nii")
    voxels = np.argwhere(wanted[::-1, ::-1])
    (x, y, z), (width, height, depth) = voxels.min(0) - 2, np.ptp(voxels, axis=0) + 5
    command = ["segment", organ_file, "scan.nii", "-o", "out.nii", "--box", x, y, width, height]
    assert "--slices" in run(*command, status=2).stderr
    run(*command, "--slices", z, depth, "--method", method)
    assert iou(sp.read_mask("out.nii"), wanted) > 0.85
