"""A trained machine, and the questions that it answers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from ...kernels.logistic import sigmoid
from ..base import MIN_PROBABILITY, SAMPLE_SIZE, Posterior
from ..blends import blended_states
from .annealing import log_normaliser
from .evidence import NOTHING, Evidence, probabilities, softplus, split
from .inference import SWEEPS, gibbs_step, log_bound, mean_field
from .learning import TrainingSet, usual_state
from .machine import Machine, State, logits_of
from .seeds import SeedModel, likely_clicks, part_centroids

CHAINS = 32
STEPS = 10  # of a chain or of mean field: from good starts, more predict no better
ANNEALING_STEPS = 3000
SAMPLE_STEPS = 200  # as in the paper
HALF_TRUSTED = 0.1  # the count at which mean-field inference believes about half of a cell


def _class_log_probs(logits: np.ndarray) -> np.ndarray:
    """One row for each row of counts: background, object, and each part given the object."""
    log_odds = split(logits)[0]
    background = -softplus(log_odds)
    parts = (logits - log_odds,) if logits.shape[1] > 1 else ()
    return np.concatenate([background, background + log_odds, *parts], 1)


def _trusted(counts: np.ndarray) -> np.ndarray:
    """Undo most of a caller's tempering.

    A count of 0.1 still moves a model whose cells all vote on a few factors. Here it would leave
    nine tenths of the cell to the machine's last guess, and a few sweeps would get nowhere.
    """
    half = np.float32(HALF_TRUSTED)
    return counts * (1 + half) / (counts[0] + counts[1] + half)


@dataclass(frozen=True, eq=False)
class Trained:
    """Chains mix slowly, so they start from the remembered shapes that suit the question best."""

    machine: Machine
    mean: State
    """Of the training set."""
    remembered: np.ndarray
    """States of the lower layer for blends of training shapes, as bool."""
    reference: float
    """The mean of `log_bound` over some given shapes: it stands in for log Z in comparisons."""
    seed_model: SeedModel | None

    @classmethod
    def of(
        cls, machine: Machine, data: TrainingSet, sources: np.ndarray, rng: np.random.Generator
    ) -> "Trained":
        chosen = np.arange(data.sample_size)
        state = usual_state(machine, data, chosen)
        seed_model = None
        if machine.parts > 1:
            seeds = likely_clicks(state.visible) if data.seeds is None else data.seeds[chosen]
            seed_model = SeedModel.learn(state.visible, seeds)
        remembered = blended_states(state.lower, sources[chosen], rng)
        trained = cls(machine, state.mean(), remembered, 0.0, seed_model)
        bounds = trained.log_bounds(data.counts[: min(len(np.unique(sources)), SAMPLE_SIZE)])
        return replace(trained, reference=float(bounds.mean()))

    @cached_property
    def log_normaliser(self) -> float:
        """log Z. It takes seconds, so it waits until it is asked for."""
        rng = np.random.default_rng(0)
        return log_normaliser(self.machine, self.mean, rng, CHAINS, ANNEALING_STEPS)

    @cached_property
    def _remembered_shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """The log-probability of each class and cell, and the parts' centroids."""
        logits = self.machine.visible_input(self.remembered.astype(np.float32))
        return _class_log_probs(logits), part_centroids(probabilities(logits))[0]

    def _settle(self, evidence: Evidence, latent: np.ndarray | None, sweeps: int) -> np.ndarray:
        """The means of the lower layer, resumed from `latent` or started from the mean shape."""
        if latent is None:
            logits, upper = logits_of(self.mean.visible[0])[None], self.mean.upper
        else:
            logits = self.machine.visible_input(latent)
            upper = sigmoid(self.machine.upper_input(latent))
        return mean_field(self.machine, evidence, evidence.expected(logits), upper, sweeps).lower

    def log_bounds(self, counts: np.ndarray) -> np.ndarray:
        """`log_bound` at its mean-field optimum, for a stack of any length."""
        bounds = []
        for batch in np.array_split(counts, math.ceil(len(counts) / SAMPLE_SIZE)):
            evidence = Evidence.of(batch, self.machine.parts)
            bounds.append(log_bound(self.machine, evidence, self._settle(evidence, None, STEPS)))
        return np.concatenate(bounds)

    def _chains(
        self, counts: np.ndarray, seeds: np.ndarray | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Samples of h¹ given counts and seeds, each with the visible layer's input."""
        log_probs, centroids = self._remembered_shapes
        scores = log_probs.reshape(len(log_probs), -1)[:, : counts.size] @ counts.ravel()
        if self.seed_model and seeds is not None:
            scores = scores + self.seed_model.log_likelihood(seeds, centroids)
        lower = self.remembered[np.argsort(-scores)[:CHAINS]].astype(np.float32)
        evidence = Evidence.of(counts[None], self.machine.parts)
        visible, rng = None, np.random.default_rng(0)
        for step in range(STEPS):
            logits = self.machine.visible_input(lower)
            if self.seed_model and seeds is not None and visible is not None:
                logits += self.seed_model.tilt(seeds, visible)
            if step >= SWEEPS:  # burnt in, as an E-step is
                yield lower, logits
            (visible, _, _), lower = gibbs_step(self.machine, evidence, lower, rng, logits)

    def by_mean_field(self, counts: np.ndarray, init: Posterior | None, sweeps: int) -> Posterior:
        evidence = Evidence.of(_trusted(counts)[None], self.machine.parts)
        lower = self._settle(evidence, None if init is None else init.latent[None], sweeps)
        logits = self.machine.visible_input(lower)
        return self._posterior(probabilities(logits)[0], lower[0], counts)

    def _averaged(
        self, counts: np.ndarray, seeds: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The visible layer's mean over the chains, and the states that they visited."""
        steps = [(h > 0, probabilities(x).mean(0)) for h, x in self._chains(counts, seeds)]
        states, means = zip(*steps, strict=True)
        return np.mean(means, 0), np.concatenate(states)

    def by_chains(self, counts: np.ndarray) -> Posterior:
        """Averaging over chains keeps the doubt that mean-field inference loses."""
        visible, states = self._averaged(counts, None)
        return self._posterior(visible, states.mean(0, np.float32), counts, states)

    def by_seeds(self, seeds: np.ndarray) -> Posterior:
        """The cells under the seeds are clamped to the object, and to their parts if it has any."""
        parts, grid = self.machine.parts, self.machine.grid
        counts = np.zeros((2 + parts * (parts > 1), *grid), np.float32)
        for part, (row, column) in enumerate(np.rint(seeds)):
            if 0 <= row < grid[0] and 0 <= column < grid[1]:
                counts[[1, 2 + part] if parts > 1 else 1, int(row), int(column)] += 1
        visible, states = self._averaged(counts, seeds)
        clicked = Evidence.of(counts[None], parts)
        visible = (clicked.labelled + clicked.unknown * visible)[0]
        return self._posterior(visible, states.mean(0, np.float32), counts, states)

    def unobserved(self) -> Posterior:
        """The training set's means, which learning makes the machine's own."""
        nothing = np.zeros((2, *self.machine.grid), np.float32)
        return self._posterior(self.mean.visible[0], self.mean.lower[0], nothing, self.remembered)

    def _posterior(
        self,
        visible: np.ndarray,
        latent: np.ndarray,
        counts: np.ndarray,
        states: np.ndarray | None = None,
    ) -> Posterior:
        inside = visible.sum(0).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
        logs = np.log([1 - inside, inside])
        shares = visible + np.float32(MIN_PROBABILITY**2)
        parts = np.log(shares / shares.sum(0)) if len(visible) > 1 else None
        agreement = float(np.vdot(logs, counts[:2]))
        return Posterior(logs[1] - logs[0], latent, agreement, spread=states, parts=parts)

    def imputation(self, counts: np.ndarray, hidden: np.ndarray, seeds: np.ndarray | None) -> float:
        """log p(bᵘ|bᵒ, sᵒ) as the paper estimates it: the mean of p(bᵘ|h) over the chains."""
        truth = counts[:2, hidden]
        scores = [
            np.tensordot(_class_log_probs(logits[..., hidden])[:, :2], truth)
            for _, logits in self._chains(counts * ~hidden, seeds)
        ]
        return float(logsumexp(scores) - np.log(np.size(scores)))

    def sample(self, n: int, rng: np.random.Generator, given: Posterior | None) -> np.ndarray:
        """The visible layer's input for `n` states of the lower layer."""
        belief = given or self.unobserved()
        if belief.spread is None:
            states = rng.binomial(1, belief.latent, (n, len(belief.latent)))
        else:
            states = rng.choice(belief.spread, n, replace=n > len(belief.spread))
        lower = states.astype(np.float32)
        for _ in range(0 if given else SAMPLE_STEPS):
            lower = gibbs_step(self.machine, NOTHING, lower, rng)[1]
        return self.machine.visible_input(lower)
