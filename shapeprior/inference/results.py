"""From an estimate on the model's grid to a `Fit` in the caller's image."""

from dataclasses import dataclass, replace

import numpy as np

from ..correction import verdict
from ..geometry import windows
from ..geometry.windows import Window
from ..protocol import MAX_LOG_ODDS, Fit, Parts
from ..registration.fitting import Estimate, Fitter
from ..registration.locating import centered
from ..registration.observation import Observation

CERTAIN = np.float32(4 * MAX_LOG_ODDS)  # evidence that no prediction outweighs


@dataclass(frozen=True)
class Fits:
    """Makes the fits of a prior with these part labels, learned from this many shapes."""

    fitter: Fitter
    labels: tuple[int, ...]
    shapes: int

    def window(self, seen: Observation, estimate: Estimate) -> Window:
        footprint = windows.footprint(self.fitter.matrix(estimate.pose), self.fitter.frame.grid)
        return windows.clipped(windows.union(footprint, seen.extent or footprint), seen.shape)

    def empty(self, seen: Observation) -> Fit:
        nowhere = replace(
            self.fitter.unobserved,
            log_odds=np.full(self.fitter.frame.grid, -MAX_LOG_ODDS, np.float32),
        )
        window = seen.extent or windows.whole((0,) * len(seen.shape))
        nothing = np.zeros(windows.shape_of(window), np.float32)
        fit = self._unjudged(Estimate(centered(seen), nowhere), seen.shape, window, nothing)
        return replace(fit, observed=seen.votes(window), status="empty", state=None)

    def unobserved(self, estimate: Estimate, shape: tuple[int, ...]) -> Fit:
        footprint = windows.footprint(self.fitter.matrix(estimate.pose), self.fitter.frame.grid)
        window = windows.clipped(footprint, shape)
        return self._unjudged(
            estimate, shape, window, np.zeros(windows.shape_of(window), np.float32)
        )

    def believing(self, seen: Observation, estimate: Estimate) -> Fit:
        window = self.window(seen, estimate)
        votes = seen.votes(window).astype(np.float32)
        with np.errstate(divide="ignore"):
            return self.judged(
                seen, estimate, window, (2 * np.arctanh(votes)).clip(-CERTAIN, CERTAIN)
            )

    def judged(
        self,
        seen: Observation,
        estimate: Estimate,
        window: Window,
        evidence: np.ndarray,
        likeness: float | None = None,
    ) -> Fit:
        fit = self._unjudged(estimate, seen.shape, window, evidence)
        parts = fit.parts
        if parts and seen.parts is not None:
            parts = replace(parts, observed=seen.parts[:, *window])
        observed = None if seen.are_log_ratios else seen.votes(window)
        return verdict.judged(replace(fit, observed=observed, parts=parts), self.shapes, likeness)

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
