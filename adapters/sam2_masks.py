"""SAM 2 proposes masks for a box. The prior chooses one, and completes what is hidden.

This needs `pip install torch transformers`, and downloads SAM 2.1 tiny (150 MB) on its first run.
"""

from functools import cache

import cv2
import numpy as np
from example import compare

from shapeprior.adapters import assess

MODEL, SIDE = "facebook/sam2.1-hiera-tiny", 1024
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as in SAM's training


def took_background(mask, box):
    """A loose box has background along its edge. A mask that holds most of that edge is not it."""
    x, y, width, height = box
    inside = mask[y : y + height, x : x + width]
    return np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]]).mean() > 0.5


def choose(candidates, box, prior):
    """The assessment of the best of SAM's probability maps. Its `repair` is the whole shape."""
    x, y, width, height = box
    in_box = np.zeros(candidates[0].shape, bool)
    in_box[y : y + height, x : x + width] = True
    objects = [(1 - one) * in_box if took_background(one > 0.5, box) else one for one in candidates]
    return max((assess(one, prior) for one in objects), key=lambda found: found.dice)


@cache
def model():
    from transformers import Sam2Model

    return Sam2Model.from_pretrained(MODEL).eval()


def propose(image, box):
    """SAM's three probability maps for an RGB picture, its own favourite first."""
    import torch

    (rows, columns), (x, y, width, height) = image.shape[:2], box
    pixels = (cv2.resize(image, (SIDE, SIDE)) / 255 - MEAN) / DEVIATION
    corners = np.array([x, y, x + width, y + height]) * SIDE / np.tile([columns, rows], 2)
    with torch.inference_mode():
        output = model()(
            pixel_values=torch.tensor(pixels).float().permute(2, 0, 1)[None],
            input_boxes=torch.tensor(corners).float()[None, None],
            multimask_output=True,
        )
    maps = output.pred_masks[0, 0][output.iou_scores[0, 0].argsort(descending=True)]
    return [cv2.resize(one.numpy(), (columns, rows)).clip(0, 1) for one in maps.sigmoid()]


def segment(scene, prior=None):
    candidates = propose(scene.image, scene.box)
    return choose(candidates, scene.box, prior).repair.mask if prior else candidates[0] > 0.5


if __name__ == "__main__":
    compare(segment)
