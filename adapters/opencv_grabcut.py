"""`cv2.grabCut` has no soft prior: pin the pixels of which the prior is sure, round by round."""

import cv2
import numpy as np
from example import compare

from shapeprior.adapters import ShapeTerm

SURE = 2.0  # nats


def segment(scene, prior=None):
    labels = np.zeros(scene.mask.shape, np.uint8)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    term = prior and ShapeTerm(prior, box=scene.box)
    cv2.setRNGSeed(0)
    cv2.grabCut(scene.image, labels, scene.box, *models, 2, cv2.GC_INIT_WITH_RECT)
    for _ in range(2):
        if term:
            log_odds = term.update(mask=labels & 1)
            kinds = [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD]
            levels = [log_odds > SURE, log_odds > 0, log_odds > -2 * SURE]
            labels = np.select(levels, kinds, cv2.GC_BGD).astype(np.uint8)
        if (labels & 1).sum() >= 5:  # with fewer pixels than colours to learn, grabCut asserts
            cv2.grabCut(scene.image, labels, None, *models, 1, cv2.GC_INIT_WITH_MASK)
    return labels & 1 > 0


if __name__ == "__main__":
    compare(segment)
