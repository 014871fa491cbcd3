"""What an image tells a contour: by the regions on its two sides, or by its edges."""

from functools import reduce

import numpy as np

from ..geometry import windows
from ..geometry.resample import blur
from .faults import size_of
from .view import View

F = np.float32
PLACES = {2: 1 << 10, 3: 1 << 12}  # at which local statistics are taken
LOCALITY = 0.12  # of the object's size: how far around a place its statistics reach
OVERALL = 0.02  # the weight of a region's overall mean in each local one
TAILS = 4.0  # degrees of freedom: a colour unlike both regions speaks for neither
NOISE_FLOOR = 0.01  # of the image's range
BOLDNESS = 1.0
BIAS = 1.0
POLARITY = 0.7
REGION_TENSION = 0.4
EDGE_BLUR = 1.5  # blocks
EDGE_TENSION = 0.9
EDGE_SCALE = 1.0  # times the mean gradient: where the tension halves


class RegionEnergy:
    """Chan and Vese's two regions, each with a mean that varies from place to place."""

    def __init__(self, features: np.ndarray, view: View) -> None:
        self._features, self._view = features, view
        self._places = View(view.shape, windows.whole(view.shape), view.block, PLACES[len(view.shape)])
        self._with_ones = np.concatenate([np.ones((1, *view.shape), F), features])
        self._totals = self._at_places(self._with_ones)
        self.tension = np.full(view.shape, REGION_TENSION, F)

    def _at_places(self, maps: np.ndarray) -> np.ndarray:
        return self._view.resampled(maps, self._places)

    def _local_means(self, inside: np.ndarray, trust: np.ndarray | None, locality: float) -> np.ndarray:
        """``(2, channels, *shape)``: of the inside, as far as it is trusted, and of the outside."""
        sums = self._at_places(self._with_ones * inside)
        shown = sums if trust is None else self._at_places(self._with_ones * (inside * trust))
        sums = np.stack([shown, self._totals - sums])
        sigma = locality * LOCALITY * size_of(inside) * sums.shape[-1] / inside.shape[-1]
        local = np.array([[blur(one, sigma) for one in side] for side in sums]).reshape(2, len(shown), -1)
        astride = local[0, 0] * local[1, 0]
        local += F(OVERALL) * local.mean(2, keepdims=True)
        means = local[:, 1:] / (local[:, :1] + F(1e-12))
        # Where the contour has strayed, the two means may swap. Keep the usual contrast there.
        contrast = means[0] - means[1]
        usual = contrast @ astride / (astride.sum() + F(1e-12))
        lacking = np.outer(usual / 2, (F(POLARITY) - usual @ contrast / (usual @ usual + F(1e-12))).clip(0))
        means += [lacking, -lacking]
        return self._places.resampled(means.reshape(2, -1, *self._places.shape), self._view)

    def votes(self, inside: np.ndarray, trust: np.ndarray | None = None, locality: float = 1) -> np.ndarray:
        """From -1 to 1: how much better the inside explains each block than the outside."""
        to_inside, to_outside = np.square(self._features - self._local_means(inside, trust, locality)).sum(1)
        scale = F(TAILS * (np.minimum(to_inside, to_outside).mean() + NOISE_FLOOR**2))
        return np.tanh(F(BOLDNESS) * np.log((scale + F(BIAS) * to_outside) / (scale + to_inside)))

    def speed(self, votes: np.ndarray) -> np.ndarray:
        return votes


class EdgeEnergy:
    """The geodesic active contour of Caselles, Kimmel and Sapiro: length costs less on an edge."""

    def __init__(self, features: np.ndarray, view: View) -> None:
        widths = view.block / view.block.min()
        slopes = (
            np.gradient(blur(channel, EDGE_BLUR), width, axis=axis)
            for channel in features
            for axis, width in enumerate(widths.tolist())
            if channel.shape[axis] > 1
        )
        strength = np.sqrt(reduce(np.add, map(np.square, slopes), np.zeros(view.shape, F)))
        self._flatness = 1 / (1 + strength / F(EDGE_SCALE * strength.mean() + 1e-9))
        self.tension = F(EDGE_TENSION) * self._flatness

    def votes(self, inside: np.ndarray, trust: np.ndarray | None = None, locality: float = 1) -> np.ndarray:
        """The contour's own sides, which count for more where it has found an edge."""
        return (2 * inside.astype(F) - 1) * (1 - F(0.7) * self._flatness)

    def speed(self, votes: np.ndarray) -> np.ndarray:
        return np.zeros_like(votes)
