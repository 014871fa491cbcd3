"""`Prior`: a model with pose, robustness and input checks, which is what users hold."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import windows
from ..geometry.pose import Pose, as_floats
from ..geometry.resample import Pyramid
from ..geometry.windows import Window
from ..inputs import (
    Box,
    Spacing,
    as_classes,
    as_mask,
    as_numbers,
    as_spacing,
    as_window,
)
from ..models.base import Model, Posterior
from ..protocol import MAX_LOG_ODDS, Fit, Parts
from . import storage
from .calibration import learn_trust
from .completion import completed
from .fitting import Estimate, Fitter
from .matching import Match
from .observation import Observation
from .quality import PLACING_STEPS, Deviation, judged, plausibility, share_below, whole_shape
from .record import FEWEST_TO_CALIBRATE, Record
from .robust import robust_estimate
from .sampling import draw_in_image, draw_masks, draw_parts
from .seeds import estimate_from_seeds

CERTAIN = np.float32(4 * MAX_LOG_ODDS)  # evidence that no prediction outweighs

Start = Fit | Pose | None


@dataclass(frozen=True, eq=False, repr=False)
class Prior:
    """A learned shape prior. Make one with `shapeprior.train` or `shapeprior.load`.

    It never changes, so threads may share it. These arguments recur:

    observed, mask
        A mask (bool, 0/1 or 0/255) or probabilities, of any size.
    box
        A loose box around the object: ``(x, y, width, height)`` or slices.
    init
        An earlier `Fit` or a `Pose` near the object, which saves the search.
    spacing
        The pixel size along each axis, in the units that training used.
    """

    fitter: Fitter
    record: Record

    def __repr__(self) -> str:
        grid = "×".join(map(str, self.grid))
        return f"<Prior: {self.model.describe()} on a {grid} grid, from {self.record.shapes} masks>"

    @property
    def model(self) -> Model:
        return self.fitter.model

    @property
    def grid(self) -> tuple[int, ...]:
        """The shape of the model's grid."""
        return self.fitter.frame.grid

    @property
    def cell(self) -> tuple[float, ...]:
        """The size of the grid's cells on a typical training shape: the `spacing` of a sample."""
        return self.fitter.frame.cell

    @property
    def ndim(self) -> int:
        return len(self.grid)

    @property
    def log_prob_kind(self) -> str:
        """Whether `log_prob` is "exact", a "lower bound" or an "estimate"."""
        return self.model.log_prob_kind

    @property
    def labels(self) -> tuple[int, ...]:
        """The label of each part; empty for a prior without parts."""
        parts = self.fitter.unobserved.parts
        return () if parts is None else self.record.labels or tuple(range(1, len(parts) + 1))

    @property
    def trust(self) -> tuple[float, ...]:
        """What `calibrate` learned; empty before."""
        return self.record.trust

    def infer(
        self,
        evidence: ArrayLike,
        *,
        box: Box | None = None,
        init: Start = None,
        spacing: Spacing = None,
    ) -> Fit:
        """Fit log-likelihood ratios of object against background, in which 0 means unknown.

        This is the primitive that adapters build on. The evidence is taken as partly wrong, so
        `log_odds` stays a plausible shape even when a host feeds back its own output.
        """
        ratios = as_numbers(evidence, "evidence", self.ndim)
        seen = Observation(ratios, self.check_geometry(ratios.shape, spacing), are_log_ratios=True)
        if (found := self._find(seen, box, init)) is None:
            return self._empty(seen)
        scene, match = found
        estimate = self.fitter.anchored(scene, match, self._warm(init))
        window = self._window(seen, estimate)
        believed = ratios[window].astype(np.float32).clip(-CERTAIN, CERTAIN)
        return self._fit(seen, estimate, window, believed)

    def robust_fit(
        self,
        observed: ArrayLike,
        *,
        known: ArrayLike | None = None,
        box: Box | None = None,
        init: Start = None,
        method: str = "cut",
        spacing: Spacing = None,
    ) -> Fit:
        """Repair a mask that may have missing parts, clutter or speckle; a good one is left alone.

        Pixels that are not `known` are filled in. `Fit.outliers` says where the input was
        distrusted. `method` is "cut", or one that the model offers (ShapeOdds: "bianco-yohai").
        """
        seen = self._observe(observed, known, spacing)
        if (found := self._find(seen, box, init)) is None:
            return self._empty(seen)
        scene, match = found
        estimate = self.fitter.start(match, self._warm(init))
        if method == "cut":
            estimate, inner, believed = robust_estimate(self.fitter, seen, estimate)
        else:
            counts = self.fitter.counts(scene, estimate.pose)
            estimate = Estimate(estimate.pose, self.model.infer_robustly(counts, method))
            inner = self._window(seen, estimate)
            believed = np.zeros(windows.shape_of(inner), np.float32)
        window = windows.union(self._window(seen, estimate), inner)
        believed = windows.pasted(
            believed, windows.relative(inner, window), windows.shape_of(window), 0
        )
        return self._fit(seen, estimate, window, believed)

    def project(self, observed: ArrayLike, *, init: Start = None, spacing: Spacing = None) -> Fit:
        """The plain posterior: every pixel is believed, and `log_odds` is the reconstruction."""
        seen = self._observe(observed, None, spacing)
        if (placed := self._place(seen, init)) is None:
            return self._empty(seen)
        scene, pose = placed
        posterior = self.model.infer(self.fitter.counts(scene, pose), self._warm(init))
        return self._believing(seen, Estimate(pose, posterior))

    def complete(
        self,
        observed: ArrayLike,
        missing: ArrayLike,
        *,
        init: Start = None,
        spacing: Spacing = None,
    ) -> Fit:
        """Fill in the `missing` pixels, and believe all others.

        ``sample(n, given=fit)`` draws other completions that are plausible.
        """
        known = ~as_mask(missing, "missing", np.shape(observed)[-self.ndim :])
        seen = self._observe(observed, known, spacing)
        if (found := self._find(seen, None, init)) is None:
            return self._empty(seen)
        scene, match = found
        estimate = self.fitter.start(match, self._warm(init))
        return self._believing(seen, completed(self.fitter, scene, match, estimate))

    def log_prob(
        self, mask: ArrayLike, *, given: ArrayLike | None = None, spacing: Spacing = None
    ) -> Any:
        """The log-probability in nats of a mask on the model's grid; an array for a stack.

        With `given`, a bool map: that of the other pixels, conditional on those. It is the
        difference of two log-probabilities, and so an estimate even where those are bounds.
        """
        masks = as_numbers(mask, "mask")
        if masks.ndim not in (self.ndim, self.ndim + 1):
            raise ValueError(f"mask must have {self.ndim} axes, or one more for a stack of masks")
        shape = masks.shape[-self.ndim :]
        inside, parts = as_classes(
            masks.reshape(-1, *shape), "mask", self.ndim + 1, self.record.labels
        )
        rows = np.stack([inside <= 0.5, inside > 0.5, *(() if parts is None else parts)], 1)
        known = None if given is None else as_mask(given, "given", shape)
        pixel = self.check_geometry(shape, spacing)
        if self.fitter.space is None:
            counts = rows.astype(np.float32)
            conditions, penalties = counts if known is None else counts * known, np.zeros(1)
        else:
            pairs = [self._on_grid(one, known, pixel) for one in rows]
            counts, conditions, penalties = (np.array(part) for part in zip(*pairs, strict=True))
        if known is None:
            nats = self.model.log_prob(counts) - penalties
        else:
            relative = self.model.relative_log_prob
            nats = np.minimum(relative(counts) - relative(conditions), 0)
        return nats if masks.ndim > self.ndim else float(nats[0])

    def sample(
        self,
        n: int,
        *,
        given: Fit | None = None,
        rng: int | np.random.Generator | None = None,
        coherence: float = 0.0,
        labels: bool | None = None,
    ) -> np.ndarray:
        """`n` masks on the model's grid or, `given` a fit, from its posterior and in its image.

        On the grid, samples follow the distribution that `log_prob` scores, in which outlines are
        ragged. `coherence` (try 1) smooths them by a Markov random field, and changes that
        distribution. Without `rng`, every call gives the same samples. A prior that learned
        from label maps draws label maps; `labels` asks any prior with parts for them, or for masks.
        """
        if not isinstance(n, int | np.integer) or n < 1:
            raise ValueError(f"n must be a whole number, at least 1, not {n!r}")
        generator = np.random.default_rng(0 if rng is None else rng)
        if given is not None and given.status != "empty" and self._warm(given) is None:
            raise ValueError("given must be a fit that this prior made")
        drawn = self.model.sample(n, generator, self._warm(given))
        log_odds, shares = (
            (drawn[:, 0], drawn[:, 1:]) if drawn.ndim > 1 + self.ndim else (drawn, None)
        )
        masks = (
            draw_in_image(given, log_odds, generator)
            if given
            else draw_masks(log_odds, coherence, generator)
        )
        if shares is None or not (len(self.record.labels) > 1 if labels is None else labels):
            return masks
        if given:
            return np.array(list(map(given.labelled, masks, shares)))
        return np.array(self.labels)[draw_parts(shares, generator)] * masks

    def typicality(self, mask: ArrayLike, *, spacing: Spacing = None) -> float:
        """The share of real, unseen shapes that are less plausible than `mask`, from 0 to 1.

        Real masks spread evenly over that range; failed, empty and full ones lie near 0.
        """
        held_out = self.record.held_out
        if not held_out:
            raise ValueError(
                f"typicality needs a prior trained on at least {FEWEST_TO_CALIBRATE} masks, in "
                f"several groups if they have any; this one had {self.record.shapes}. "
                "Use log_prob to rank masks"
            )
        seen = self._observe(mask, None, spacing).hardened()
        if seen.values.min() > 0 or (placed := self._place(seen, None)) is None:
            return 0.0
        return share_below(float(plausibility(self.fitter, [placed[0]], [placed[1]])[0]), held_out)

    def deviation(self, mask: ArrayLike, *, spacing: Spacing = None) -> Deviation:
        """Where, and by how much, a mask departs from the shape that the prior expects there."""
        binary = self._observe(mask, None, spacing).values > 0
        repaired = self.robust_fit(binary, spacing=spacing)
        return Deviation.of(binary, self.project(repaired.mask, init=repaired, spacing=spacing))

    def from_seeds(
        self, seeds: ArrayLike, shape: tuple[int, ...] | None = None, *, spacing: Spacing = None
    ) -> Fit:
        """A shape from a few clicks, for the Boltzmann models.

        `seeds` is ``(parts, ndim)`` in pixels, NaN where missing, in an image of the given `shape`
        (by default the model's grid).
        """
        shape = self.grid if shape is None else tuple(shape)
        estimate = estimate_from_seeds(
            self.fitter, seeds, shape, self.check_geometry(shape, spacing)
        )
        return self._unobserved(estimate, shape)

    def calibrate(self, probabilities: Iterable[ArrayLike], truths: Iterable[ArrayLike]) -> "Prior":
        """A copy that knows how far a segmenter can be trusted, from a few of its outputs.

        `adapters.refine` uses this, and `save` keeps it.
        """
        trust = learn_trust(probabilities, truths, self.ndim, self.record.labels)
        return replace(self, record=replace(self.record, trust=trust))

    def usual_place(self, shape: tuple[int, ...], *, spacing: Spacing = None) -> Fit:
        """The mean shape where it usually lies in an image, if the training set was registered."""
        if self.record.usual is None:
            raise ValueError(
                "this prior's masks had no common place; give a box or a mask to start"
            )
        pose = self.record.usual.pose(shape, self.check_geometry(shape, spacing))
        return self._unobserved(Estimate(pose, self.fitter.unobserved), shape)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file. It holds coarse copies of the training masks."""
        storage.save(path, self.fitter, self.record)

    def check_geometry(
        self, shape: tuple[int, ...], spacing: Spacing = None
    ) -> tuple[float, ...] | None:
        """Refuse an image that this prior cannot take, or else return its pixel size.

        For adapters that crop or shrink an image before they pass it on.
        """
        if self.fitter.space is None:
            if shape != self.grid:
                raise ValueError(
                    f'this prior was trained with align="none", and takes only inputs of shape '
                    f"{self.grid}, not {shape}"
                )
            return self.cell
        if spacing is None and self.record.needs_spacing:
            raise ValueError("this prior was trained on pixels that are not square; pass spacing=")
        return as_spacing(spacing, self.ndim)

    def _observe(
        self, observed: ArrayLike, known: ArrayLike | None, spacing: Spacing
    ) -> Observation:
        mask, parts = as_classes(observed, "observed", self.ndim, self.record.labels)
        known = None if known is None else as_mask(known, "known", mask.shape)
        return Observation.of_mask(mask, parts, known, self.check_geometry(mask.shape, spacing))

    def _centered(self, seen: Observation) -> Pose:
        return Pose(as_floats((np.array(seen.shape) - 1) / 2), spacing=seen.spacing)

    def _warm(self, init: Start) -> Posterior | None:
        """The posterior to resume from, if `init` is a fit of this prior."""
        state = getattr(init, "state", None)
        mean = self.fitter.unobserved
        ours = isinstance(state, Posterior) and state.log_odds.shape == mean.log_odds.shape
        return state if ours and state and state.latent.shape == mean.latent.shape else None

    def _near(self, seen: Observation, init: Start) -> tuple[Pyramid, Pose] | None:
        """The scene around the starting pose; None if there is none, or no object near it."""
        if not isinstance(init, Start):
            raise ValueError(f"init must be a Fit or a Pose, not {type(init).__name__}")
        if self.fitter.space is None:
            return seen.around(windows.whole(seen.shape), 0), self._centered(seen)
        if init is None or getattr(init, "status", None) == "empty":
            return None
        pose = init.pose if isinstance(init, Fit) else init
        if len(pose.center) != self.ndim or not (
            0 < pose.scale < np.inf and np.isfinite(pose.matrix).all()
        ):
            raise ValueError(f"init must be a finite {self.ndim}-D pose of positive scale: {pose}")
        pose = replace(pose, spacing=seen.spacing)
        footprint = windows.footprint(self.fitter.matrix(pose), self.grid)
        if not (seen.values[windows.clipped(footprint, seen.shape)] > 0).any():
            return None
        return seen.around(footprint, 0.15), pose

    def _find(
        self, seen: Observation, box: Box | None, init: Start
    ) -> tuple[Pyramid, Match] | None:
        """The best match near `init`, else in the box, else anywhere; None without an object."""
        region = None if box is None else as_window(box, seen.shape)
        if seen.extent is None:
            return None
        if region and not (seen.values[windows.clipped(region, seen.shape)] > 0).any():
            return None
        if near := self._near(seen, init):
            return near[0], self.fitter.follow(*near, region if self.fitter.space else None)
        scene = seen.around(region or seen.extent)
        return scene, self.fitter.find(scene, seen.spacing, region)

    def _place(self, seen: Observation, init: Start) -> tuple[Pyramid, Pose] | None:
        """The pose of a mask that is believed, as training would have aligned it."""
        if seen.extent is None:
            return None
        if (near := self._near(seen, init)) is None:
            scene = seen.around(seen.extent)
            near = scene, self.fitter.find(scene, seen.spacing, None).pose
        return near[0], self.fitter.place(*near, steps=PLACING_STEPS)

    def _on_grid(
        self, rows: np.ndarray, given: np.ndarray | None, spacing: tuple[float, ...] | None
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """A mask's counts on the grid, those of its `given` part, and its penalty for straying."""
        placed = self._place(Observation.of_mask(rows[1], rows[2:], None, spacing), None)
        if placed is None:
            counts = np.zeros((len(rows), *self.grid), np.float32)
            counts[0] = 1
            return counts, 0 * counts, 0
        scene, pose = placed
        counts, penalty = whole_shape(self.fitter, scene, pose)
        if given is None:
            return counts, counts, penalty
        known = Pyramid(given[None], np.eye(self.ndim + 1))
        return counts, counts * (self.fitter.counts(known, pose) > 0.5), penalty

    def _window(self, seen: Observation, estimate: Estimate) -> Window:
        footprint = windows.footprint(self.fitter.matrix(estimate.pose), self.grid)
        return windows.clipped(windows.union(footprint, seen.extent or footprint), seen.shape)

    def _empty(self, seen: Observation) -> Fit:
        nowhere = replace(
            self.fitter.unobserved, log_odds=np.full(self.grid, -MAX_LOG_ODDS, np.float32)
        )
        window = seen.extent or windows.whole((0,) * self.ndim)
        nothing = np.zeros(windows.shape_of(window), np.float32)
        fit = self._unjudged(Estimate(self._centered(seen), nowhere), seen.shape, window, nothing)
        return replace(fit, observed=seen.votes(window), status="empty", state=None)

    def _unobserved(self, estimate: Estimate, shape: tuple[int, ...]) -> Fit:
        footprint = windows.footprint(self.fitter.matrix(estimate.pose), self.grid)
        window = windows.clipped(footprint, shape)
        return self._unjudged(
            estimate, shape, window, np.zeros(windows.shape_of(window), np.float32)
        )

    def _believing(self, seen: Observation, estimate: Estimate) -> Fit:
        window = self._window(seen, estimate)
        votes = seen.votes(window).astype(np.float32)
        with np.errstate(divide="ignore"):
            return self._fit(
                seen, estimate, window, (2 * np.arctanh(votes)).clip(-CERTAIN, CERTAIN)
            )

    def _fit(
        self, seen: Observation, estimate: Estimate, window: Window, evidence: np.ndarray
    ) -> Fit:
        fit = self._unjudged(estimate, seen.shape, window, evidence)
        parts = fit.parts
        if parts and seen.parts is not None:
            parts = replace(parts, observed=seen.parts[:, *window])
        observed = None if seen.are_log_ratios else seen.votes(window)
        return judged(replace(fit, observed=observed, parts=parts), self.record.shapes)

    def _unjudged(
        self, estimate: Estimate, shape: tuple[int, ...], window: Window, evidence: np.ndarray
    ) -> Fit:
        posterior = estimate.posterior
        return Fit(
            shape=shape,
            pose=estimate.pose,
            grid_log_odds=posterior.log_odds,
            grid_matrix=self.fitter.matrix(estimate.pose),
            window=window,
            evidence=evidence,
            support=0.0,
            latent=posterior.latent,
            converged=posterior.converged,
            state=posterior,
            component=posterior.component,
            parts=None if posterior.parts is None else Parts(self.labels, posterior.parts),
        )


def load(path: str | PathLike[str]) -> Prior:
    """Read a prior that `Prior.save` wrote. Nothing in the file is executed.

    Raises
    ------
    ValueError
        If the file is no shape prior, is damaged, or comes from a newer release.
    """
    return Prior(*storage.load(path))
