"""The loop of `graph_cut`: colour, shape and cut take turns on a coarse view of the photo.

The weights below were fitted once, on training photos and made-up scenes, with and without posts.
"""

import numpy as np

from ..appearance.features import denoised
from ..geometry import windows
from ..geometry.resample import blur
from ..geometry.windows import Window
from ..kernels.logistic import sigmoid
from ..protocol import Fit
from .colours import ColourModel
from .cut_stage import CutStage
from .shape_term import ShapeTerm
from .view import View
from .viewed_term import ViewedTerm

F = np.float32
SURROUNDINGS = 0.12  # of the box's size, on each side: the sample of the background
COARSE_BLOCKS = 12_000  # in the box
FINER, FINER_IN_BAND = 2, 4  # along each axis: the next cut of the whole box, and each of a band
NEARLY_FULL = 0.6  # of the pixels: so many blocks are not worth the resampling
ASKS_THE_PRIOR = True, True, False, True  # in each round; colours and cut take turns in all
ROUNDS_WITHOUT_OCCLUDERS = 2  # at first, the outline is too rough to tell what crosses it
SEARCHES = 3  # for an object without a box
FOUND_MARGIN = 0.08  # of its size, on each side of the box that it then gets

# Evidence, in nats.
OUTSIDE = -2.0  # beyond the box; not more, since the object's tip may stick out
SCRIBBLED = 8.0
OF_THE_CUT = 2.0
LEAST_CONTRAST = 0.25  # on an object, over that around it: noise reaches 0.06, and photos 1 to 6
POSSIBLE = -4.0  # by the prior: what looks like the object there is boxed with it
RULED_OUT = -6.5  # by the prior, so far from the shape that the cut need not look there

# The first guess is that the middle of the box is object.
MIDDLE_CHANCE, MIDDLE_FALLOFF = 0.8, 6.5  # the second for each squared side of the box
RIM_POWER = 2.3  # keeps the first sample of the background to the rim
PLACE_SAY, COLOUR_SAY, FIRST_LOCALITY = 0.5, 0.65, 0.3
FIRST_GAIN, FIRST_BIAS = 1.4, -0.14

# What a block teaches the colours, where shape and cut disagree.
MISSED_AS_OBJECT, MISSED_AS_BACKGROUND, EXTRA_AS_BACKGROUND = 0.62, 0.14, 0.35
SCRIBBLES_SHARE = 0.2  # of the counts, however few pixels were drawn

