"""The loop of `graph_cut`: colour, shape and cut take turns on a coarse picture.

The weights below were fitted once, on training photos and made-up scenes, with and without posts.
"""

from functools import cached_property, reduce

import numpy as np

from ..geometry import windows
from ..geometry.resample import blur
from ..geometry.windows import Window
from ..kernels.grid_cut import grid_cut
from ..kernels.logistic import sigmoid
from ..kernels.neighbours import half_neighbourhood, pairs
from ..protocol import Fit
from .colours import ColourModel
from .features import affinities
from .shape_term import ShapeTerm
from .view import View, ViewedTerm

F = np.float32
SURROUNDINGS = 0.12  # of the box's size, on each side: the sample of the background
COARSE_BLOCKS = 12_000  # in the box
FINER, FINER_IN_BAND = 2, 4  # along each axis: the next cut of the whole box, and each of a band
NEARLY_FULL = 0.6  # of the pixels: so many blocks are not worth the resampling
ASKS_THE_PRIOR = True, True, False, True, False  # in each round; colours and cut take turns in all
ROUNDS_WITHOUT_OCCLUDERS = 3  # at first, the outline is too rough to tell what crosses it

# Evidence, in nats.
OUTSIDE = -2.0  # beyond the box; not more, since the object's tip may stick out
SCRIBBLED = 8.0
OF_THE_CUT = 2.0
RULED_OUT = -6.5  # by the prior, so far from the shape that the cut need not look there

# The energy of a cut.
COLOUR_WEIGHT = 1.7
OBJECT_BONUS = 0.6  # offsets a cut's taste for short outlines, which would cost the legs
MOST_HIDDEN = 0.5  # if more seems hidden, the object merely has the background's colours
OCCLUSION = 0.05  # the chance that a block of the shape is hidden
COARSE_PULL, FINE_PULL = 0.3, 0.45  # of the prior's log-odds, which are overconfident in a loop
COARSE_SMOOTHNESS, FINE_SMOOTHNESS, OCCLUDER_SMOOTHNESS = 8.7, 4.5, 3.3


class Stage:
    """A view of the photo with the user's box and scribbles, which every cut obeys."""

    def __init__(
        self, view: View, features: np.ndarray, box: Window, marks: np.ndarray | None
    ) -> None:
        self.view, self.features, self.places = view, features, view.positions(box)
        self.in_box = reduce(np.logical_and, ((at > 0) & (at < 1) for at in self.places))
        self.marks = None if marks is None else np.sign(view.reduced(marks.__getitem__))

    @cached_property
    def affinities(self) -> np.ndarray:
        return affinities(self.features)

    def cut(self, unary: np.ndarray, smoothness: float) -> np.ndarray:
        unary = np.where(self.in_box, unary / F(smoothness), F(-np.inf))
        if self.marks is not None:
            unary = np.where(self.marks == 0, unary, np.copysign(F(np.inf), self.marks))
        return grid_cut(unary, self.affinities, half_neighbourhood(unary.ndim)[0])


def _unary(colour: np.ndarray, log_odds: np.ndarray, pull: float) -> np.ndarray:
    """The gain of calling a block visible: the shape must be there, and not be hidden."""
    shown = sigmoid(F(pull) * log_odds) * F(1 - OCCLUSION)
    unary = F(COLOUR_WEIGHT) * colour + np.log(shown / (1 - shown)) + F(OBJECT_BONUS)
    return np.where((log_odds < RULED_OUT) & (colour < 0), F(-np.inf), unary)


