"""A photo as hosts see it: features at a chosen resolution, and the edges between its pixels."""

from functools import cached_property

import numpy as np

from ..geometry import windows
from ..geometry.resample import block_matrix, block_means, blur, warp
from ..geometry.windows import Window
from ..kernels.neighbours import half_neighbourhood, pairs

LEAST_AFFINITY = 0.07  # even the strongest edge costs something, which keeps outlines short

# Rows: lightness, red against blue, green against purple. Shading changes lightness most, so that
# counts for less. Swapping red and blue only mirrors an axis, so BGR serves as well as RGB.
OPPONENT = np.array([[0.1, 0.135, 0.1], [0.35, 0, -0.35], [-0.3, 0.6, -0.3]], np.float32)


def features_of(pixels: np.ndarray) -> np.ndarray:
    """``(channels, *shape)``: lightness, and two opponent colours. The range does not matter."""
    sample = pixels[(slice(None, None, max(min(pixels.shape[:-1]) // 48, 1)),) * (pixels.ndim - 1)]
    low, high = np.quantile(sample.astype(float), [0.002, 0.998])
    if low == high:
        low, high = float(pixels.min()), float(pixels.max())
    unit = np.subtract(pixels, low, dtype=np.result_type(pixels, np.float32)) / (
        float(high - low) or 1.0
    )
    unit = unit.clip(0, 1, out=unit).astype(np.float32, copy=False)
    if unit.shape[-1] == 1:
        return np.moveaxis(unit, -1, 0)
    return (OPPONENT @ unit.reshape(-1, 3).T).reshape(3, *unit.shape[:-1])


class Picture:
    """The features of a window, averaged over blocks of `factor` pixels a side."""

    def __init__(self, features: np.ndarray, window: Window, factor: int) -> None:
        self.window, self.factor = window, factor
        self._factors = (factor,) * len(window)
        self.matrix = block_matrix(window, factor)
        self.features = self.reduced(features)
        self.shape = self.features.shape[1:]

    def reduced(self, values: np.ndarray) -> np.ndarray:
        """Block means of a map of the window."""
        means = block_means(values, self._factors)
        for axis, size in enumerate(windows.shape_of(self.window), values.ndim - len(self.window)):
            if rest := size % self.factor:  # the last block sticks out
                np.moveaxis(means, axis, 0)[-1] *= self.factor / rest
        return means

    def read(self, values: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
        """A smooth map at this picture's blocks. `matrix` takes its indices to pixels."""
        to_values = self.matrix if matrix is None else np.linalg.solve(matrix, self.matrix)
        return warp(values.astype(np.float32, copy=False), to_values, self.shape, None)

    def in_image(self, values: np.ndarray, shape: tuple[int, ...], fill: float) -> np.ndarray:
        """A map of the blocks, as a whole image that is `fill` beyond the window."""
        to_blocks = np.linalg.solve(self.matrix, block_matrix(self.window))
        inside = warp(
            values.astype(np.float32, copy=False), to_blocks, windows.shape_of(self.window), None
        )
        return windows.pasted(inside, self.window, shape, fill)

    def positions(self, box: Window) -> list[np.ndarray]:
        """Along each axis, where the blocks lie in a box, from 0 to 1; shaped to broadcast."""
        places = np.ogrid[windows.whole(self.shape)]
        return [
            ((first + self.factor * index + 0.5 - side.start) / (side.stop - side.start)).astype(
                np.float32
            )
            for index, first, side in zip(places, self.matrix[:-1, -1], box, strict=True)
        ]

    @cached_property
    def affinities(self) -> np.ndarray:
        """The cost of a cut between neighbours, for `half_neighbourhood`: low across an edge.

        A step is measured against the steps around it too, so that texture is no cheap way through.
        """
        offsets, shares = half_neighbourhood(len(self.shape))
        steps = np.zeros((len(offsets), *self.shape), np.float32)
        for step, offset in zip(steps, offsets, strict=True):
            here, there = pairs(offset)
            for channel in self.features:
                step[here] += np.square(channel[here] - channel[there])
            step /= np.float32(offset @ offset)
        usual = steps.mean(0)
        steps *= -1 / (1.2 * (usual.mean() + blur(usual, 3)) + 1e-12)
        np.exp(steps, out=steps)
        steps += np.float32(LEAST_AFFINITY)
        steps *= shares.reshape(-1, *(1,) * len(self.shape))
        return steps
