"""Give back the hidden parts of crowded cells, and find the cells that a segmenter merged."""

import numpy as np
from _options import parse
from _panels import draw
from scipy import ndimage as ndi
from skimage.color import label2rgb

import shapeprior as sp

if __name__ == "__main__":
    given = parse(__doc__, "instances", masks=False)
    prior = sp.train(sp.datasets.cells(30, rng=1).masks, rotation="any", **given.training)
    ids = sp.datasets.cells(16 if given.quick else 49).instances
    for number in range(2, ids.max(), 11):
        if ndi.label(np.isin(ids, (number, number + 1)))[1] == 1:
            ids[ids == number + 1] = number

    result = sp.adapters.refine_instances(ids, prior)
    colours = np.random.default_rng(0).uniform(0.45, 0.95, (ids.max(), 3))
    picture = label2rgb(ids, colors=colours, bg_color=(1, 1, 1))
    single = [number for number in result.objects if number not in result.merged]
    panels = [
        ("The instance map", picture, []),
        ("Whole shapes", picture, map(result.whole, single)),
        ("Flagged as merged", picture, map(result.whole, result.merged)),
    ]
    draw([panels], given.picture)
