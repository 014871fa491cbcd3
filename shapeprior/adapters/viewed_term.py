"""Asking the prior in the blocks of a view, whether or not it can take them."""

import numpy as np

from ..inputs import as_window
from ..protocol import Fit
from .shape_term import ShapeTerm
from .view import View, takes_views


class ViewedTerm:
    """A shape term in the blocks of a view. A prior that may not take those is shown the image."""

    def __init__(self, term: ShapeTerm, view: View) -> None:
        self._view, self._term, self.weight = view, term, term.weight
        self._is_direct = takes_views(term.prior, view.image_shape, term.spacing)
        if self._is_direct:
            box = term.box and view.in_blocks(as_window(term.box, view.image_shape))
            self._term = ShapeTerm(term.prior, weight=term.weight, box=box, spacing=view.spacing)

    @property
    def fit(self) -> Fit | None:
        """The latest, to the image."""
        fit = self._term.fit
        return self._view.lifted(fit) if fit and self._is_direct else fit

    def forget(self) -> None:
        """Search for the pose afresh next time."""
        self._term.fit = None

    def update(self, evidence: np.ndarray, beyond: float) -> np.ndarray:
        """As `ShapeTerm.update`, given also the evidence `beyond` the view."""
        if self._is_direct:
            return self._term.update(evidence=evidence)
        log_odds = self._term.update(evidence=self._view.in_image(evidence, beyond))
        return self._view.reduced(log_odds.__getitem__)
