"""The three stages of training on one count of iterations, so that a run can stop and go on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .learning import MAX_UNITS, TrainingSet, ascend, stacked, upper_training_set
from .machine import Machine, patch_corners

SHAPE_RANGE = 10, 200  # fewer or more shapes are planned for as these are
UNITS_PER_SHAPE, ITERATIONS_PER_SHAPE = 8, 10
LOWER_PER_UPPER = 10  # units, as in the paper
OVERLAP = 0.125  # of the grid's side: the paper's 4 cells in 32
RATE, SHORT_RUN = 0.005, 800  # Adam's; a run of fewer iterations takes longer steps
REVISION = 0.4  # of the joint stage is repeated when a trained machine meets more shapes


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
        cells, planned = math.prod(grid), int(np.clip(shapes, *SHAPE_RANGE))
        units = min(UNITS_PER_SHAPE * planned, cells, MAX_UNITS)
        chosen: dict[str, Any] = {
            "overlap": max(round(OVERLAP * math.sqrt(cells)), 1),
            "hidden": (units, math.ceil(units / LOWER_PER_UPPER)),
            "iterations": ITERATIONS_PER_SHAPE * planned,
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
        rate = RATE * np.sqrt(max(SHORT_RUN / max(self.joint, self.pretraining), 1))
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
        falling = np.linspace(rate, 0, self.joint, endpoint=False)[first - 2 * self.pretraining :]
        yield machine, first
        for done, _ in enumerate(ascend(machine, data, falling, self.batch, rng), first + 1):
            yield machine, done
