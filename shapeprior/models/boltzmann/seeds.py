"""How seeds and parts bear on each other: equation 7, and its normalised form."""

from dataclasses import dataclass

import numpy as np

from ...geometry.resample import blur

CLICK_ERROR = 0.02  # of the grid's side: no seed is taken to be more exact than this
CLICK_WIDTH = 0.06  # likewise: the reach over which a part's thickness is judged


def part_centroids(visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each part's centroid ``(n, parts, 2)`` and size ``(n, parts, 1)``."""
    profiles = visible.sum(3) + 1e-6, visible.sum(2) + 1e-6
    centroids = [profile @ np.arange(profile.shape[2]) / profile.sum(2) for profile in profiles]
    return np.stack(centroids, 2), profiles[0].sum(2, keepdims=True)


def likely_clicks(visible: np.ndarray) -> np.ndarray:
    """Seeds for shapes that came without: where each part is thickest, or NaN if it is absent."""
    grid = visible.shape[2:]
    width = CLICK_WIDTH * np.sqrt(np.prod(grid))
    peaks = [[(blur(part, width) * part).argmax() for part in shape] for shape in visible]
    return np.where(
        part_centroids(visible)[1] > 1, np.stack(np.unravel_index(peaks, grid), 2), np.nan
    )


def _offsets(points: np.ndarray, grid: tuple[int, ...]) -> list[np.ndarray]:
    """From points ``(n, parts, 2)`` to the cells: along the rows, and along the columns."""
    cells = np.indices(grid, sparse=True)
    return [(cells[axis] - points[..., axis, None, None]).astype(np.float32) for axis in (0, 1)]


def seed_pull(seeds: np.ndarray, grid: tuple[int, ...], sigma: float) -> np.ndarray:
    """-‖s - f(i)‖²/2σ² of equations 7 and 12, for every part and cell."""
    rows, columns = (np.float32(-0.5 / sigma**2) * offset**2 for offset in _offsets(seeds, grid))
    return rows + columns


@dataclass(frozen=True)
class SeedModel:
    """p(s|m) where the mask is not observed: the seeds are Gaussian, given the parts' centroids.

    Equation 7 as it stands charges every cell of the object, and so shrinks the parts to discs.
    Normalised, it centres each seed on its part's centroid. Real seeds sit off-centre, on a muzzle
    or a hoof, so the mean is a learned linear function of the centroids. All vectors are flat.
    """

    usual_centroids: np.ndarray
    usual_seeds: np.ndarray
    gain: np.ndarray
    covariance: np.ndarray

    @classmethod
    def learn(cls, visible: np.ndarray, seeds: np.ndarray) -> "SeedModel":
        """By ridge regression towards seeds that simply move with their centroids."""
        centroids = part_centroids(visible)[0].reshape(len(visible), -1)
        offsets = seeds.reshape(centroids.shape) - centroids
        seen = ~np.isnan(offsets)
        usual, usual_offset = centroids.mean(0), np.nansum(offsets, 0) / seen.sum(0).clip(1)
        x, y = centroids - usual, np.where(seen, offsets - usual_offset, 0)
        identity = np.eye(len(usual))
        floor = identity * CLICK_ERROR**2 * np.prod(visible.shape[2:])
        extra = np.linalg.solve(x.T @ x + np.sqrt(len(x)) * floor, x.T @ y)
        errors = (y - x @ extra) * seen / np.sqrt(seen.sum(0).clip(1))
        return cls(usual, usual + usual_offset, identity + extra, errors.T @ errors + floor)

    def _score(self, seeds: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood up to a constant, and its gradient; missing seeds are summed out."""
        seen = ~np.isnan(seeds.ravel())
        moves = centroids.reshape(len(centroids), -1) - self.usual_centroids
        errors = (seeds.ravel() - self.usual_seeds - moves @ self.gain)[:, seen]
        scaled = np.linalg.solve(self.covariance[seen][:, seen], errors.T).T
        gradient = (scaled @ self.gain[:, seen].T).reshape(centroids.shape)
        return -0.5 * (errors * scaled).sum(1), gradient

    def log_likelihood(self, seeds: np.ndarray, centroids: np.ndarray) -> np.ndarray:
        return self._score(seeds, centroids)[0]

    def tilt(self, seeds: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """What one more cell of a part adds to the log-likelihood, to first order."""
        centroids, sizes = part_centroids(visible)
        slopes = (self._score(seeds, centroids)[1] / (sizes + 1)).astype(np.float32)
        rows, columns = _offsets(centroids, visible.shape[2:])
        return slopes[..., :1, None] * rows + slopes[..., 1:, None] * columns
