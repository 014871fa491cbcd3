"""Repair a pixel classifier's maps of animals behind a post."""

import numpy as np
from _options import parse
from _panels import draw
from scipy import ndimage as ndi
from scipy.special import expit

import shapeprior as sp
from shapeprior.geometry.overlap import overlap


def classify(image):
    """A weak segmenter: whatever is brown is animal."""
    red, green = (ndi.gaussian_filter(image[..., channel] / 255, 0.8) for channel in (0, 1))
    return expit(50 * ((red - green) / (red + green) - 0.08))


if __name__ == "__main__":
    given = parse(__doc__, "refine", masks=False)
    masks = sp.datasets.animals(33, size=(180, 240))
    prior, rows = sp.train(masks[:30], **given.training), []
    for index, truth in enumerate(masks[30 : 31 if given.quick else None]):
        image = sp.datasets.scene(truth, occlusion=0.2, rng=index).image
        probability = classify(image)
        result = sp.adapters.refine(probability, prior, image)
        colours = [(40, 110, 220), (240, 130, 30), (90, 90, 90)]
        kinds = [mask[..., None] for mask in (result.added, result.removed, result.mask)]
        changes = np.select(kinds, colours, 245).astype(np.uint8)
        rows.append(
            [
                (f"The classifier: IoU {overlap(probability > 0.5, truth):.2f}", probability, []),
                (f"Refined: IoU {overlap(result.mask, truth):.2f}", image, [result.mask]),
                ("Added (blue) and removed (orange)", changes, []),
            ]
        )
    draw(rows, given.picture)
