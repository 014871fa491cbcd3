"""The tracker that users hold: input checks, status, and the choice of where to look."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...geometry import windows
from ...inputs import Box, Spacing, as_image, as_mask
from ...protocol import MAX_LOG_ODDS, ShapePrior, traits_of
from ..graph_cuts.segment import graph_cut
from ..shape_term import ShapeTerm
from .clues import Clues, Others
from .posing import Poser, holding
from .search import Finder
from .sighting import BARELY_SEEN, Sighting
from .step import Status, Step
from .track import Track
from .view import F

IN_THE_OPEN = 0.25  # mean cover below which an unseen object cannot be hidden, and so is gone
BLANK = 4.0  # of 255: the range of brightness in a frame that shows nothing


class Tracker:
    """Follows one object through a video, and keeps its whole shape while it is hidden.

    Parameters
    ----------
    prior
        A 2-D prior. One from the first mask alone will do. Trackers in threads may share it.
    weight
        The strength of shape knowledge. With 0, nothing is completed: `mask` is `visible`.
    patience
        The number of frames after which a fully hidden object counts as lost.
    spacing
        The pixel size along each axis.

    Examples
    --------
    >>> import shapeprior as sp
    >>> clip = sp.datasets.walk(60, behind="wall")
    >>> tracker = Tracker(sp.train(clip.masks[:1]))
    >>> tracker.start(clip.frames[0], mask=clip.masks[0]).status
    'tracking'
    >>> steps = [tracker.update(frame) for frame in clip.frames[1:]]
    >>> steps[32].status, steps[-1].status
    ('occluded', 'tracking')
    """

    def __init__(
        self, prior: ShapePrior, *, weight: float = 1.0, patience: int = 50, spacing: Spacing = None
    ) -> None:
        self._term = ShapeTerm(prior, weight=weight, spacing=spacing)
        if prior.ndim != 2 or traits_of(prior).input_shape:
            raise ValueError('to track, train the prior on 2-D masks, and not with align="none"')
        if not patience >= 0:
            raise ValueError(f"patience must be a number of frames, 0 or more, not {patience!r}")
        self._patience, self._spacing = patience, spacing
        self._track: Track | None = None
        self._layout: tuple[tuple[int, ...], np.dtype] | None = None
        self._unseen, self._lost = 0, False

    def start(
        self, frame: ArrayLike, mask: ArrayLike | None = None, box: Box | None = None
    ) -> Step:
        """Begin a video, from the object's `mask` or a loose `box` around it.

        `frame` is grey or colour, of any dtype. Later frames must be like it.
        """
        pixels = as_image(frame, 2)
        step = self._believe(Track(pixels, Poser(self._term)), pixels, mask, box)
        self._layout = pixels.shape, pixels.dtype
        return step

    def correct(
        self, frame: ArrayLike, mask: ArrayLike | None = None, box: Box | None = None
    ) -> Step:
        """Overrule the tracker on the latest frame. It keeps its colours and its velocity."""
        return self._believe(*self._resume(frame), mask, box)

    def update(
        self,
        frame: ArrayLike,
        *,
        hint: ArrayLike | Box | None = None,
        exclude: Others | None = None,
    ) -> Step:
        """Find the object in the next frame.

        Parameters
        ----------
        frame
            Of the first frame's size and type.
        hint
            Another tracker's or a detector's box, or its rough mask. A hint that disagrees with
            the track is followed only if the object is recognised there.
        exclude
            What belongs to other objects: a mask, or a list of masks or of other trackers' latest
            steps. Those pixels count as hidden.
        """
        track, pixels = self._resume(frame)
        clues = Clues.of(hint, exclude, pixels.shape[:2])
        if _is_blank(pixels, track):
            return self._step(track, "lost")
        hinted, sighting = clues.place(track.last.place), None
        if not self._lost:
            agrees = hinted is not None and hinted.is_near(track.last.place, 1.0)
            sighting = track.look(pixels, clues if agrees else clues.without_hint())
        if found := self._finder.find(pixels, clues, sighting, self._unseen):
            return self._advance(track, found, jumped=True)
        return self._advance(track, sighting) if sighting else self._step(track, "lost")

    def _advance(self, track: Track, sighting: Sighting, jumped: bool = False) -> Step:
        self._unseen = 0 if sighting.seen > BARELY_SEEN else self._unseen + 1
        shape, inside = sighting.shape > 0.5, sighting.view.inside
        self._lost = self._unseen > 0 and (
            self._unseen > self._patience
            or (shape & inside).sum() <= BARELY_SEEN * shape.sum()
            or sighting.cover[shape].mean() < IN_THE_OPEN
        )
        if self._lost:
            return self._step(track, "lost")
        track.accept(sighting, jumped)
        return self._step(track, "occluded" if self._unseen else "tracking")

    def _resume(self, frame: ArrayLike) -> tuple[Track, np.ndarray]:
        if self._track is None or self._layout is None:
            raise ValueError("the tracker has not started; call start(frame, mask=...) first")
        pixels, (shape, dtype) = as_image(frame, 2), self._layout
        if (pixels.shape, pixels.dtype) != self._layout:
            raise ValueError(
                f"frame has shape {pixels.shape} and type {pixels.dtype}, but the first had "
                f"{shape} and {dtype}; convert it, or call start for a new video"
            )
        return self._track, pixels

    def _believe(
        self, track: Track, frame: np.ndarray, mask: ArrayLike | None, box: Box | None
    ) -> Step:
        if (mask is None) == (box is None):
            raise ValueError("pass exactly one of mask= and box=")
        if mask is None:
            cut = graph_cut(
                frame, self._term.prior, box, weight=self._term.weight, spacing=self._spacing
            )
            whole, visible = cut.mask, cut.visible
        else:
            whole = visible = as_mask(mask, "mask", frame.shape[:2]).copy()
        if not visible.any():
            problem = "mask is empty" if box is None else f"no object was found in box {box!r}"
            raise ValueError(f"{problem}; give a mask of the object, in a frame that shows it")
        track.believe(frame, whole, visible)
        self._finder = Finder(track, frame, whole)
        self._track, self._unseen, self._lost = track, 0, False
        return _as_step(track, whole, visible, whole.astype(F), 1.0, "tracking")

    def _step(self, track: Track, status: Status) -> Step:
        last, view = track.last, track.last.view
        if status == "lost":
            mask, visible, probability = (np.zeros(view.frame_shape, t) for t in (bool, bool, F))
            return _as_step(track, mask, visible, probability, 0.0, status)
        mask = visible = view.sharpened(last.visible)
        hidden = last.hidden * (self._term.weight > 0)
        probability = view.enlarged(np.maximum(last.visible, hidden))
        if (completed := (hidden > 0.5) & ~last.visible).any():
            mask = visible | ((view.enlarged(completed) > 0) & (probability > 0.5))
        # Where the sharp outline departs from the blocks', the pixel is a close call.
        changed = mask != (probability > 0.5)
        probability[changed] = np.where(mask[changed], 0.51, 0.49)
        mask, visible, probability = map(view.in_frame, (mask, visible, probability))
        return _as_step(
            track, mask, visible, probability, np.sqrt(last.seen * last.agreement), status
        )


def _as_step(
    track: Track,
    mask: np.ndarray,
    visible: np.ndarray,
    probability: np.ndarray,
    confidence: float,
    status: Status,
) -> Step:
    fit = holding(track.fit, track.last.view, mask)
    box = None
    if found := windows.bounds(mask[fit.window]):
        y, x = (windows.start_of(fit.window) + windows.start_of(found)).tolist()
        height, width = windows.shape_of(found)
        box = x, y, width, height
    else:
        nowhere = np.full_like(fit.grid_log_odds, -MAX_LOG_ODDS)
        fit = replace(fit, grid_log_odds=nowhere, status="empty", support=0.0)
    return Step(mask, visible, probability, fit, box, float(confidence), status)


def _is_blank(frame: np.ndarray, track: Track) -> bool:
    """Whether a frame is black, or of any one colour. A small object on a plain ground is not."""

    def is_flat(pixels: np.ndarray) -> bool:
        return all(
            float(c.max()) - float(c.min()) < BLANK / 255 * track.exposure.span for c in pixels.T
        )

    return is_flat(frame[::16, ::16]) and is_flat(frame)
