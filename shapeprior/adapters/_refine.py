"""Repairing a segmenter's output, and saying what was changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import windows
from ..geometry.windows import Window
from ..inputs import Spacing, as_image, require_shape
from ..kernels.logistic import sigmoid
from ..protocol import Fit, ShapePrior
from .look import Look
from .mending import Mend, answered, mended, part_scores
from .prediction import Prediction, unpacked
from .shape_term import ShapeTerm
from .snapping import snapped
from .view import View, slabs, widened

F = np.float32
Outcome = Literal["ok", "empty", "poor_fit", "too_much_change"]
Votes = Callable[[Window, np.ndarray], np.ndarray]
"""The result's votes in a slab, from the input's."""

SURROUNDINGS = 0.3  # of the map's extent, on each side: where missing parts may lie
LEAST_PART = 0.03  # of its predicted size: a part of which less was seen is absent
SURE = 127  # a vote of 1, in a byte
SNAP_BLOCKS = 1 << 21  # a larger window is shrunk to this for snapping


@dataclass(frozen=True, eq=False)
class _Patch:
    """A result, kept only in the window that holds the object."""

    window: Window
    votes: np.ndarray
    """In bytes: positive on the object, up to `SURE`."""
    parts: np.ndarray | None = None
    """The labels, if the prior has any."""


@dataclass(frozen=True, eq=False)
class Refinement:
    """A repaired map. Its arrays have the input's size, and are made on first use."""

    status: Outcome
    """With "empty", the map holds no object and `mask` is empty. With "poor_fit" (it is unlike the
    prior's object) and "too_much_change" (`change` is beyond `max_change`), `mask` is the input."""
    change: float
    """The pixels that the repair adds and removes, as a share of the input's object."""
    fit: Fit = field(repr=False)
    """The shape that the prior expects, and its pose."""
    others: tuple[Fit, ...] = field(repr=False)
    """A fit for each dropped component that is itself like the prior's object."""
    absent: tuple[int, ...]
    """The labels of the parts for which the input has no evidence. They are not invented."""
    _patch: _Patch = field(repr=False)
    _input_bits: np.ndarray = field(repr=False)

    def _whole(self, values: np.ndarray) -> np.ndarray:
        image = np.zeros(self.fit.shape, values.dtype)  # pages beyond the window are never touched
        image[self._patch.window] = values
        return image

    def _input(self) -> np.ndarray:
        return unpacked(self._input_bits, self.fit.shape)

    @cached_property
    def mask(self) -> np.ndarray:
        """The whole shape."""
        mask = np.zeros(self.fit.shape, bool)
        np.greater(self._patch.votes, 0, out=mask[self._patch.window])
        return mask

    @cached_property
    def labels(self) -> np.ndarray:
        """`mask` divided into the prior's parts; without parts, 1 on the object."""
        parts = self._patch.parts
        return self.mask.astype(np.uint8) if parts is None else self._whole(parts)

    @cached_property
    def probability(self) -> np.ndarray:
        """Of each pixel belonging to the whole shape."""
        return self._whole(self._patch.votes / F(2 * SURE) + F(0.5))

    @cached_property
    def visible(self) -> np.ndarray:
        """The part of `mask` that the input had."""
        return self.mask & self._input()

    @cached_property
    def added(self) -> np.ndarray:
        """In `mask`, but not in the input."""
        return self.mask > self._input()

    @cached_property
    def removed(self) -> np.ndarray:
        """In the input, but not in `mask`."""
        return self.mask < self._input()


