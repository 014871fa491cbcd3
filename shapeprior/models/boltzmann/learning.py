"""Layer-wise pretraining, then joint EM: equations 8 to 16."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...kernels.boltzmann import adam_ascent
from ..base import MIN_PROBABILITY
from .evidence import NOTHING, Evidence
from .inference import SWEEPS, gibbs_step, mean_field
from .machine import Machine, State, logits_of
from .seeds import part_centroids, seed_pull

DECAY = 2e-4  # of the weights
BETAS = (0.8, 0.99)  # how slowly Adam's two moments forget
WARM_UP = 20  # iterations: the rate rises over these, and the centres average over as many
MAX_UNITS = 1000  # in the lower layer, by default
MAX_VALUES = 4_000_000  # examples × cells or units in a statistic, which bounds the memory


@dataclass(frozen=True)
class TrainingSet:
    """Counts ``(n, rows, *grid)``, and the seeds that divide their unlabelled cells."""

    counts: np.ndarray
    parts: int
    seeds: np.ndarray | None = None
    sigma: float = 1.0
    """In cells."""

    @property
    def sample_size(self) -> int:
        """How many examples a statistic is taken from; the given shapes come first."""
        return min(len(self.counts), MAX_VALUES // max(self.counts[0, 0].size, MAX_UNITS))

    def pick(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(len(self.counts), min(count, len(self.counts)), replace=False)

    @cached_property
    def _guessed_seeds(self) -> np.ndarray:
        """A missing seed starts in its usual place, moved as the shape's other seeds are."""
        assert self.seeds is not None
        usual, seen = np.nanmean(self.seeds, 0), ~np.isnan(self.seeds)
        moves = np.nansum(self.seeds - usual, 1, keepdims=True) / (1 + seen.sum(1, keepdims=True))
        return np.where(seen, self.seeds, usual + moves)

    def evidence(self, chosen: np.ndarray, visible: np.ndarray | None = None) -> Evidence:
        """Of some examples. Given q(m), a missing seed moves to its mean: the part's centroid."""
        evidence = Evidence.of(self.counts[chosen], self.parts)
        if self.seeds is None or evidence.unlabelled.max() < MIN_PROBABILITY:
            return evidence
        seeds = self._guessed_seeds[chosen]
        if visible is not None:
            centroids, sizes = part_centroids(visible)
            seeds = np.where(np.isnan(self.seeds[chosen]) & (sizes > 1), centroids, seeds)
        return replace(evidence, pull=seed_pull(seeds, self.counts.shape[2:], self.sigma))

    @cached_property
    def mean(self) -> np.ndarray:
        """Of the visible layer, from the data alone."""
        evidence = self.evidence(np.arange(self.sample_size))
        indifferent = np.zeros((1, self.parts, *self.counts.shape[2:]), np.float32)
        seen = replace(evidence, unknown=0 * evidence.unknown).expected(indifferent)
        return seen.sum(0) / ((1 - evidence.unknown).sum(0) + MIN_PROBABILITY)

    def e_step(self, machine: Machine, chosen: np.ndarray, upper: np.ndarray) -> State:
        """q of equation 9 for some examples, starting from the usual state of the upper layer."""
        evidence = self.evidence(chosen)
        visible = evidence.labelled
        if not evidence.is_complete:
            visible = evidence.expected(logits_of(self.mean)[None])
        if self.seeds is not None and np.isnan(self.seeds[chosen]).any():
            evidence = self.evidence(chosen, visible)
        return mean_field(machine, evidence, visible, upper, SWEEPS)


