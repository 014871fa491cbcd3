"""scikit-image's `random_walker` takes only markers: put them where the prior is sure."""

import numpy as np
from example import colour_contrast, compare, rough_start
from scipy import ndimage as ndi
from skimage.segmentation import random_walker

from shapeprior.adapters import ShapeTerm

BACKGROUND, OBJECT = 1, 2
SURE = 1.0  # nats


def segment(scene, prior=None):
    image, start = colour_contrast(scene), rough_start(scene)
    markers = np.select(
        [ndi.binary_erosion(start), ~ndi.binary_dilation(start, iterations=3)], [OBJECT, BACKGROUND]
    )
    if prior:
        log_odds = ShapeTerm(prior, box=scene.box).update(mask=start)
        markers[log_odds > SURE] = OBJECT
        markers[log_odds < -4 * SURE] = BACKGROUND
    return random_walker(image, markers, mode="bf") == OBJECT


if __name__ == "__main__":
    compare(segment)
