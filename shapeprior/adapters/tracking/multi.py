"""Several objects in one video, which hide each other and keep their ids."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import windows
from ...geometry.overlap import overlap
from ...inputs import Box, Spacing, as_image, as_weight
from ...protocol import ShapePrior, traits_of
from ..shape_term import ShapeTerm
from . import settings
from .contact import Layer, Layers, excluding, others_than, shared_out
from .inputs import Hint, Instances, Others, as_masks, union_of
from .picture import F
from .sighting import Sighting
from .step import Status, Step
from .target import Target
from .track import Track


class MultiTracker:
    """Follows objects through a video under their ids, and keeps their whole shapes while hidden.

    Parameters
    ----------
    prior
        A 2-D prior that all objects share. Without one, each is completed from its own past.
    weight
        The strength of the prior. With 0, nothing is completed: `mask` is `visible`.
    patience
        The number of frames after which a fully hidden object counts as lost.
    spacing
        The pixel size along each axis.

    Examples
    --------
    >>> import shapeprior as sp
    >>> clip = sp.datasets.arena(20, count=2)
    >>> tracker = MultiTracker()
    >>> steps = tracker.start(clip.frames[0], clip.labels[0])
    >>> for frame in clip.frames[1:]:
    ...     steps = tracker.update(frame)
    >>> {number: step.status for number, step in steps.items()}
    {1: 'tracking', 2: 'tracking'}
    """

    def __init__(
        self,
        prior: ShapePrior | None = None,
        *,
        weight: float = 1.0,
        patience: int = 50,
        spacing: Spacing = None,
    ) -> None:
        self._term = None if prior is None else ShapeTerm(prior, spacing=spacing)
        if prior is not None and (prior.ndim != 2 or traits_of(prior).input_shape):
            raise ValueError('to track, train the prior on 2-D masks, and not with align="none"')
        if not patience >= 0:
            raise ValueError(f"patience must be a number of frames, 0 or more, not {patience!r}")
        self._weight, self._patience = as_weight(weight), patience
        self._targets: dict[int, Target] = {}
        self._layout: tuple[tuple[int, ...], np.dtype] | None = None

    def start(self, frame: ArrayLike, instances: Instances) -> dict[int, Step]:
        """Begin a video, and forget any earlier one.

        Parameters
        ----------
        frame
            Grey or colour, of any dtype. Later frames must be like it.
        instances
            An integer map in which 0 is background, or a dictionary of masks, which may overlap.

        Returns
        -------
        dict
            A `Step` for each id.
        """
        pixels = as_image(frame, 2)
        masks = as_masks(instances, pixels.shape[:2])
        self._targets, self._layout = {}, (pixels.shape, pixels.dtype)
        return self._believe(pixels, masks)

    def correct(self, frame: ArrayLike, instances: Instances) -> dict[int, Step]:
        """Overrule the tracker on the latest frame, for these ids alone. New ids enter.

        It takes what `start` takes, and returns a `Step` for each of those ids.
        """
        pixels = self._checked(frame)
        return self._believe(pixels, as_masks(instances, pixels.shape[:2]))

    def remove(self, number: int) -> None:
        """Stop following the object with this id. A lost object is searched for until then."""
        if self._targets.pop(number, None) is None:
            raise ValueError(f"no object has the id {number!r}; there are {list(self._targets)}")

    def update(
        self,
        frame: ArrayLike,
        *,
        masks: Instances | None = None,
        hints: Mapping[int, ArrayLike | Box] | None = None,
        exclude: Others | None = None,
    ) -> dict[int, Step]:
        """Find the objects in the next frame.

        Parameters
        ----------
        frame
            Of the first frame's size and type.
        masks
            Another tracker's result for this frame, in a form that `start` takes. Each mask is
            kept as the visible part and completed; one that contradicts the track is "doubtful".
            New ids enter, and lost ones that have had no mask for `patience` frames are removed.
        hints
            By id, a detector's box or a rough mask. A hint that disagrees with the track is
            followed only if the object is recognised there.
        exclude
            What belongs to objects that are not tracked here: a mask, or a list of masks or steps.
            Those pixels count as hidden.

        Returns
        -------
        dict
            A `Step` for each id, lost ones too. No pixel is visible in two of them.
        """
        pixels = self._checked(frame)
        shape = pixels.shape[:2]
        given = {} if masks is None else as_masks(masks, shape, "masks")
        clues = {n: Hint(hint, shape) for n, hint in (hints or {}).items() if n in self._targets}
        clues |= {n: Hint(visible, shape) for n, (_, visible) in given.items()}
        foreign = {} if exclude is None else {None: Layer.of_mask(union_of(exclude, shape))}
        if _is_blank(pixels):
            return {n: target.lost() for n, target in sorted(self._targets.items())}
        steps = self._follow(pixels, clues, foreign, {n: seen for n, (_, seen) in given.items()})
        if masks is not None:
            for number, target in list(self._targets.items()):
                if target.is_lost and target.unseen > self._patience and number not in given:
                    self.remove(number)
            fresh = {n: pair for n, pair in given.items() if self._needs_start(n)}
            steps = self._believe(pixels, fresh) | steps
        return dict(sorted(steps.items()))

    def _needs_start(self, number: int) -> bool:
        target = self._targets.get(number)
        return not target or target.doubted > (0 if target.unseen else settings.REFIT**2)

    def _follow(
        self,
        frame: np.ndarray,
        hints: dict[int, Hint],
        foreign: Layers,
        given: dict[int, np.ndarray],
    ) -> dict[int, Step]:
        active = {n: target.track for n, target in self._targets.items() if not target.is_lost}
        layers = foreign | {n: _layer(track.last) for n, track in active.items()}
        guesses = {n: track.follow(frame, others_than(n, layers)) for n, track in active.items()}
        layers |= {
            n: Layer(guess.picture.view.window, guess.expected) for n, guess in guesses.items()
        }
        found = {
            n: active[n].look(
                guess, others_than(n, layers), hints[n].near(guess.pose) if n in hints else None
            )
            for n, guess in guesses.items()
        }
        for excluded in foreign.values():
            found = {n: excluding(sighting, excluded) for n, sighting in found.items()}
        found = shared_out(found, active)

        layers = foreign | {n: _layer(sighting) for n, sighting in found.items()}
        steps, claimed = {}, np.zeros(frame.shape[:2], bool)
        for number, target in self._targets.items():
            others, hint = others_than(number, layers), hints.get(number)
            jump = target.elsewhere(frame, found.get(number), others, hint.center if hint else None)
            sighting = jump or found.get(number)
            if jump:
                layers[number] = _layer(jump)
            agreement = 1.0
            if (mask := given.get(number)) is not None:
                sighting, agreement = _adopted(sighting, mask)
            target.doubted = target.doubted + 1 if agreement < 0.5 else 0
            target.advance(sighting, others, bool(jump), self._patience)
            steps[number] = self._step(target, bool(jump), mask, agreement, claimed)
        return steps

    def _step(
        self,
        target: Target,
        jumped: bool,
        given: np.ndarray | None,
        agreement: float,
        claimed: np.ndarray,
    ) -> Step:
        last = target.track.last
        window = last.picture.view.window
        if given is not None and target.doubted:
            box = windows.bounds(given) or ()
            confidence = agreement * settings.FOUND
            return target.step(box, given[box], given[box].astype(F), confidence, "doubtful")
        if target.is_lost:
            return target.lost()
        visible, probability = target.maps(self._weight, jumped)
        if given is None:
            visible &= ~claimed[window]
            probability *= visible | (self._weight > 0) | (probability <= 0.5)
        else:
            hidden = windows.pasted(probability * ~visible, window, given.shape, 0)
            window = windows.union(window, windows.bounds(given) or window)
            visible, probability = given[window], np.maximum(hidden[window], given[window])
        claimed[window] |= visible
        status: Status = "occluded" if target.unseen else "tracking"
        return target.step(window, visible, probability, last.confidence, status)

    def _believe(
        self, frame: np.ndarray, masks: dict[int, tuple[np.ndarray, np.ndarray]]
    ) -> dict[int, Step]:
        layers: Layers = {
            n: _layer(one.track.last) for n, one in self._targets.items() if not one.is_lost
        }
        layers |= {number: Layer.of_mask(mask) for number, (mask, _) in masks.items()}
        steps = {}
        for number, (mask, visible) in masks.items():
            track = Track(frame, mask, visible, others_than(number, layers))
            target = self._targets[number] = Target(track, mask, self._term)
            window = track.last.picture.view.window
            steps[number] = target.step(
                window, visible[window], mask[window].astype(F), 1.0, "tracking"
            )
        return steps

    def _checked(self, frame: ArrayLike) -> np.ndarray:
        if self._layout is None:
            raise ValueError("the tracker has not started; call start with the first frame")
        pixels, (shape, dtype) = as_image(frame, 2), self._layout
        if (pixels.shape, pixels.dtype) != self._layout:
            raise ValueError(
                f"frame has shape {pixels.shape} and type {pixels.dtype}, but the first had "
                f"{shape} and {dtype}; convert it, or call start for a new video"
            )
        return pixels


def _is_blank(frame: np.ndarray) -> bool:
    """Whether a frame is of one colour, as a dropped one is. It says nothing of the objects."""
    return all((part == frame[0, 0]).all() for part in (frame[::16, ::16], frame))


def _layer(sighting: Sighting) -> Layer:
    return Layer.of(sighting.whole, sighting.picture.view)


def _adopted(sighting: Sighting | None, mask: np.ndarray) -> tuple[Sighting | None, float]:
    """With another tracker's mask as its visible part, if they agree; and how well they do."""
    if sighting is None:
        return None, 0.0
    view = sighting.picture.view
    shown = view.reduced(mask.__getitem__)
    within = np.count_nonzero(mask[view.window]) / np.count_nonzero(mask)
    agreement = overlap(shown > 0.5, sighting.visible > 0.5) * within
    if agreement < 0.5:
        return sighting, agreement
    whole = np.maximum(shown, sighting.whole * sighting.covered)
    return replace(sighting, visible=shown, whole=whole), agreement
