"""The colours of the object and of its surroundings, as they vary with place and time."""

import numpy as np

from ...kernels.tracking import count_by_place, read_by_place
from .silhouettes import CELLS, Place
from .view import COLOUR_BINS, F, View, squared_distance

COLOURS = int(np.prod(COLOUR_BINS))
PLACES = 6  # along each axis
REACH = 2.2  # from the centre to the outermost place, in the object's radii
PLACE_BLUR = 0.6
COLOUR_BLUR = 0.55  # bins
OVERALL = 0.1  # a colour seen at one place counts this much at all others
UNSEEN = 1e-4  # the density of a colour that was never seen
OBJECT_RATE, BACKGROUND_RATE = 0.04, 0.25  # of forgetting, in a frame
PORTRAIT_RATE = 0.1
LIKE = 25.0  # a difference of colour that halves a cell's likeness
FIRST_LIKENESS = 0.7  # what is usual, until the object has shown otherwise


def _blurring(size: int, sigma: float) -> np.ndarray:
    steps = np.arange(size)
    bell = np.exp(-0.5 * ((steps[:, None] - steps) / sigma) ** 2)
    return (bell * (bell > 1e-3) / bell[size // 2].sum()).astype(F)


_LIGHTNESS = _blurring(COLOUR_BINS[0], COLOUR_BLUR)
_CHROMA = _blurring(COLOUR_BINS[1], COLOUR_BLUR)
_PLACES = np.kron(*[_blurring(PLACES, PLACE_BLUR)] * 2)


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Histograms ``(..., COLOURS)`` in which each colour lends to those like it."""
    cubes = _CHROMA @ (counts.reshape(-1, COLOUR_BINS[2]) @ _CHROMA).reshape(-1, *COLOUR_BINS[1:])
    return (_LIGHTNESS @ cubes.reshape(-1, COLOUR_BINS[0], COLOURS // COLOUR_BINS[0])).reshape(
        counts.shape
    )


class Portrait:
    """The object's mean colour at each cell of its silhouette: what tells it from a look-alike."""

    def __init__(self) -> None:
        self._sums = np.zeros((4, CELLS, CELLS), F)  # of the three features, and of their weights
        self._usual: float | None = None

    def _likeness(self, cells: np.ndarray) -> float:
        sums = self._sums
        weights = sums[3] * cells[3]
        error = squared_distance(cells[:3], sums[:3] / (sums[3] + F(1e-6)))
        return float(np.vdot(weights, 1 / (1 + error / F(LIKE**2))) / (sums[3].sum() + 1e-6))

    @staticmethod
    def _cells(view: View, place: Place, visible: np.ndarray) -> np.ndarray:
        return np.array([place.to_cells(plane, view) for plane in (*view.features, visible)])

    def learn(self, view: View, place: Place, visible: np.ndarray) -> None:
        cells = self._cells(view, place, visible)
        if self._sums.any():
            likeness = self._likeness(cells)
            self._usual = (self._usual or likeness) * 0.8 + likeness * 0.2
        cells[:3] *= cells[3]
        self._sums += F(PORTRAIT_RATE) * (cells - self._sums) + F(1e-12)

    def likeness(self, view: View, place: Place, visible: np.ndarray) -> float:
        """How well a candidate matches; 1 is as well as the object usually did."""
        return self._likeness(self._cells(view, place, visible)) / (self._usual or FIRST_LIKENESS)


class Appearance:
    """Running histograms of object and background, at places that move with the object.

    Unlike a photo's palette, the bins are fixed: an occluder's colour may never have been seen.
    """

    def __init__(self) -> None:
        self._counts = np.zeros((2, PLACES, PLACES, COLOURS), F)
        self._ratios = np.zeros((PLACES, PLACES, COLOURS), F)
        self._frames = 0
        self.overall = np.zeros(COLOURS, F)
        """Each colour's log-likelihood ratio, wherever it is seen."""

    @staticmethod
    def _lattice(view: View, place: Place) -> list[np.ndarray]:
        sides = 2 * REACH * place.radius * np.array([1, place.facing])
        axes = zip(view.places, place.center, sides, strict=True)
        shares = (0.5 + (at - middle) / side for at, middle, side in axes)
        return [(share.clip(0, 0.9999) * (PLACES - 1)).astype(F) for share in shares]

    def learn(
        self, view: View, place: Place, inside: np.ndarray, outside: np.ndarray, trust: float
    ) -> None:
        """Count the blocks of both masks. The object's count as `trust` frames would."""
        down, across = self._lattice(view, place)
        rates = (OBJECT_RATE * trust, BACKGROUND_RATE)
        for counts, mask, rate in zip(self._counts, (inside, outside), rates, strict=True):
            if rate and mask.any():
                rate = rate if counts.any() else 1.0
                counts *= F(1 - rate)
                counts[counts < 1e-12] = 0  # subnormal numbers are slow
                count_by_place(view.colours, mask * F(rate / mask.sum()), down, across, counts)
        self._frames += 1
        if trust > 1 or self._frames % 2:  # colours change slowly, and the tables are large
            self._tabulate()

    def _tabulate(self) -> None:
        counts = smoothed(self._counts.reshape(2, PLACES**2, COLOURS))
        overall = counts.sum(1, keepdims=True)
        local = _PLACES @ counts + F(OVERALL / PLACES**2) * overall
        local /= local.sum(2, keepdims=True) + F(1e-12)
        local += F(UNSEEN)
        self._ratios = np.log(local[0] / local[1]).reshape(self._ratios.shape)
        self.overall = np.log((overall[0, 0] + F(UNSEEN)) / (overall[1, 0] + F(UNSEEN)))

    def evidence(self, view: View, place: Place) -> np.ndarray:
        """Log-likelihood ratios of object against background."""
        return read_by_place(self._ratios, view.colours, *self._lattice(view, place))
