"""One coin's mask is the prior for level sets on other coins, which a strip of tape partly hides.

The photo ships with scikit-image: Greek coins from Pompeii, from the Brooklyn Museum.
"""

import numpy as np
import skimage.data
from _options import parse
from _panels import draw
from scipy import ndimage as ndi

import shapeprior as sp

TEACHER = np.s_[14:76, 302:368]
CENTRES = [(124, 45), (125, 102), (127, 153), (123, 205), (118, 270), (124, 336)]  # row, column
CENTRES += [(197, 43), (195, 101), (197, 154), (193, 212), (193, 274), (186, 347)]
RADII = [21, 18, 18, 19, 25, 19, 19, 22, 19, 24, 23, 31]

if __name__ == "__main__":
    given = parse(__doc__, "coins", masks=False)
    photo = skimage.data.coins()
    parts = ndi.label(ndi.binary_fill_holes(photo[TEACHER] > 110))[0]
    coin = ndi.binary_opening(parts == parts[30, 32], iterations=2)
    prior = sp.train([coin], **given.training)

    taped = photo.copy()
    taped[112:124] = taped[200:212] = 60
    boxes = [
        (column - radius - 5, row - radius - 5, 2 * radius + 10, 2 * radius + 10)
        for (row, column), radius in zip(CENTRES, RADII, strict=True)
    ][: 3 if given.quick else None]
    teacher = np.zeros(photo.shape, bool)
    teacher[TEACHER] = coin
    panels = [("The one training mask", photo, [teacher])]
    for title, weight in {"Level sets alone": 0, "With the prior": 1}.items():
        masks = [sp.adapters.level_set(taped, prior, box=box, weight=weight).mask for box in boxes]
        panels.append((title, taped, masks))
    draw([panels], given.picture)
