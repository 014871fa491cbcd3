"""Weighing a segmenter's output against the prior, in a coarse view."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.distance import signed_distance
from ..geometry.resample import blur
from ..geometry.windows import Window
from ..inputs import Spacing
from ..kernels.grid_cut import grid_cut
from ..kernels.neighbours import half_neighbourhood
from ..protocol import Fit, ShapePrior, Status
from .energies import RegionEnergy
from .faults import Suspicion, anchored, overlap, size_of
from .picture import Picture
from .prediction import Prediction
from .shape_term import ShapeTerm, logit
from .view import View, widened

F = np.float32
SURROUNDINGS = 0.3  # of the map's extent, on each side: where missing parts may lie
SPRAWL = 4  # a view with this many times the fit's volume is mostly clutter, and too coarse
LEAST_CONTRAST = 0.08  # between the mean probabilities in and around blobs that are more than noise
EXPLAINED = {True: 0.35, False: 0.62}
"""Of a map's own contrast, that a shape must reach; by whether the prior took it for its object."""
LEAST_BLOCKS = 24  # a speck has no shape
LEAST_OTHER = 0.2  # of the object's size: a smaller component is no second object
OTHER_OVERLAP = 0.7  # with its own prediction, of a component that is one

# The constants were fitted together, on classifiers' maps and on spoiled and sound masks of several
# kinds of object.
EVIDENCE_LIMIT, EVIDENCE_BIAS = 4.6, 0.4  # nats: for the search, gaps are likelier than clutter
FIRST_SUSPICION = Suspicion(reach=0.12, sure=1.3, of_gaps=21.0, of_clutter=10.0)
LAST_SUSPICION = Suspicion(reach=0.087, sure=1.6, of_gaps=15.0, of_clutter=12.0)
TEMPER, TEMPER_IN_NOISE, ANCHOR = 1.2, 5.3, 0.12
PULL, PULL_IN_NOISE, PULL_IN_DOUBT = 0.007, 0.32, 0.056  # votes for each nat of the prediction
SHAPE_BIAS, NOISE_BIAS = 0.42, 0.3  # models and noisy maps both fall short of thin parts
GUIDE_SHARE = 0.18
SMOOTHING = 0.8  # blocks
HALF_NOISY = 0.1
CRISP = 0.042
RARE = 0.002  # a share of faults at which a calibrated segmenter is half as suspect
SNAP_REACH, SNAP_LOYALTY, SNAP_COLOUR, SNAP_SMOOTHNESS = 0.042, 0.43, 1.0, 2.6


@dataclass(frozen=True)
class Mend:
    """At any resolution, the mended votes are ``offset + gain * votes``."""

    offset: np.ndarray
    gain: np.ndarray
    trust: np.ndarray
    fit: Fit
    """To the image."""


