"""A small U-Net that corrects the repair of a 2-D mask with errors.

A cut weighs pairs of pixels, so it cannot see that a true outline runs on smoothly where a patch
meets it at a corner. The network can. It knows no object: `tools/train_polish.py` trained it once,
on made-up kinds of shape, and all that it is told of this one is the prior's prediction.
"""

from functools import cache
from importlib import resources

import numpy as np

F = np.float32
COARSEST = 4  # pixels along each axis of a block at the network's deepest level
TILE = 768  # pixels whose shifted copies stay in the cache
DRAFT_SAY = 2.0  # nats: the network's output is added to the draft's


@cache
def _layers() -> list[tuple[np.ndarray, np.ndarray]]:
    """Each convolution's weights ``(outputs, 3, 3, inputs)`` and biases."""
    with resources.files(__package__).joinpath("polishing.npz").open("rb") as file:
        arrays = [array.astype(F) for array in np.load(file).values()]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def convolved(maps: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """Of ``(channels, rows, columns)``, with zeros beyond them. GEMMs on flat, shifted copies."""
    channels, rows, columns = maps.shape
    width = columns + 1  # one column of zeros lies beyond both ends of every row
    padded = np.zeros((channels, rows + 4, width), F)
    padded[:, 2 : rows + 2, :-1] = maps
    flat = padded.reshape(channels, -1)
    starts = [row * width + column for row in (1, 2, 3) for column in (-1, 0, 1)]
    sums = np.empty((len(weights), rows * width), F)
    for first in range(0, rows * width, TILE):
        tile = sums[:, first : first + TILE]
        shifted = np.concatenate(
            [flat[:, first + at : first + at + tile.shape[1]] for at in starts]
        )
        np.add(weights.reshape(len(weights), -1) @ shifted, biases[:, None], out=tile)
    return sums.reshape(-1, rows, width)[..., :-1]


def polished(planes: np.ndarray) -> np.ndarray:
    """The log-odds of the true mask, from `Draft.planes`."""
    layers, (rows, columns) = iter(_layers()), planes.shape[1:]

    def through(maps: np.ndarray, count: int) -> np.ndarray:
        for _ in range(count):
            maps = np.maximum(convolved(maps, *next(layers)), 0)
        return maps

    fine = through(np.pad(planes, ((0, 0), (0, -rows % COARSEST), (0, -columns % COARSEST))), 2)
    middle = through(_halved(fine), 2)
    middle = through(middle + _doubled(through(_halved(middle), 3)), 2)
    fine = through(fine + _doubled(middle), 2)
    return convolved(fine, *next(layers))[0, :rows, :columns] + F(DRAFT_SAY) * planes[1]


def _halved(maps: np.ndarray) -> np.ndarray:
    pairs = maps[:, ::2] + maps[:, 1::2]
    return (pairs[..., ::2] + pairs[..., 1::2]) / 4


def _doubled(maps: np.ndarray) -> np.ndarray:
    return maps.repeat(2, 2).repeat(2, 1)
