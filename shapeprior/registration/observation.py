"""What was seen of an image, read only where the object may be."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry import windows
from ..geometry.resample import Pyramid, block_matrix, block_means
from ..geometry.windows import Window
from ..kernels.logistic import sigmoid

SURROUNDINGS = 0.5  # of the object's size: the background that is kept on each side of it
DETAIL = {2: 1 << 15, 3: 1 << 16}  # blocks kept of a window: more than any grid has


@dataclass(frozen=True)
class Observation:
    """Positive where the object was seen, negative for background, and 0 where nothing is known."""

    values: np.ndarray
    spacing: tuple[float, ...] | None
    are_log_ratios: bool = False
    parts: np.ndarray | None = None
    """``(parts, *shape)``: each part's share of the object, where that was seen too."""
    boldness: float = 1.0
    """The surest vote for the object, before the votes were `stretched`."""

    @classmethod
    def of_mask(
        cls,
        mask: np.ndarray,
        parts: np.ndarray | None,
        known: np.ndarray | None,
        spacing: tuple[float, ...] | None,
    ) -> "Observation":
        """From a bool mask, which keeps to a byte a pixel, or from probabilities."""
        votes = (mask.astype(np.int8) if mask.dtype == bool else mask) * 2 - 1
        if known is not None:
            votes, parts = votes * known, None if parts is None else parts * known
        return cls(votes, spacing, parts=parts)

    @classmethod
    def of_classes(cls, classes: np.ndarray, spacing: tuple[float, ...] | None) -> "Observation":
        """From the probabilities of the background and of each part."""
        parts = classes[1:] / classes[1:].sum(0).clip(1e-9) if len(classes) > 2 else None
        return cls(1 - 2 * classes[0], spacing, parts=parts)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @cached_property
    def extent(self) -> Window | None:
        """The window around all that speaks for the object; None if nothing does."""
        return windows.bounds(self.values > 0)

    def hardened(self) -> "Observation":
        """With every vote made certain."""
        return replace(self, values=np.sign(self.values).astype(np.int8))

    def stretched(self) -> "Observation":
        """With each side's surest vote made certain: a timid segmenter is no less right."""
        if self.values.dtype.kind != "f" or self.extent is None:
            return self
        against, inside = -self.values.min(), self.values.max()
        values = self.values / np.where(self.values >= 0, inside, against)
        return replace(self, values=values, boldness=float(inside))

    def as_votes(self) -> "Observation":
        if not self.are_log_ratios:
            return self
        return Observation(self.votes(windows.whole(self.shape)), self.spacing)

    def shifted(self, log_odds: float) -> "Observation":
        """With that much added to the log-odds of every unsure vote."""
        if not log_odds or self.values.dtype.kind != "f":
            return self
        shift = np.float32(np.tanh(log_odds / 2))
        values = (self.values + shift) / (1 + self.values * shift)
        return replace(self, values=values * (self.values != 0))

    def inverted(self) -> "Observation":
        """With object and background swapped, as far as the object reaches."""
        assert self.extent is not None
        values = -np.abs(self.values)
        values[self.extent] = -self.values[self.extent]
        return Observation(values, self.spacing, boldness=self.boldness)

    def label_votes(self, window: Window) -> np.ndarray:
        """`votes`, and after them those for each part, if any was observed."""
        votes = self.votes(window).astype(np.float32)
        if self.parts is None:
            return votes[None]
        return np.stack([votes, *(2 * self.parts[:, *window] * votes.clip(0) - np.abs(votes))])

    def votes(self, window: Window) -> np.ndarray:
        """From -1 (surely background) to 1 (surely object)."""
        values = self.values[window]
        return 2 * sigmoid(values) - 1 if self.are_log_ratios else values

    def around(
        self, window: Window, surroundings: float = SURROUNDINGS, faint: float = 0
    ) -> Pyramid:
        """The votes in and around a window as counts, in blocks if the window is large.

        Beyond the image the shape is unknown, but for a `faint` count of background. Only a border
        that is background all along is taken to have more behind it, since no shape crosses it;
        otherwise a fit could hide there whatever it fails to explain.
        """
        pixel = np.ones(len(window)) * (self.spacing or 1.0)
        size = windows.shape_of(window) * pixel
        margin = np.minimum(surroundings * size.max() / pixel + 2, self.shape)
        window = windows.clipped(window, self.shape)
        block = (np.prod(windows.shape_of(window) * pixel) / DETAIL[len(size)]) ** (1 / len(size))
        factors = np.maximum(block // pixel, 1).astype(int)
        wanted = windows.grown(window, margin)
        window = windows.clipped(wanted, self.shape)
        inner = self._counts(window, tuple(factors.tolist()))
        fills = np.array(
            [
                [
                    1 if (side < 0).all() else faint
                    for side in np.moveaxis(self.values[window], axis, 0)[[0, -1]]
                ]
                for axis in range(len(size))
            ]
        )
        beyond = [(a.start - b.start, b.stop - a.stop) for a, b in zip(window, wanted, strict=True)]
        before, after = (beyond // factors[:, None] * (fills > 0)).T
        counts = np.zeros((len(inner), *(before + inner.shape[1:] + after)), np.float32)
        for axis, (first, last) in enumerate(fills):
            background = np.moveaxis(counts[0], axis, 0)
            background[: before[axis]], background[len(background) - after[axis] :] = first, last
        counts[:, *windows.between(before, before + inner.shape[1:])] = inner
        start = windows.start_of(window) - factors * before
        return Pyramid(counts, block_matrix(windows.between(start, start), tuple(factors)))

    def _counts(self, window: Window, factors: tuple[int, ...]) -> np.ndarray:
        values = self.values[window]
        votes = block_means(values, factors)
        if self.are_log_ratios:  # the evidence within a block adds up before it votes
            votes = 2 * sigmoid(votes) - 1
        known = np.abs(votes) if self.are_log_ratios else block_means(np.abs(values), factors)
        parts = () if self.parts is None else self.parts[:, *window] * values.clip(0)
        rows = [(known - votes) / 2, (known + votes) / 2]
        return np.stack(rows + [block_means(part, factors) for part in parts])