class Look:
    """A segmenter's output in a coarse view, and a first fit to it."""

    def __init__(self, seen: Prediction, prior: ShapePrior, window: Window, spacing: Spacing) -> None:
        self._seen, self._prior, self._spacing = seen, prior, spacing
        self.view = View.for_prior(prior, seen.shape, window, spacing)
        classes = self.view.reduced(seen.read).clip(0, 1)
        self._inside, self._parts = classes[0], classes[1:]
        self._term = ShapeTerm(prior, spacing=self.view.spacing)
        self._first = self._search(self._inside)

    def _search(self, probability: np.ndarray) -> Fit:
        return self._term.infer(logit(probability, EVIDENCE_LIMIT) + F(EVIDENCE_BIAS), None)

    def closer(self) -> "Look":
        """A look at the object alone, if this one cuts it off or is mostly spent on clutter."""
        view, seen = self.view, self._seen
        if np.count_nonzero(self._first.object_log_odds > 0) >= LEAST_BLOCKS:
            window = windows.footprint(view.matrix @ self._first.grid_matrix, self._first.grid_log_odds.shape)
        elif view.is_reduced:
            densest = np.unravel_index(blur(self._inside, 1).argmax(), view.shape)
            window = view.in_pixels(windows.grown(windows.between(*[np.array(densest)] * 2), 6))
        else:
            return self
        window = windows.clipped(window, seen.shape)
        sprawl = np.prod(windows.shape_of(view.window)) / max(np.prod(windows.shape_of(window)), 1)
        if windows.union(window, view.window) == view.window and (sprawl < SPRAWL or not view.is_reduced):
            return self
        return Look(seen, self._prior, widened(window, SURROUNDINGS / 2), self._spacing)

    def mend(self, weight: float, faults: tuple[float, ...]) -> Mend:
        """A sharp map is overruled only around its faults; a noisy one yields everywhere.

        `faults` are the segmenter's usual shares of gaps and of clutter, if those are known.
        """
        guide, votes = self._first.object_log_odds, 2 * self._inside - 1
        noise = _noise(votes, guide) * min(weight, 1)
        trust = _scaled(FIRST_SUSPICION, weight, faults).trust(votes, guide)
        cleaned = anchored(trust * votes, guide, TEMPER / (1 + TEMPER_IN_NOISE * noise), ANCHOR)
        self._term.fit = self._first
        fit = self._term.sharpen(self._with_parts(cleaned))
        log_odds = fit.object_log_odds
        safer = log_odds + F(GUIDE_SHARE) * (guide - log_odds)
        trust = _scaled(LAST_SUSPICION, weight, faults).trust(votes, safer)
        pull = F(weight * PULL + max(weight, 1) * PULL_IN_NOISE * noise) + F(PULL_IN_DOUBT) * (1 - trust)
        smoothed = blur(trust * votes, SMOOTHING) + F(NOISE_BIAS)
        offset = pull * (log_odds + F(SHAPE_BIAS)) + F(noise) * smoothed
        fit = replace(self.view.lifted(fit), status=self._verdict(fit))
        return Mend(offset, F(1 - noise) * trust, trust, fit)

    def _with_parts(self, inside: np.ndarray) -> np.ndarray:
        if not len(self._parts):
            return inside
        scores = part_scores(self._parts, self.view.part_shares(self.view.lifted(self._first)))
        return np.stack([1 - inside, *(inside * scores / scores.sum(0))]).clip(0, 1)

    def _verdict(self, fit: Fit) -> Status:
        """A shape can be fitted to anything. It is there only if the map sets it off."""
        shape, own = fit.object_log_odds > 0, blur(self._inside, 1.0) > 0.5
        if self._seen.extent is None or np.count_nonzero(own) < LEAST_BLOCKS:
            return "empty"
        if own.all():
            return "poor_fit"
        contrast, best = _contrast(self._inside, shape), _contrast(self._inside, own)
        if contrast > EXPLAINED[self._first.status == "ok"] * best:
            return "ok"
        return "poor_fit" if _contrast(blur(self._inside, 2.0), own) > LEAST_CONTRAST else "empty"

    def window_of(self, mend: Mend) -> Window:
        """The pixels that may be object once mended."""
        possible = windows.bounds(mend.offset + mend.gain * np.sign(self._inside - F(0.01)) > -0.5)
        blocks = windows.clipped(windows.grown(possible or windows.whole(self.view.shape), 2), self.view.shape)
        return self.view.in_pixels(blocks)

    def others(self, fit: Fit) -> tuple[Fit, ...]:
        """Fits to the components that lie apart from a fit, and are like the prior's object."""
        shape = self.view.lowered(fit).object_log_odds > 0
        components, _ = ndi.label(self._inside > 0.5)
        sizes = np.bincount(components.ravel())
        covered = np.bincount(components[shape], minlength=len(sizes))
        found = []
        for number in np.flatnonzero((sizes > LEAST_OTHER * shape.sum()) & (covered < 0.1 * sizes)):
            if number and sizes[number] >= LEAST_BLOCKS:
                other = self._search(component := components == number)
                if other.status == "ok" and overlap(other.object_log_odds > 0, component) > OTHER_OVERLAP:
                    found.append(self.view.lifted(other))
        return tuple(found)


def _contrast(probability: np.ndarray, shape: np.ndarray) -> float:
    """How much higher the map is in a shape than in a band around it."""
    around = (blur(shape.astype(F), 0.05 * size_of(shape) + 0.5) > 0.05) & ~shape
    if not (shape.any() and around.any()):
        return 0.0
    return float(probability[shape].mean() - probability[around].mean())


def _noise(votes: np.ndarray, log_odds: np.ndarray) -> float:
    """From 0 to 1: how unsure the map typically is deep inside the shape."""
    core = votes[log_odds > 1.5]
    doubt = float(np.quantile(1 - core * core, 0.4).clip(0)) if core.size else 0.0
    return doubt / (doubt + HALF_NOISY)


def _scaled(suspicion: Suspicion, weight: float, faults: tuple[float, ...]) -> Suspicion:
    gaps, clutter = (share / (share + RARE) for share in faults) if faults else (1, 1)
    return replace(
        suspicion,
        of_gaps=suspicion.of_gaps * weight * gaps,
        of_clutter=suspicion.of_clutter * weight * clutter,
    )


def part_scores(seen: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The parts that were seen, and the predicted ones where nothing was."""
    return F(0.05) * predicted + (seen if len(seen) else 0)


def _crispness(features: np.ndarray, reach: float) -> np.ndarray:
    """From 0 to 1: whether the image changes in steps here, or in ramps, which place no outline."""
    smooth = [blur(channel, 0.6) for channel in features]
    fine, coarse = (
        blur(np.square([one - blur(one, sigma) for one in smooth]).sum(0), reach + 1)
        for sigma in (1.0, 4.0)
    )
    steep = np.square(np.square(fine / (F(CRISP) * coarse + F(1e-9))))
    return steep / (1 + steep)


def snapped(mask: np.ndarray, trust: np.ndarray, features: np.ndarray, view: View) -> np.ndarray:
    """The mask with its outline on the image's nearby edges, but for the stretches that are hidden."""
    if mask.all() or not mask.any():
        return mask
    reach = SNAP_REACH * size_of(mask)
    crisp = _crispness(features, reach)
    depth = -signed_distance(mask, view.block / view.block.min()) / F(reach)
    loyalty = depth * np.abs(depth) + np.sign(depth) * (F(SNAP_LOYALTY) + 2 * (1 - trust))
    colour = RegionEnergy(features, view).votes(mask, trust)
    unary = loyalty + F(SNAP_COLOUR) * trust * crisp * colour
    weights = Picture(features, windows.whole(mask.shape), 1).affinities
    return grid_cut(unary / (F(SNAP_SMOOTHNESS) * crisp + F(0.01)), weights, half_neighbourhood(mask.ndim)[0])
