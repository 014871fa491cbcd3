"""The shape prior as one more term in the energy of a loop that someone else owns."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import Box, Spacing, as_numbers, as_probability, as_weight
from ..protocol import Fit, ShapePrior

MAX_PULL = 8.0  # nats: strong evidence can always overrule the prior
MASK_EVIDENCE = 3.0  # nats: a host's mask is right about 19 times in 20


class ShapeTerm:
    """Turns a host's current state into the prior's log-odds, and keeps the warm start.

    Parameters
    ----------
    prior
        Anything that follows `shapeprior.ShapePrior`.
    weight
        Multiplies the log-odds.
    box
        A loose box around the object.
    spacing
        The pixel size along each axis.

    Attributes
    ----------
    fit : Fit or None
        The latest fit. Set it to None to search for the pose afresh.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(4)
    >>> term = ShapeTerm(sp.train(masks[:3]))
    >>> term.update(mask=masks[3]).shape
    (240, 320)
    """

    def __init__(
        self,
        prior: ShapePrior,
        *,
        weight: float = 1.0,
        box: Box | None = None,
        spacing: Spacing = None,
    ) -> None:
        if not isinstance(prior, ShapePrior):
            raise ValueError(
                f"prior must follow shapeprior.ShapePrior, and a {type(prior).__name__} does not; "
                "get one from shapeprior.train or shapeprior.load"
            )
        self.prior, self.weight = prior, as_weight(weight)
        self.fit: Fit | None = None
        # A user's own prior need not know about spacing unless it is used.
        self._options: dict[str, Any] = {"box": box} | ({} if spacing is None else {"spacing": spacing})

    def update(
        self,
        *,
        mask: ArrayLike | None = None,
        probability: ArrayLike | None = None,
        phi: ArrayLike | None = None,
        inside: Literal["positive", "negative"] | None = None,
        evidence: ArrayLike | None = None,
    ) -> np.ndarray:
        """The prior's log-odds for the host's state, which is given in one of four forms.

        Parameters
        ----------
        mask, probability
            The host's current labelling.
        phi, inside
            A level-set function, and its sign inside the object.
        evidence
            Log-likelihood ratios of object against background; 0 means unknown.

        Returns
        -------
        ndarray of float32
            Positive inside, finite and clipped. All zero if the state holds no object.
        """
        ratios = self._as_evidence(mask, probability, phi, inside, evidence)
        self.fit = self.prior.infer(ratios, init=self.fit, **self._options)
        strength = np.float32(self.weight * (self.fit.status != "empty"))
        return strength * self.fit.object_log_odds.clip(-MAX_PULL, MAX_PULL)

    def repair(self, observed: np.ndarray) -> Fit:
        """The robust fit of a host's final mask, from the warm start."""
        self.fit = self.prior.robust_fit(observed, init=self.fit, **self._options)
        return self.fit

    def _as_evidence(
        self,
        mask: ArrayLike | None,
        probability: ArrayLike | None,
        phi: ArrayLike | None,
        inside: str | None,
        evidence: ArrayLike | None,
    ) -> ArrayLike:
        if sum(state is not None for state in (mask, probability, phi, evidence)) != 1:
            raise ValueError("pass exactly one of mask=, probability=, phi= and evidence=")
        if evidence is not None:
            return evidence
        ndim = self.prior.ndim
        if phi is not None:
            if inside not in ("positive", "negative"):
                raise ValueError('with phi=, say its sign in the object: inside="positive" or "negative"')
            level = as_numbers(phi, "phi", ndim)
            state = level > 0 if inside == "positive" else level < 0
        elif mask is not None:
            state = as_probability(mask, "mask", ndim) > 0.5
        else:
            state = as_probability(np.asarray(probability), "probability", ndim)
        if state.dtype == bool:
            return np.where(state, np.float32(MASK_EVIDENCE), np.float32(-MASK_EVIDENCE))
        with np.errstate(divide="ignore"):
            return np.log(state / (1 - state)).clip(-MAX_PULL, MAX_PULL)
