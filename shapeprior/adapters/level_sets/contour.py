"""A closed curve or surface, held as the zero level of a function on a grid."""

import numpy as np

from ...kernels import narrow_band

F = np.float32
COURANT = 0.5  # pixels that the contour may move in a step


class Contour:
    """Starts at the zero level of `level`, on pixels of the given widths; the least should be 1.

    Attributes
    ----------
    phi
        Positive inside: the signed distance near the contour, and constant beyond a few pixels.
    """

    def __init__(self, level: np.ndarray, widths: np.ndarray) -> None:
        level = np.ascontiguousarray(level, F)
        strides = tuple(int(np.prod(level.shape[axis + 1 :])) for axis in range(level.ndim))
        self._widths, self._far = widths, F((narrow_band.LAYERS + 1) * widths.max())
        self._grid = (level.shape, strides, tuple((1 / widths).astype(F)))
        # Room for every pixel, of which only the pages that the band reaches are ever touched.
        self._band = np.empty(level.size, np.int32), np.empty((level.size, level.ndim, 2), np.int32)
        count = narrow_band.outline(level.ravel(), self._grid, *self._band)
        self.phi = np.where(level > 0, self._far, -self._far)
        self._sizes = narrow_band.rebuild(
            level.ravel(), self.phi.ravel(), self._grid, self._far, *self._band, count
        )

    @property
    def length(self) -> float:
        """Roughly, in pixels; an area, in a volume."""
        return self._sizes[1] / (2 * narrow_band.LAYERS)

    def evolve(self, speed: np.ndarray, tension: np.ndarray, steps: int) -> None:
        """Move outwards at `speed`, from -1 to 1, while `tension` shortens the contour."""
        diffusion = 2 * float(tension.max()) * np.sort(self._widths**-2.0)[1:].sum()
        dt = F(min(COURANT, 0.9 / (diffusion + 1e-9)))
        phi, speed, tension = (
            np.ravel(m).astype(F, copy=False) for m in (self.phi, speed, tension)
        )
        self._sizes = narrow_band.evolve(
            phi, speed, tension, dt, steps, self._grid, self._far, *self._band, *self._sizes
        )
