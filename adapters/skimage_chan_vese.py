"""scikit-image's `chan_vese` has no callback: run it in bursts, and push φ between them."""

import numpy as np
from example import colour_contrast, compare, rough_start
from skimage.segmentation import chan_vese

from shapeprior.adapters import ShapeTerm


def segment(scene, prior=None):
    image, phi = colour_contrast(scene), np.where(rough_start(scene), 0.5, -0.5)
    term = prior and ShapeTerm(prior, weight=2, box=scene.box)
    for _ in range(15):
        phi = chan_vese(
            image, mu=0.1, tol=0, max_num_iter=3, init_level_set=phi, extended_output=True
        )[1]
        if term:
            term.update(phi=phi, inside="positive")
            phi = (phi + term.force(inside="positive")).clip(-1, 1)  # φ must stay of order 1
    return phi > 0


if __name__ == "__main__":
    compare(segment)
