"""Level-set segmentation with a shape force."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import windows
from ..geometry.pose import Pose
from ..geometry.resample import blur
from ..geometry.windows import Window
from ..inputs import Box, Spacing, as_mask, as_window
from ..kernels.logistic import sigmoid
from ..protocol import Fit, ShapePrior
from .contour import Contour
from .energies import EdgeEnergy, RegionEnergy
from .faults import Suspicion, anchored, overlap
from .picture import as_image
from .result import Segmentation
from .shape_term import ShapeTerm
from .view import View, widened

F = np.float32
Reason = Literal["converged", "max_steps", "callback", "vanished"]
Callback = Callable[[int, np.ndarray], object]

ENERGIES = {"region": RegionEnergy, "edge": EdgeEnergy}
SURROUNDINGS = 0.2  # of the start's size, on each side: the contour's room
FINE = 1 << 22  # blocks in which the final outline is placed; a larger window is shrunk to this
STEPS = 12  # between updates of the statistics and the shape
AT_REST = 0.1  # blocks that the contour moves, on average, in those steps
SEARCHES, FITS = 2, 4  # updates of the shape: robust ones first, then closer ones, up to FITS
FINE_ROUNDS = 1
SUSPICION = Suspicion(reach=0.06, sure=1.5, of_gaps=8.0, of_clutter=8.0)
EVIDENCE = 3.0
CONTOUR_SAY = 0.3
TEMPER, ANCHOR = 0.4, 0.1
PULL, PULL_IN_DOUBT, PULL_SCALE = 0.7, 0.5, 4.0
FIRST_LOCALITY = 3.0
FINE_PULL = 1.0
BOX_LOCALITY = 4.0
SHAPE_BIAS = 0.2
EDGE_PULL = 0.3


@dataclass(frozen=True, eq=False)
class Evolution(Segmentation):
    """Where a level set came to rest, and why."""

    phi: np.ndarray = field(repr=False)
    """Positive inside. Near the outline it is the signed distance, in the units of `spacing`."""
    steps: int
    stopped: Reason
    """"vanished" means that the contour shrank to nothing, and `mask` is empty."""


def level_set(
    image: ArrayLike,
    prior: ShapePrior,
    init: ArrayLike | None = None,
    box: Box | None = None,
    energy: str = "region",
    *,
    weight: float = 1.0,
    max_steps: int = 2000,
    callback: Callback | None = None,
    spacing: Spacing = None,
) -> Evolution:
    """Evolve a contour under the image's forces and the prior's, until it comes to rest.

    Parameters
    ----------
    image
        Grey or RGB, of any dtype and range; or a volume.
    prior
        Anything that follows `shapeprior.ShapePrior`.
    init
        A mask to start from. What it mostly covers is the object, be that dark or bright.
    box
        ``(x, y, width, height)`` or slices, loosely around the object. With neither `init` nor
        `box`, the contour starts at the prior's usual place.
    energy
        "region" tells the two sides apart by their local mean colour. "edge" draws the contour to
        steep gradients, and needs a start within a few pixels of them.
    weight
        The prior's strength; 0 gives a plain level set.
    max_steps
        A limit that is rarely met. The contour moves up to half a pixel in a step.
    callback
        Called as ``callback(steps, phi)`` every few steps. A true result stops the evolution.
    spacing
        The pixel size along each axis.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(11)
    >>> photo = sp.datasets.scene(masks[10], occlusion=0.1)
    >>> level_set(photo.image, sp.train(masks[:10]), box=photo.box).stopped
    'converged'
    """
    weight = ShapeTerm(prior, weight=weight).weight
    pixels = as_image(image, prior.ndim)
    if energy not in ENERGIES:
        raise ValueError(f'energy must be "region" or "edge", not {energy!r}')
    if not isinstance(max_steps, int | np.integer) or max_steps < 1:
        raise ValueError(f"max_steps must be a whole number, at least 1, not {max_steps!r}")
    shape = pixels.shape[:-1]
    region = None if box is None else as_window(box, shape)
    start = None if init is None else as_mask(init, "init", shape)
    if start is None and region is None:
        start = _usual_place(prior, shape, spacing).mask
    if start is not None and (start.all() or not start.any()):
        raise ValueError("init must have both object and background pixels")
    run = _Run(pixels, prior, energy, weight, region, spacing, max_steps, callback)
    return run.result(start)


def _usual_place(prior: ShapePrior, shape: tuple[int, ...], spacing: Spacing) -> Fit:
    if not (usual_place := getattr(prior, "usual_place", None)):
        raise ValueError("this prior has no usual place; give a box or a mask to start")
    return usual_place(shape, spacing=spacing)


def _pose_if_usual(prior: ShapePrior, start: np.ndarray, view: View, spacing: Spacing) -> Pose | None:
    """A start near the usual place needs no search for its pose."""
    try:
        usual = _usual_place(prior, start.shape, spacing)
    except ValueError:
        return None
    return view.lowered(usual).pose if overlap(usual.mask, start) > 0.7 else None


def _ellipse(box: Window, shape: tuple[int, ...]) -> np.ndarray:
    """Positive in the middle of a box."""
    offsets = (
        (2 * index + 1 - side.start - side.stop) / (side.stop - side.start)
        for index, side in zip(np.ogrid[windows.whole(shape)], box, strict=True)
    )
    return 0.6 - sum(map(np.square, offsets), np.zeros(shape))


class _Stage:
    """A contour in one view of the image."""

    def __init__(self, view: View, features: np.ndarray, energy: str, box: Window | None) -> None:
        self.view, self.features = view, features
        self.energy = ENERGIES[energy](features, view)
        self.box = box and view.in_blocks(box)
        allowed = windows.clipped(self.box or windows.whole(view.shape), view.shape)
        self.allowed = windows.pasted(np.array(True), allowed, view.shape, False)
        self.log_odds = np.zeros(view.shape, F)
        self.trust: np.ndarray | None = None

    def begin(self, level: np.ndarray) -> None:
        self.contour = Contour(level, self.view.block / self.view.block.min())

    def look(self, locality: float = 1.0) -> None:
        votes = self.energy.votes(self.contour.phi > 0, self.trust, locality)
        self.votes = np.where(self.allowed, votes, F(-1))

    def speed(self, weight: float) -> np.ndarray:
        speed = self.energy.speed(self.votes)
        if self.trust is not None:
            doubt = F(min(weight, 1)) * (1 - self.trust)
            pull = F(weight) * (F(PULL) + F(PULL_IN_DOUBT) * doubt)
            if isinstance(self.energy, EdgeEnergy):
                pull *= F(EDGE_PULL)
            speed = (1 - doubt) * speed + pull * np.tanh((self.log_odds + F(SHAPE_BIAS)) / F(PULL_SCALE))
        return np.where(self.allowed, speed.clip(-1, 1), F(-1))

    def jump(self, speed: np.ndarray) -> None:
        """Add or drop the pieces on which shape and speed agree, and which no front would reach."""
        phi = self.contour.phi
        agreed = (np.abs(speed) > 0.5) & (speed * self.log_odds > 2) & (speed * phi < -2)
        if agreed.any():
            self.begin(np.where(agreed, speed, phi))

    def advance(self, speed: np.ndarray, steps: int) -> float:
        """Returns how far the contour moved, on average."""
        before = self.contour.phi.clip(-0.5, 0.5)
        self.contour.evolve(speed, self.energy.tension, steps)
        return float(np.abs(self.contour.phi.clip(-0.5, 0.5) - before).sum() / (self.contour.length + 1))

    def in_image(self, values: np.ndarray, fill: float) -> np.ndarray:
        view = self.view
        return windows.pasted(view.enlarged(values, view.window), view.window, view.image_shape, fill)

    def phi(self) -> np.ndarray:
        distance = self.contour.phi * F(self.view.block.min())
        return self.in_image(distance, -np.abs(distance).max())

    def is_cramped(self) -> bool:
        """Whether the contour touches a side of the window beyond which the image goes on."""
        view, reached = self.view, windows.bounds(self.contour.phi > 0)
        if reached is None:
            return False
        around = windows.clipped(windows.grown(view.in_pixels(reached), 1), view.image_shape)
        return windows.union(around, view.window) != view.window


@dataclass
class _Run:
    """Statistics, shape and contour take turns in a coarse view; a fine one places the outline."""

    pixels: np.ndarray
    prior: ShapePrior
    energy: str
    weight: float
    box: Window | None
    spacing: Spacing
    max_steps: int
    callback: Callback | None
    _usual_pose: Pose | None = None
    steps: int = 0
    stopped: Reason = "converged"

    def result(self, start: np.ndarray | None) -> Evolution:
        stage, fit = self._coarse(start)
        while self.stopped == "converged" and stage.is_cramped():
            stage, fit = self._coarse(stage.phi() > 0, stage.view.window)
        fit = stage.view.lifted(fit)
        if self.stopped == "converged":
            stage = self._fine(stage)
        phi = stage.phi()
        hidden = blur(stage.votes, 1.0) < 0
        if stage.trust is not None:
            hidden &= stage.trust < 0.5
        mask = phi > 0
        visible = mask & (stage.in_image(hidden.astype(F), 0) < 0.5) if self.weight else mask.copy()
        probability = stage.in_image(sigmoid(2 * stage.contour.phi), 0)
        return Evolution(mask, visible, probability, fit, phi, self.steps, self.stopped)

    def _coarse(self, start: np.ndarray | None, earlier: Window | None = None) -> tuple[_Stage, Fit]:
        shape = self.pixels.shape[:-1]
        known = (earlier, self.box, None if start is None else windows.bounds(start))
        window = widened(windows.union(*filter(None, known)), SURROUNDINGS)
        view = View.for_prior(self.prior, shape, window, self.spacing)
        self._fine_view = View(shape, view.window, self.spacing, max(FINE, np.prod(view.shape)))
        self._features = self._fine_view.features(self.pixels)
        stage = _Stage(view, self._fine_view.resampled(self._features, view), self.energy, self.box)
        term = ShapeTerm(self.prior, box=stage.box, spacing=view.spacing)
        if start is None:
            stage.begin(self._start_in_box(stage, term))
        else:
            share = view.reduced(lambda slab: start[slab])
            stage.begin(share - share.max() / 2)
            self._usual_pose = _pose_if_usual(self.prior, start, view, self.spacing)
        return stage, self._evolve(stage, term)

    def _start_in_box(self, stage: _Stage, term: ShapeTerm) -> np.ndarray:
        """The shape that best fits whatever sets the middle of the box apart from its rim."""
        assert stage.box is not None
        level = _ellipse(stage.box, stage.view.shape)
        regions = RegionEnergy(stage.features, stage.view)
        for locality in (BOX_LOCALITY, BOX_LOCALITY / 2) if self.weight else ():
            votes = np.where(stage.allowed, regions.votes(level > 0, None, locality), F(-1))
            term.fit = None
            predicted = term.update(evidence=F(EVIDENCE) * votes)
            level = predicted if predicted.max() > 0 else level
        return level

    def _evolve(self, stage: _Stage, term: ShapeTerm) -> Fit:
        done = 0
        while True:
            stage.look(1 + (FIRST_LOCALITY - 1) / (1 + done) ** 2)
            refit = self.weight > 0 and done < FITS
            if refit:
                self._refit(stage, term, done)
            speed = stage.speed(self.weight)
            if refit:
                stage.jump(speed)
            moved, done = self._advance(stage, speed), done + 1
            if self.stopped != "converged" or (moved < AT_REST * (1 + done / 10) and not refit):
                break
        if term.fit is None or self.stopped == "vanished":
            term.update(mask=stage.contour.phi > 0)
        assert term.fit is not None
        return term.fit

    def _refit(self, stage: _Stage, term: ShapeTerm, done: int) -> None:
        sides = stage.contour.phi.clip(-1, 1)
        votes = stage.votes if stage.trust is None else stage.votes * stage.trust
        votes = votes + F(CONTOUR_SAY) * (sides - votes)
        if done < SEARCHES:
            term.infer(F(EVIDENCE) * votes, term.fit or self._usual_pose)
            self._guide = stage.log_odds = term.log_odds
        else:
            term.sharpen(anchored(votes, self._guide, TEMPER, ANCHOR))
            stage.log_odds = term.log_odds
        stage.trust = SUSPICION.trust(stage.votes, stage.log_odds)

    def _fine(self, coarse: _Stage) -> _Stage:
        view = self._fine_view
        if view.shape == coarse.view.shape:
            return coarse
        stage = _Stage(view, self._features, self.energy, self.box)
        stage.begin(coarse.view.resampled(coarse.contour.phi, view))
        if coarse.trust is not None:
            stage.log_odds, stage.trust = coarse.view.resampled(np.stack([coarse.log_odds, coarse.trust]), view)
        stage.look()
        speed = stage.speed(self.weight * FINE_PULL)
        for _ in range(round(coarse.view.block.min() / view.block.min())):
            if self._advance(stage, speed) < 3 * AT_REST or self.stopped != "converged":
                break
        return stage

    def _advance(self, stage: _Stage, speed: np.ndarray) -> float:
        """Take some steps, and note any reason to stop other than convergence."""
        steps = min(STEPS, self.max_steps - self.steps)
        moved = stage.advance(speed, steps)
        self.steps += steps
        if self.callback and self.callback(self.steps, stage.phi()):
            self.stopped = "callback"
        elif stage.contour.phi.max() <= 0:
            self.stopped = "vanished"
        elif self.steps >= self.max_steps:
            self.stopped = "max_steps"
        return moved
