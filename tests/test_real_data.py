"""Coarse checks on real photos, where SHAPEPRIOR_DATA names a folder that holds them."""

import json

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