def refine(
    probability: ArrayLike,
    prior: ShapePrior,
    image: ArrayLike | None = None,
    *,
    weight: float = 1.0,
    max_change: float | None = None,
    spacing: Spacing = None,
) -> Refinement:
    """Restore what a segmenter missed, drop its clutter, and keep the detail that was right.

    Parameters
    ----------
    probability
        A mask or probabilities of one object. For a prior with parts also a label map, or class
        probabilities ``(classes, ...)`` with the background first.
    prior
        Anything that follows `shapeprior.ShapePrior`. What `Prior.calibrate` learned is used.
    image
        Grey or RGB, of the map's size. If given, the outline snaps to its nearby edges.
    weight
        The prior's strength; 0 changes nothing.
    max_change
        If the repair would change more than this share of the object, return the input, flagged.
    spacing
        The pixel size along each axis.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(11)
    >>> seen = sp.datasets.scene(masks[10], occlusion=0.15).visible
    >>> prior = sp.train(masks[:10])
    >>> bool(refine(seen, prior).added.any())
    True
    >>> refine(seen, prior, max_change=0.02).status
    'too_much_change'
    """
    weight = ShapeTerm(prior, weight=weight).weight
    if max_change is not None and not max_change >= 0:
        raise ValueError(f"max_change must be a share of the object, 0 or more, not {max_change!r}")
    shift, *faults = getattr(prior, "trust", ()) or (0.0,)
    read = partial(Prediction, probability, prior.ndim, getattr(prior, "labels", ()))
    seen = read(shift * min(weight, 1))
    pixels = None if image is None else as_image(image, prior.ndim)
    if pixels is not None:
        require_shape(pixels[..., 0], "image", seen.shape)

    nowhere = windows.whole((0,) * prior.ndim)
    overview = Look(seen, prior, widened(seen.extent or nowhere, SURROUNDINGS), spacing)
    look = overview.closer()
    mend = mended(look, weight, tuple(faults))
    fit, absent = mend.fit, _absent(seen, mend.fit)

    def unchanged() -> _Patch:
        view = overview.view
        return _decided(
            read(0.0) if shift else seen, view, view.window, fit, lambda _, own: own, ()
        )

    if not weight or fit.status == "poor_fit":
        return Refinement(fit.status, 0.0, fit, (), absent, unchanged(), seen.bits)
    if fit.status == "empty":
        nothing = _Patch(nowhere, np.zeros(windows.shape_of(nowhere), np.int8))
        return Refinement("empty", float(seen.area > 0), fit, (), absent, nothing, seen.bits)
    if pixels is None:
        window, votes = mend.window, _mended_votes(look.view, mend)
    else:
        window, votes = look.view.window, _snapped_votes(seen, look.view, mend, pixels, spacing)
    patch = _decided(seen, look.view, window, fit, votes, absent)
    change, others = seen.change_to(window, patch.votes), overview.others(fit)
    if max_change is not None and change > max_change:
        return Refinement("too_much_change", change, fit, others, absent, unchanged(), seen.bits)
    return Refinement("ok", change, fit, others, absent, patch, seen.bits)


def _absent(seen: Prediction, fit: Fit) -> tuple[int, ...]:
    """The parts of which next to nothing was seen, against what the fit expects."""
    if fit.parts is None or not len(seen.areas):
        return ()
    cells = (sigmoid(fit.grid_log_odds) * np.exp(fit.parts.grid_log_shares)).reshape(
        len(seen.areas), -1
    )
    expected = cells.sum(1) * abs(np.linalg.det(fit.grid_matrix))
    return tuple(np.array(fit.parts.values)[seen.areas <= LEAST_PART * expected].tolist())


def _mended_votes(view: View, mend: Mend) -> Votes:
    return lambda slab, own: answered(view.enlarged(mend.answers, slab), own)


def _snapped_votes(
    seen: Prediction, view: View, mend: Mend, pixels: np.ndarray, spacing: Spacing
) -> Votes:
    fine = View(seen.shape, view.window, spacing, SNAP_BLOCKS)
    answers, trust = (view.resampled(maps, fine) for maps in (mend.answers, mend.trust))
    votes = answered(answers, 2 * fine.reduced(seen.read)[0] - 1)
    mask = snapped(votes > 0, trust, fine.features(pixels), fine)
    votes = np.where(mask, np.maximum(votes, F(0.5)), np.minimum(votes, F(-0.5)))
    return lambda slab, _: fine.enlarged(votes, slab)


def _decided(
    seen: Prediction, view: View, window: Window, fit: Fit, votes: Votes, absent: tuple[int, ...]
) -> _Patch:
    """The result at full resolution, a slab at a time."""
    values = np.array(fit.parts.values if fit.parts else (0,))
    values = np.where(np.isin(values, absent), 0, values).astype(np.min_scalar_type(values.max()))
    shape, shares = windows.shape_of(window), view.part_shares(fit)
    parts = np.empty(shape, values.dtype) if fit.parts else None
    patch = _Patch(window, np.empty(shape, np.int8), parts)
    for slab in slabs(window):
        classes, here = seen.read(slab), windows.relative(slab, window)
        result = votes(slab, 2 * classes[0] - 1).clip(-1, 1)
        if patch.parts is not None:
            labels = values[part_scores(classes[1:], view.enlarged(shares, slab)).argmax(0)]
            result[labels == 0] = -1
            patch.parts[here] = labels * (result > 0)
        patch.votes[here] = np.ceil(SURE * result)
    return patch