def gradient(machine: Machine, data: State, model: State, centre: State) -> Machine:
    """Of equation 16: the data's statistics less the model's.

    Those of the weights are taken about a `centre`. That leaves the optimum where it is, and keeps
    the weights from doing the biases' work, which is what makes deep machines hard to train.
    """
    visible, lower, upper = (
        np.concatenate(pair) - c for *pair, c in zip(data, model, centre, strict=True)
    )
    sizes = [len(data.lower), len(model.lower)]
    signs = np.repeat([1 / sizes[0], -1 / sizes[1]], sizes).astype(np.float32)
    lower_bias = signs @ lower
    lower *= signs[:, None]
    shared = machine.patches(visible).T @ lower.reshape(-1, machine.patch_weights.shape[-1])
    return Machine(
        np.tensordot(signs, visible, 1),
        lower_bias,
        signs @ upper,
        shared.reshape(machine.patch_weights.shape),
        lower.T @ upper,
    )


def recentre(machine: Machine, step: Machine, centre: State) -> None:
    """Take from the biases what a `step` of the weights has added to the inputs at the `centre`."""
    machine.visible_bias[:] -= step.visible_input(centre.lower)[0] - step.visible_bias
    moved = step.from_visible(centre.visible) + step.from_upper(centre.upper)
    machine.lower_bias[:] -= moved[0] - step.lower_bias
    machine.upper_bias[:] -= (centre.lower @ step.upper_weights)[0]


def usual_state(machine: Machine, data: TrainingSet, chosen: np.ndarray) -> State:
    """The E-step, when the usual state of the upper layer is not yet known."""
    undecided = np.full((1, len(machine.upper_bias)), np.float32(0.5))
    return data.e_step(machine, chosen, data.e_step(machine, chosen, undecided).mean().upper)


def ascend(
    machine: Machine, data: TrainingSet, rates: np.ndarray, batch: int, rng: np.random.Generator
) -> Iterator[None]:
    """Stochastic approximation with persistent chains, in place; yields after each of `rates`."""
    start = usual_state(machine, data, data.pick(batch, rng))
    centre, chains = start.mean(), rng.binomial(1, start.lower).astype(np.float32)
    moments = {name: np.zeros((2, a.size), np.float32) for name, a in machine.arrays.items()}
    for iteration, rate in enumerate(rates, 1):
        posterior = data.e_step(machine, data.pick(batch, rng), centre.upper)
        for usual, now in zip(centre, posterior.mean(), strict=True):
            usual += (now - usual) / WARM_UP
        fantasy, chains = gibbs_step(machine, NOTHING, chains, rng)
        step = gradient(machine, posterior, fantasy, centre)
        rate *= min(iteration / WARM_UP, 1) * np.sqrt(1 - BETAS[1] ** iteration)
        for name, values in machine.arrays.items():
            decay = DECAY if name.endswith("weights") else 0.0
            slope = step.arrays[name]  # which the kernel turns into the step that it takes
            adam_ascent(values.ravel(), slope.ravel(), moments[name], BETAS, rate, decay)
        recentre(machine, step, centre)
        yield


def upper_training_set(
    machine: Machine, data: TrainingSet, rng: np.random.Generator
) -> TrainingSet:
    """What the lower layer makes of the shapes, as one row of cells for a second machine."""
    no_upper_layer = np.zeros((1, 0), np.float32)
    lower = data.e_step(machine, data.pick(data.sample_size, rng), no_upper_layer).lower
    return TrainingSet(np.stack([1 - lower, lower], 1)[:, :, None], 1)


def stacked(bottom: Machine, top: Machine, data: TrainingSet) -> Machine:
    """One deep machine from two restricted ones; `data` is what the top one learned from.

    Each of them alone accounts for how the lower units go together. So that this is not counted
    twice, the top one's weights are halved, about the means of both its layers.
    """
    weights = top.patch_weights[0, 0] / 2
    lower = data.mean[0, 0]
    upper = usual_state(top, data, np.arange(len(data.counts))).lower.mean(0)
    return replace(
        bottom,
        lower_bias=bottom.lower_bias - weights @ upper,
        upper_bias=top.lower_bias + lower @ weights,
        upper_weights=weights,
    )
