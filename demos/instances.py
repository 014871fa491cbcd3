"""Divide crossing worms and crowded cells into whole objects, from the foreground alone."""

import numpy as np
from _options import parse
from _panels import draw
from skimage.color import label2rgb

import shapeprior as sp


def panels(name, foreground, prior):
    found = sp.adapters.split(foreground, prior)
    colours = np.random.default_rng(0).uniform(0.45, 0.95, (len(found.objects), 3))
    picture = label2rgb(found.labels, colors=colours, bg_color=(1, 1, 1))
    return [
        (f"The foreground of {name}", ~foreground, []),
        (f"{len(found.objects)} found, {len(found.flagged)} of them flagged", picture, []),
        ("Their whole shapes", picture, map(found.whole, found.objects)),
    ]


if __name__ == "__main__":
    given = parse(__doc__, "instances", masks=False)
    examples, worms, cells = (12, 4, 9) if given.quick else (40, 9, 25)
    worm = sp.train(sp.datasets.worms(examples, rng=1), rotation="any", **given.training)
    cell = sp.train(sp.datasets.cells(examples, rng=1).masks, rotation="any", **given.training)
    rows = [
        panels(f"{worms} worms", sp.datasets.worms(worms).any(0), worm),
        panels(f"{cells} cells", sp.datasets.cells(cells).instances > 0, cell),
    ]
    draw(rows, given.picture)
