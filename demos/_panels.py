"""The picture that the demos of segmenters share."""

import numpy as np
from matplotlib.figure import Figure


def draw(rows, path):
    """Each panel is a title, an image, and the masks whose outlines to draw on it."""
    height, width = rows[0][0][1].shape[:2]
    size = 3.6 * len(rows[0]), (3.6 * height / width + 0.35) * len(rows)
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for axes, (title, image, masks) in zip(
        grid.flat, (p for row in rows for p in row), strict=True
    ):
        axes.imshow(image, cmap="gray")
        for mask in filter(np.any, masks):
            axes.contour(mask, [0.5], colors="orangered", linewidths=1.2)
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(path)
    print(f"Wrote {path}")
