"""What was seen of an image, read only where the object may be."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry import windows
from ..geometry.resample import Pyramid, block_matrix, block_means
from ..geometry.windows import Window
from ..kernels.logistic import sigmoid

SURROUNDINGS = 0.5  # of the object's size: the background that is kept on each side of it


@dataclass(frozen=True)
class Observation:
    """Positive where the object was seen, negative for background, and 0 where nothing is known."""

    values: np.ndarray
    spacing: tuple[float, ...] | None
    are_log_ratios: bool = False
    parts: np.ndarray | None = None
    """``(parts, *shape)``: each part's share of the object, where that was seen too."""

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

    def votes(self, window: Window) -> np.ndarray:
        """From -1 (surely background) to 1 (surely object)."""
        values = self.values[window]
        return 2 * sigmoid(values) - 1 if self.are_log_ratios else values

    def around(
        self, window: Window, surroundings: float = SURROUNDINGS, factor: int = 1, faint: float = 0
    ) -> Pyramid:
        """The votes in and around a window, as counts averaged over blocks of `factor` pixels.

        Beyond the image the shape is unknown, but for a `faint` count of background. Only a border
        that is background all along is taken to have more behind it, since no shape crosses it;
        otherwise a fit could hide there whatever it fails to explain.
        """
        pixel = np.ones(len(window)) * (self.spacing or 1.0)
        margin = surroundings * np.max(windows.shape_of(window) * pixel) / pixel + 2
        wanted = windows.grown(windows.clipped(window, self.shape), np.minimum(margin, self.shape))
        window = windows.clipped(wanted, self.shape)
        votes = self.votes(window)
        parts = () if self.parts is None else self.parts[:, *window] * votes
        counts = np.stack([-votes, votes, *parts])
        np.maximum(counts, 0, out=counts)
        if factor > 1 or faint:
            counts = block_means(counts, (factor,) * votes.ndim)
        fills, widths = [], []
        for axis, (have, want) in enumerate(zip(window, wanted, strict=True)):
            fills.append([1 if (votes.take(end, axis) < 0).all() else faint for end in (0, -1)])
            beyond = (have.start - want.start, want.stop - have.stop)
            widths.append(
                [n // factor * (fill > 0) for n, fill in zip(beyond, fills[-1], strict=True)]
            )
        background = np.pad(counts[0], widths, constant_values=fills)
        counts = np.stack([background, *(np.pad(row, widths) for row in counts[1:])])
        start = windows.start_of(window) - factor * np.array(widths)[:, 0]
        return Pyramid(counts, block_matrix(windows.between(start, start), factor))
