"""The three stages of training on one count of iterations, so that a run can stop and go on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .learning import TrainingSet, ascend, stacked, upper_training_set
from .machine import Machine, patch_corners

UNITS_PER_SIDE, UNITS_PER_SHAPE = 32, 8  # in the lower layer; the smaller number holds
FEWEST_UNITS, MOST_UNITS = 32, 1000
LOWER_PER_UPPER, FEWEST_UPPER = 10, 4
OVERLAP = 1 / 8  # of the grid's side
ITERATIONS_PER_SHAPE = 10
FEWEST_ITERATIONS, MOST_ITERATIONS = 100, 2000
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

    @classmethod
    def plan(cls, settings: dict[str, Any], grid: tuple[int, ...], shapes: int) -> "Schedule":
        """Fill in an `SBM`'s settings: sizes from the grid, and iterations from the shapes."""
        side = np.sqrt(np.prod(grid))
        wanted = min(int(UNITS_PER_SIDE * side), UNITS_PER_SHAPE * shapes)
        units = min(max(wanted, FEWEST_UNITS), MOST_UNITS)
        chosen = {
            "overlap": max(round(OVERLAP * side), 1),
            "hidden": (units, max(units // LOWER_PER_UPPER, FEWEST_UPPER)),
            "iterations": min(
                max(ITERATIONS_PER_SHAPE * shapes, FEWEST_ITERATIONS), MOST_ITERATIONS
            ),
            **{name: value for name, value in settings.items() if value is not None},
        }
        (lower, upper), joint = chosen["hidden"], chosen["iterations"]
        patch = tuple(min((size + chosen["overlap"] + 1) // 2, size) for size in grid)
        patch_units = -(-lower // len(patch_corners(grid, patch)))
        pretraining = chosen.get("pretraining", joint // 2)
        return cls(patch, patch_units, upper, pretraining, joint, chosen["batch"])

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
