"""Coarse checks on real photos, where SHAPEPRIOR_DATA names a folder that holds them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from measures import iou

import shapeprior as sp
from shapeprior.io import read_image


def test_horses_are_cut_out_of_photos(data):
    prior, test = sp.train(sp.read_masks(data / "horses/train/masks")[:40]), data / "horses/test"
    scores = []
    for name, box in list(json.loads((test / "boxes.json").read_text()).items())[:20]:
        found = sp.adapters.graph_cut(read_image(test / f"occluded/{name}.jpg"), prior, box)
        scores.append(iou(found.mask, sp.read_mask(test / f"masks/{name}.png")))
    assert np.mean(scores) > 0.74


def test_the_gate_on_classes_that_the_corrector_never_saw(data):
    gate = Path(__file__).parents[1] / "benchmarks" / "gate.py"
    command = [sys.executable, gate, data / "fitting", "--unseen", "--folds", "1", "--jobs", "2"]
    lines = subprocess.check_output(command, text=True).splitlines()[2:]
    found = {line[:40].strip(): float(line.split()[-1]) for line in lines}
    for fault in ("errors", "a bar"):
        assert found[f"IoU with {fault}: refine"] > found[f"IoU with {fault}: the input"] + 0.02
    assert found["graph_cut IoU, clear"] > 0.85
    assert found["share of true masks damaged"] <= 0.1
    assert found["of noise"] <= 0.05