class Cutter:
    """One object in one box of a photo."""

    def __init__(
        self, pixels: np.ndarray, box: Window, marks: np.ndarray | None, term: ShapeTerm
    ) -> None:
        shape, self._box, self._marks = pixels.shape[:-1], box, marks
        size = np.array(windows.shape_of(windows.clipped(box, shape)))
        window = windows.grown(box, SURROUNDINGS * size + 1)
        self._full = View(shape, window, term.spacing, np.inf)
        self._features = self._full.features(pixels)
        self._coarse = self._stage(COARSE_BLOCKS * np.prod(self._full.shape) / size.prod())
        self._colours = ColourModel(self._coarse.features, self._coarse.places)
        self._term = ViewedTerm(term, self._coarse.view)

    def _stage(self, blocks: float) -> Stage:
        is_near_full = NEARLY_FULL * np.prod(self._full.shape) < blocks
        view = self._full if is_near_full else self._full.rescaled(blocks)
        return Stage(view, self._full.resampled(self._features, view), self._box, self._marks)

    @property
    def fit(self) -> Fit | None:
        """The prior's latest, to the image."""
        return self._term.fit

    def look_for_object(self) -> Window | None:
        """A loose box around the object, wherever it is."""
        evidence = self._first_evidence(self._scribbled_middle())
        visible = sigmoid(evidence)
        for _ in range(3):
            self._term.forget()
            expected = self._ask(evidence)
            visible, evidence = self._coarse_cut(self._recolour(expected, visible), expected)
        if (found := windows.bounds(((visible > 0.5) & (expected > -4)) | (expected > 0))) is None:
            return None
        found = self._coarse.view.in_pixels(found)
        return windows.grown(found, 0.08 * np.array(windows.shape_of(found)))

    def seen(self) -> np.ndarray:
        """What looks like the object, at full resolution."""
        evidence = self._first_evidence([0.5] * len(self._box))
        visible = sigmoid(evidence)
        for done, asks in enumerate(ASKS_THE_PRIOR):
            if asks:
                expected = self._ask(evidence)
            visible, evidence = self._coarse_cut(self._recolour(expected, visible), expected)
            if done >= ROUNDS_WITHOUT_OCCLUDERS:
                shown = ~self._occluders(visible > 0.5)
                visible, evidence = visible * shown, evidence * shown
        expected = self._ask(evidence)
        self._recolour(expected, visible)
        return self._full.in_image(self._fine_cut(expected), False)

    def hidden(self, mask: np.ndarray) -> np.ndarray:
        """Where something lies in front of a mask."""
        view = self._coarse.view
        occluders = self._occluders(view.reduced(mask.__getitem__) > 0.5)
        # Generously, or the finer mask would leave slivers of itself along the occluder.
        return self._full.in_image(view.resampled(occluders, self._full) > 0.15, False)

    def _scribbled_middle(self) -> list[float]:
        marks, places = self._coarse.marks, self._coarse.places
        if marks is None or not (marks > 0).any():
            return [0.5] * len(places)
        return [np.broadcast_to(at, marks.shape)[marks > 0].mean() for at in places]

    def _learn(self, inside: np.ndarray, outside: np.ndarray, locality: float = 1.0) -> np.ndarray:
        if (marks := self._coarse.marks) is not None:  # however few, they get a say in the colours
            inside, outside = (
                np.where(
                    marks == 0, weights, drawn * max(1, 0.2 * weights.sum() / max(drawn.sum(), 1))
                )
                for weights, drawn in ((inside, marks > 0), (outside, marks < 0))
            )
        return self._colours.learn(inside, outside, locality)

    def _first_evidence(self, middle: list[float]) -> np.ndarray:
        """Colours that are commoner in the middle of the box than at its rim are the object's."""
        places, in_box = self._coarse.places, self._coarse.in_box
        distance = sum(np.square(at - F(m)) for at, m in zip(places, middle, strict=True))
        likely = F(0.8) * np.exp(distance * F(-6.5)) * in_box
        evidence = self._learn(likely, (1 - likely) ** F(2.3), locality=0.3)
        by_place = F(0.5) * np.log((likely + F(0.01)) / (1 - likely))
        for _ in range(2):  # EM takes the background that shows in the middle out of the object
            inside = sigmoid(F(0.65) * evidence + by_place) * in_box
            evidence = self._learn(inside * np.cbrt(likely), (1 - inside) * (1 - likely), 0.3)
        return F(1.4) * (evidence - F(0.1))

    def _ask(self, evidence: np.ndarray) -> np.ndarray:
        """The prior's log-odds, given the blocks' evidence."""
        coarse = self._coarse
        evidence = np.where(coarse.in_box, evidence, F(OUTSIDE))
        if coarse.marks is not None:
            evidence += F(SCRIBBLED) * coarse.marks
        return self._term.update(evidence, OUTSIDE)

    def _recolour(self, expected: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """Learn the colours anew. Where shape and cut disagree, a block counts partly for both."""
        shape = sigmoid(expected) * self._coarse.in_box if self._term.weight else visible
        missed, extra = shape * (1 - visible), (1 - shape) * visible
        inside, outside = shape - F(0.38) * missed, 1 - shape - F(0.65) * extra + F(0.14) * missed
        return self._learn(inside, outside)

    def _coarse_cut(
        self, colour: np.ndarray, expected: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How visible each block is, softened so that no round is final; and that as evidence."""
        unary = _unary(colour, expected, COARSE_PULL)
        cut = self._coarse.cut(unary, COARSE_SMOOTHNESS)
        visible = F(0.6) * cut + F(0.4) * sigmoid(unary) * self._coarse.in_box
        return visible, F(OF_THE_CUT) * (2 * visible - 1) + colour

    def _occluders(self, mask: np.ndarray) -> np.ndarray:
        unary = np.where(mask, self._colours.crossing(mask) / F(OCCLUDER_SMOOTHNESS), F(0))
        # Only edges within the mask count, so that an occluder may leave it for free.
        affinities = self._coarse.affinities * _within(mask)
        found = grid_cut(unary, affinities, half_neighbourhood(mask.ndim)[0]) & mask
        return found & (found.sum() <= MOST_HIDDEN * mask.sum())

    def _fine_cut(self, expected: np.ndarray) -> np.ndarray:
        coarse, ndim = self._coarse.view, expected.ndim
        stage = self._stage(expected.size * FINER**ndim)
        smoothness = FINE_SMOOTHNESS * (stage.in_box.size / expected.size) ** (1 / ndim)
        colour = self._colours.evidence(self._colours.bins(stage.features, stage.places))
        unary = _unary(colour, coarse.resampled(expected, stage.view), FINE_PULL)
        mask = stage.cut(unary, smoothness)
        while stage.view.is_reduced:  # each finer cut may move the outline by a block or so
            coarser, stage = stage, self._stage(mask.size * FINER_IN_BAND**ndim)
            share = coarser.view.resampled(blur(mask.astype(F), 0.6), stage.view)
            band = (share > 0.03) & (share < 0.97)
            colour = self._colours.evidence(self._colours.bins(stage.features, stage.places, band))
            unary = np.where(share > 0.5, F(np.inf), F(-np.inf))
            log_odds = coarse.resampled(expected, stage.view)[band]
            unary[band] = _unary(colour, log_odds, FINE_PULL) + 4 * share[band] - 2
            mask = stage.cut(unary, 2 * smoothness)
        return mask


def _within(mask: np.ndarray) -> np.ndarray:
    """For each of `half_neighbourhood`, whether a block and that neighbour are both in the mask."""
    offsets = half_neighbourhood(mask.ndim)[0]
    both = np.zeros((len(offsets), *mask.shape), bool)
    for pair, (here, there) in zip(both, map(pairs, offsets), strict=True):
        pair[here] = mask[here] & mask[there]
    return both
