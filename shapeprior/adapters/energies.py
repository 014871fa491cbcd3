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
RIM = 0.15
UNSHARP = 0.5
UNSHARP_WIDTH = 0.06
GLOBAL = 0.3
POLARITY = 0.7
REGION_TENSION = 0.4
EDGE_BLUR = 1.5  # blocks
EDGE_TENSION = 0.9
EDGE_SCALE = 1.0  # times the mean gradient: where the tension halves


def _log_ratio(features: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Of two Student's t densities, up to a factor: a colour unlike both means speaks for neither."""
    to_inside, to_outside = np.square(features - means).sum(1)
    scale = F(TAILS * (np.minimum(to_inside, to_outside).mean() + NOISE_FLOOR**2))
    return np.log((scale + to_outside) / (scale + to_inside))


class RegionEnergy:
    """Chan and Vese's two regions, each with an overall mean and one that varies with place."""

    def __init__(self, features: np.ndarray, view: View) -> None:
        self._features, self._view = features, view
        self._places = View(view.shape, windows.whole(view.shape), view.block, PLACES[len(view.shape)])
        light = np.array([blur(one, UNSHARP_WIDTH * max(one.shape)) for one in self._at_places(features)])
        self._detail = features - F(UNSHARP) * self._places.resampled(light, view)
        self._maps = np.concatenate([np.ones((1, *view.shape), F), self._detail, features])
        self._totals = self._at_places(self._maps)
        self.tension = np.full(view.shape, REGION_TENSION, F)

    def _at_places(self, maps: np.ndarray) -> np.ndarray:
        return self._view.resampled(maps, self._places)

    def votes(self, inside: np.ndarray, trust: np.ndarray | None = None, locality: float = 1) -> np.ndarray:
        """From -1 to 1: how much better the inside, where trusted, explains a block than the outside."""
        sums = self._at_places(self._maps * inside)
        shown = sums if trust is None else self._at_places(self._maps * (inside * trust))
        sums, channels = np.stack([shown, self._totals - sums]), len(self._features)
        sigma = locality * LOCALITY * size_of(inside) * sums.shape[-1] / inside.shape[-1]
        near = np.array([[blur(one, sigma) for one in side] for side in sums]).reshape(2, len(shown), -1)
        astride = near[0, 0] * near[1, 0]
        astride /= astride.sum() + F(1e-12)
        near += F(OVERALL) * near.mean(2, keepdims=True)
        means = near[:, 1:] / (near[:, :1] + F(1e-12))
        usual = means @ astride
        local = _with_polarity(means[:, :channels], usual[0, :channels] - usual[1, :channels])
        local = self._places.resampled(local.reshape(2, -1, *self._places.shape), self._view)
        overall = usual[:, channels:]
        overall = overall.reshape(2, -1, *[1] * inside.ndim)
        return np.tanh(F(BOLDNESS) * _log_ratio(self._detail, local) + F(GLOBAL) * _log_ratio(self._features, overall))

    def speed(self, votes: np.ndarray) -> np.ndarray:
        return votes


def _with_polarity(means: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Where a contour has strayed, the two local means may swap: keep the usual contrast there."""
    share = usual @ (means[0] - means[1]) / (usual @ usual + F(1e-12))
    lacking = np.outer(usual / 2, (F(POLARITY) - share).clip(0))
    means = means + np.stack([lacking, -lacking])
    return means - F(RIM) * (means[0] - means[1])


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
