"""Finding the prior's object in a segmenter's output, and judging whether it is there at all."""

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.overlap import overlap
from ..geometry.resample import blur
from ..geometry.windows import Window
from ..inputs import Spacing
from ..protocol import Fit, ShapePrior, Status
from .faults import size_of
from .prediction import Prediction
from .shape_term import ShapeTerm, logit
from .view import View, widened

F = np.float32
EVIDENCE_LIMIT, EVIDENCE_BIAS = 4.6, 0.4  # nats; gaps are commoner than clutter
SPRAWL = 4  # a view with this many times the fit's volume is mostly clutter, and too coarse
LEAST_BLOCKS = 24  # a speck has no shape
LEAST_THIN, SPECK = 96, 0.015  # a thin piece has so many blocks, or this share of a thumbnail
LEAST_PIECE = 0.1  # of a mask
CLEARLY_BETTER = 0.03  # in overlap
LEAST_CONTRAST = 0.08  # between the mean probabilities in and around blobs that are more than noise
EXPLAINED = {True: 0.35, False: 0.58}
"""Of a map's own contrast, that a shape must reach; by whether the prior took it for its object."""
LEAST_OTHER = 0.2  # of the object's size: a smaller component is no second object
OTHER_OVERLAP = 0.7  # with its own prediction, of a component that is one
TWIN_SIZE, TWIN_OVERLAP = 0.8, 0.93  # of the kept object's, that its twin reaches


class Look:
    """A segmenter's output in a coarse view, and a first fit to it.

    Attributes
    ----------
    inside, parts
        The probabilities of the object and of its parts, in the view's blocks.
    is_severed
        Whether the object is in more pieces than the prior expects.
    """

    def __init__(
        self, seen: Prediction, prior: ShapePrior, window: Window, spacing: Spacing
    ) -> None:
        self._seen, self._prior, self._spacing = seen, prior, spacing
        self.view = View.for_prior(prior, seen.shape, window, spacing)
        classes = self.view.reduced(seen.read).clip(0, 1)
        self.inside, self.parts = classes[0], classes[1:]
        self.fit = self._search(self.inside)
        pieces, count = _large_components(self.inside > 0.5)
        self.is_severed = count > max(_large_components(self.fit.object_log_odds > 0)[1], 1)
        if self.is_severed:  # the search may have settled for one piece
            spanning = self._search(self.inside, windows.bounds(pieces))
            if _agreement(spanning, pieces) > _agreement(self.fit, pieces) + CLEARLY_BETTER:
                self.fit = spanning

    def term(self, box: Window | None = None) -> ShapeTerm:
        """A new one, for maps of this view."""
        return ShapeTerm(self._prior, box=box, spacing=self.view.spacing)

    def _search(self, probability: np.ndarray, box: Window | None = None) -> Fit:
        return self.term(box).infer(logit(probability, EVIDENCE_LIMIT) + F(EVIDENCE_BIAS), None)

    def closer(self) -> "Look":
        """A look at the object alone, if this one cuts it off or is mostly spent on clutter."""
        view, fit = self.view, self.fit
        if np.count_nonzero(fit.object_log_odds > 0) >= LEAST_BLOCKS:
            window = windows.footprint(view.matrix @ fit.grid_matrix, fit.grid_log_odds.shape)
        elif view.is_reduced:
            densest = np.array(np.unravel_index(blur(self.inside, 1).argmax(), view.shape))
            window = view.in_pixels(windows.between(densest - 6, densest + 7))
        else:
            return self
        window = windows.clipped(window, view.image_shape)
        needed, covered = (np.prod(windows.shape_of(one)) for one in (window, view.window))
        is_coarse = view.is_reduced and covered > SPRAWL * needed
        if windows.union(window, view.window) == view.window and not is_coarse:
            return self
        return Look(self._seen, self._prior, widened(window, 0.15), self._spacing)

    def verdict(self, fit: Fit) -> Status:
        """A shape can be fitted to anything. It is there only if the map sets it off."""
        smooth = blur(self.inside, 2.0)
        body = smooth > 0.5
        if is_thin := np.count_nonzero(body) < LEAST_BLOCKS:  # or there are only specks
            least = np.clip(SPECK * np.prod(self._seen.shape), LEAST_BLOCKS, LEAST_THIN)
            body = _large_components(self.inside > self.inside.max() / 2, least)[0]
        if self._seen.extent is None or not body.any():
            return "empty"
        if body.all():
            return "poor_fit"
        needed = EXPLAINED[self.fit.status == "ok"] * _contrast(self.inside, body)
        if _contrast(self.inside, self._shown(fit)) > needed:
            return "ok"
        is_real = is_thin or _contrast(smooth, body) > LEAST_CONTRAST
        return "poor_fit" if is_real else "empty"

    def _shown(self, fit: Fit) -> np.ndarray:
        """A fit's shape, less the parts that the map does not have at all."""
        shape = fit.object_log_odds > 0
        if not len(self.parts):
            return shape
        is_seen = np.array([part.max() > 0.5 for part in self.parts])
        return shape & is_seen[self.view.part_shares(self.view.lifted(fit)).argmax(0)]

    def others(self, fit: Fit) -> tuple[Fit, ...]:
        """Fits to the components that lie apart from a fit, and are like the prior's object."""
        shape = self.view.lowered(fit).object_log_odds > 0
        components = ndi.label(self.inside > 0.5)[0]
        sizes = np.bincount(components.ravel())
        covered = np.bincount(components[shape], minlength=len(sizes))
        is_large = sizes > max(LEAST_OTHER * shape.sum(), LEAST_BLOCKS)
        is_apart = covered < LEAST_PIECE * sizes
        kept = ~is_apart[components] & (components > 0)
        found = []
        for number in 1 + np.flatnonzero((is_large & is_apart)[1:]):
            other = self._search(component := components == number)
            agreement = _agreement(other, component)
            is_plain = other.status == "ok" and agreement > OTHER_OVERLAP
            if is_plain or self._is_twin(sizes[number], agreement, kept):
                found.append(self.view.lifted(other))
        return tuple(found)

    def _is_twin(self, size: int, agreement: float, kept: np.ndarray) -> bool:
        """However unusual the kept object is, one as large that fits as well is a second."""
        if not kept.any() or size < TWIN_SIZE * np.count_nonzero(kept):
            return False
        return agreement > TWIN_OVERLAP * _agreement(self._search(kept), kept)


def _agreement(fit: Fit, mask: np.ndarray) -> float:
    return overlap(fit.object_log_odds > 0, mask)


def _large_components(mask: np.ndarray, least: float | None = None) -> tuple[np.ndarray, int]:
    """A mask without its small pieces, and how many are left."""
    components = ndi.label(mask, np.ones((3,) * mask.ndim))[0]
    sizes = np.bincount(components[mask], minlength=1)
    is_large = sizes > (least or LEAST_PIECE * sizes.sum())
    return is_large[components], int(is_large.sum())


def _contrast(probability: np.ndarray, shape: np.ndarray) -> float:
    """How much higher the map is in a shape than in a band around it."""
    around = (blur(shape.astype(F), 0.05 * size_of(shape) + 0.5) > 0.05) & ~shape
    if not (shape.any() and around.any()):
        return 0.0
    return float(probability[shape].mean() - probability[around].mean())