# The energy of a cut.
COLOUR_WEIGHT = 1.7
OBJECT_BONUS = 0.6  # offsets a cut's taste for short outlines, which would cost the legs
RELIEF, RELIEF_WIDTHS, RELIEF_LIMIT = 1.5, (0.7, 3.0), 3.0  # the same, for what stands out locally
OCCLUSION = 0.05  # the chance that a block of the shape is hidden
COARSE_PULL, FINE_PULL = 0.3, 0.45  # of the prior's log-odds, which are overconfident in a loop
COARSE_SMOOTHNESS, FINE_SMOOTHNESS = 8.7, 4.5
CUT_SHARE = 0.6  # of a round's result; the rest is its unaries', so that no round is final
BAND_BLUR, BAND_DEPTH, BAND_LOYALTY = 0.6, 0.47, 4.0  # a finer cut stays near the last outline
NEAR_OCCLUDER = 0.15  # generous, or the finer mask would leave slivers of itself along it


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
        self._full = View(shape, windows.grown(box, SURROUNDINGS * size + 1), term.spacing, np.inf)
        self._features = self._full.features(pixels)
        blocks = COARSE_BLOCKS * np.prod(self._full.shape) / size.prod()
        fine, coarse = self._view(blocks * FINER ** len(shape)), self._view(blocks)
        features = denoised(self._full.resampled(self._features, fine))
        self._fine = CutStage(fine, features, box, marks)
        self._coarse = CutStage(coarse, fine.resampled(features, coarse), box, marks)
        self._colours = ColourModel(self._coarse.features, self._coarse.places)
        self._term = ViewedTerm(term, coarse)

    def _view(self, blocks: float) -> View:
        is_near_full = NEARLY_FULL * np.prod(self._full.shape) < blocks
        return self._full if is_near_full else self._full.rescaled(blocks)

    @property
    def fit(self) -> Fit | None:
        """The prior's latest, to the image."""
        return self._term.fit

    def look_for_object(self) -> Window | None:
        """A loose box around the object, wherever it is."""
        evidence = self._first_evidence(self._coarse.scribbled_middle())
        visible = sigmoid(evidence)
        for _ in range(SEARCHES):
            self._term.forget()
            expected = self._ask(evidence)
            visible, evidence = self._coarse_cut(self._recolour(expected, visible), expected)
        if blocks := windows.bounds(((visible > 0.5) & (expected > POSSIBLE)) | (expected > 0)):
            found = self._coarse.view.in_pixels(blocks)
            return windows.grown(found, FOUND_MARGIN * np.array(windows.shape_of(found)))
        return None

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

    def blocks_of(self, mask: np.ndarray) -> np.ndarray:
        """A mask of the image, on the coarse view."""
        return self._coarse.view.reduced(mask.__getitem__) > 0.5

    def is_set_off(self, inside: np.ndarray) -> bool:
        """Whether some blocks differ in colour from the rest of the box, as a real object does."""
        outside = self._coarse.in_box & ~inside
        if not (inside.any() and outside.any()):
            return False
        colour = self._colours.learn(inside, outside, locality=0)
        return bool(colour[inside].mean() - colour[outside].mean() > LEAST_CONTRAST)

    def hidden(self, inside: np.ndarray) -> np.ndarray:
        """The pixels where something lies in front of some blocks."""
        occluders = self._coarse.view.resampled(self._occluders(inside), self._full)
        return self._full.in_image(occluders > NEAR_OCCLUDER, False)

    def _occluders(self, mask: np.ndarray) -> np.ndarray:
        return self._coarse.occluders(mask, self._colours.crossing(mask))

    def _learn(self, inside: np.ndarray, outside: np.ndarray, locality: float = 1.0) -> np.ndarray:
        if (marks := self._coarse.marks) is not None:
            inside, outside = (
                np.where(marks == 0, weights, drawn * _emphasis(drawn, weights))
                for weights, drawn in ((inside, marks > 0), (outside, marks < 0))
            )
        return self._colours.learn(inside, outside, locality)

    def _first_evidence(self, middle: list[float]) -> np.ndarray:
        """Colours that are commoner in the middle of the box than at its rim are the object's."""
        places, in_box = self._coarse.places, self._coarse.in_box
        distance = sum(np.square(at - F(m)) for at, m in zip(places, middle, strict=True))
        likely = F(MIDDLE_CHANCE) * np.exp(distance * F(-MIDDLE_FALLOFF)) * in_box
        evidence = self._learn(likely, (1 - likely) ** F(RIM_POWER), FIRST_LOCALITY)
        by_place = F(PLACE_SAY) * np.log((likely + F(0.01)) / (1 - likely))
        for _ in range(2):  # EM takes the background that shows in the middle out of the object
            inside = sigmoid(F(COLOUR_SAY) * evidence + by_place) * in_box
            outside = (1 - inside) * (1 - likely)
            evidence = self._learn(inside * np.cbrt(likely), outside, FIRST_LOCALITY)
        return F(FIRST_GAIN) * evidence + F(FIRST_BIAS)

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
        inside = shape * visible + F(MISSED_AS_OBJECT) * missed
        disputed = F(MISSED_AS_BACKGROUND) * missed + F(EXTRA_AS_BACKGROUND) * extra
        return self._learn(inside, 1 - shape - extra + disputed)

    def _coarse_cut(
        self, colour: np.ndarray, expected: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How visible each block is; and that as evidence."""
        near, far = (blur(colour.clip(-RELIEF_LIMIT, RELIEF_LIMIT), w) for w in RELIEF_WIDTHS)
        unary = _unary(colour + F(RELIEF) * (near - far), expected, COARSE_PULL)
        cut = self._coarse.cut(unary, COARSE_SMOOTHNESS, colour)
        visible = F(CUT_SHARE) * cut + F(1 - CUT_SHARE) * sigmoid(unary) * self._coarse.in_box
        return visible, F(OF_THE_CUT) * (2 * visible - 1) + colour

    def _fine_cut(self, expected: np.ndarray) -> np.ndarray:
        coarse, stage, colours = self._coarse.view, self._fine, self._colours
        smoothness = FINE_SMOOTHNESS * (stage.in_box.size / expected.size) ** (1 / expected.ndim)
        colour = colours.evidence(colours.bins(stage.features, stage.places))
        unary = _unary(colour, coarse.resampled(expected, stage.view), FINE_PULL)
        mask = stage.cut(unary, smoothness, colour)
        while stage.view.is_reduced:  # each finer cut may move the outline by a block or so
            view = self._view(mask.size * FINER_IN_BAND**mask.ndim)
            depth = stage.view.resampled(blur(mask.astype(F), BAND_BLUR) - F(0.5), view)
            features = self._full.resampled(self._features, view)
            stage, band = CutStage(view, features, self._box, self._marks), abs(depth) < BAND_DEPTH
            colour = colours.evidence(colours.bins(features, stage.places, band))
            unary = np.copysign(F(np.inf), depth)
            unary[band] = _unary(colour, coarse.resampled(expected, view)[band], FINE_PULL)
            mask = stage.cut(unary + F(BAND_LOYALTY) * depth, 2 * smoothness)
        return mask


def _emphasis(drawn: np.ndarray, weights: np.ndarray) -> float:
    """What each scribbled block counts for."""
    return max(1, SCRIBBLES_SHARE * weights.sum() / max(drawn.sum(), 1))
