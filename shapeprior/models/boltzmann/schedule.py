"""The three stages of training on one count of iterations, so that a run can stop and go on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .learning import TrainingSet, ascend, stacked, upper_training_set
from .machine import Machine

RATE, RATE_SUITS = 0.005, 800  # Adam's, and from how many joint iterations; shorter runs hurry
MAX_RATE = 0.015
REVISION = 0.4  # of the joint stage is repeated when a trained machine meets more shapes
FINAL_RATE = 0.05  # of the first


@dataclass(frozen=True)
class Schedule:
    """Sizes and iterations with the defaults filled in, and how many iterations are `done`."""

    patch: tuple[int, ...]
    patch_units: int
    upper_units: int
    pretraining: int
    joint: int
    batch: int
    done: int = 0

    @property
    def total(self) -> int:
        return 2 * self.pretraining + self.joint

    def revising(self) -> "Schedule":
        """If it is finished, wound back a little."""
        if self.done < self.total:
            return self
        return replace(self, done=self.total - int(REVISION * self.joint))

    def run(
        self, machine: Machine, data: TrainingSet, rng: np.random.Generator
    ) -> Iterator[tuple[Machine, int]]:
        """Train `machine` in place. After each iteration, yield a point to resume from."""
        rate = np.clip(RATE * np.sqrt(RATE_SUITS / self.joint), RATE, MAX_RATE)
        steady = np.full(self.pretraining, rate)
        first_layer = ascend(machine, data, steady[self.done :], self.batch, rng)
        for done, _ in enumerate(first_layer, self.done + 1):
            yield machine, done
        if not machine.upper_bias.size:
            codes = upper_training_set(machine, data, rng)
            top = Machine.restricted(codes.mean, codes.mean.shape[1:], self.upper_units, rng)
            for _ in ascend(top, codes, steady, self.batch, rng):
                yield machine, self.pretraining  # this stage is too quick to be worth saving
            machine = stacked(machine, top, codes)
        first = max(self.done, 2 * self.pretraining)
        falling = rate * np.linspace(1, FINAL_RATE, self.joint)[first - 2 * self.pretraining :]
        yield machine, first
        for done, _ in enumerate(ascend(machine, data, falling, self.batch, rng), first + 1):
            yield machine, done
