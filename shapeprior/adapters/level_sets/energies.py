"""What an image tells a contour: by the regions on its two sides, or by its edges."""

import numpy as np

from ...geometry import windows
from ...geometry.resample import blur
from ..view import View

F = np.float32
PLACES = {2: 1 << 10, 3: 1 << 12}  # at which local means are taken
LOCALITY = 0.03  # of the object's size: how far around a place its means reach
FALLBACK = 0.003  # the weight of a region's overall mean in each local one
FLATTENING = 0.82  # the share of the lighting that is taken out before the local comparison
RIM = 0.07  # of the contrast: objects fade towards their rim, so both means shift outwards
NOISE_FLOOR = 0.01  # of the image's range
UNLIKE = 2.5  # times the median distance from the object's colour
REGION_TENSION = 0.3
EDGE_TENSION = 0.9  # the most that keeps explicit steps of half a pixel stable
EDGE_SCALE = 0.4  # of a typical edge's slope: there the tension is halved
FLAT_WEIGHT = 0.3  # of the votes of a contour that has found no edge


class RegionEnergy:
    """Chan and Vese's two regions, with means that vary from place to place."""

    shape_weight = 1.3

    def __init__(self, features: np.ndarray, view: View) -> None:
        whole, budget = windows.whole(view.shape), PLACES[len(view.shape)]
        self._view, self._places = view, View(view.shape, whole, view.block, budget)
        lighting = self._places.resampled(self._at_places(features), view)
        self._maps = np.concatenate([np.ones((1, *view.shape), F), features - F(FLATTENING) * lighting])
        self._totals = self._at_places(self._maps)
        self.tension = np.full(view.shape, REGION_TENSION, F)

    def _at_places(self, maps: np.ndarray) -> np.ndarray:
        return self._view.resampled(maps, self._places)

    def votes(self, inside: np.ndarray, trust: np.ndarray, reach: float = 1.0) -> np.ndarray:
        """From -1 to 1: how much better the trusted inside explains a block than the outside.

        `reach` widens the means, for a contour that is still far from the outline.
        """
        shown, covered = (self._at_places(self._maps * part) for part in (inside * trust, inside))
        sigma = reach * LOCALITY * (covered[0].sum() + 1) ** (1 / inside.ndim)
        sums = np.array([blur(one, sigma) for one in (*shown, *(self._totals - covered))])
        sums = sums.reshape(2, len(shown), -1)  # side, map, place
        sums += F(FALLBACK) * sums.mean(2, keepdims=True)
        means = sums[:, 1:] / (sums[:, :1].clip(0) + F(1e-9))
        means -= F(RIM) * (means[0] - means[1])
        means = self._places.resampled(means.reshape(2, -1, *self._places.shape), self._view)
        return np.tanh(2 * _log_ratio(self._maps[1:], means))

    def speed(self, votes: np.ndarray) -> np.ndarray:
        return votes


def _log_ratio(features: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Of two Cauchy densities: a colour that is unlike both means speaks for neither."""
    to_inside, to_outside = np.square(features - means).sum(1)
    scale = np.minimum(to_inside, to_outside).mean() + F(NOISE_FLOOR**2)
    return np.log((scale + to_outside) / (scale + to_inside))


def likeness(features: np.ndarray, inside: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """1 where a block has about the colour of the object's trusted part, and -1 elsewhere."""
    shown = inside & (trust > 0.5)
    if not shown.any():
        return np.ones(inside.shape, F)
    colour = np.median(features[:, shown], 1).reshape(-1, *[1] * inside.ndim)
    distance = blur(np.sqrt(np.square(features - colour).sum(0)), 0.8)
    return np.where(distance < UNLIKE * np.median(distance[shown]) + NOISE_FLOOR, F(1), F(-1))


class EdgeEnergy:
    """The geodesic active contour of Caselles, Kimmel and Sapiro: length costs less on an edge."""

    shape_weight = 0.3

    def __init__(self, features: np.ndarray, view: View) -> None:
        squares = np.zeros(view.shape, F)
        for channel in features:
            smooth = blur(channel, 1)
            for axis in np.flatnonzero(np.array(view.shape) > 1):
                squares += np.square(np.gradient(smooth, axis=axis) / F(view.block[axis]))
        strength = np.sqrt(squares)
        self._flatness = 1 / (
            1 + strength / (F(EDGE_SCALE) * squares.sum() / (strength.sum() + F(1e-20)) + F(1e-20))
        )
        self.tension = F(EDGE_TENSION) * self._flatness

    def votes(self, inside: np.ndarray, trust: np.ndarray, reach: float = 1.0) -> np.ndarray:
        """The contour's own sides, which count for more where it has found an edge."""
        return np.where(inside, F(1), F(-1)) * (1 - F(1 - FLAT_WEIGHT) * self._flatness)

    def speed(self, votes: np.ndarray) -> np.ndarray:
        return np.zeros_like(votes)
