"""Refusals that models share. Each names the setting or the model."""

from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

LARGEST = 1e6  # of a width or scale, and of its inverse: their squares must fit float32


def require_choice(choices: Collection[object], **settings: object) -> None:
    for name, value in settings.items():
        if value not in tuple(choices):
            listed = ", ".join(map(repr, choices))
            raise ValueError(f"{name} must be one of {listed}, not {value!r}")


def require_whole(least: int, *, optional: bool = False, **settings: object) -> None:
    """If they are `optional`, None stands for a choice from the data."""
    for name, value in settings.items():
        whole = isinstance(value, Integral) and int(value) >= least
        if not (whole or (optional and value is None)):
            raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}")


def require_positive(*, optional: bool = False, **settings: object) -> None:
    for name, value in settings.items():
        positive = isinstance(value, Real) and 1 / LARGEST <= float(value) <= LARGEST
        if not (positive or (optional and value is None)):
            raise ValueError(
                f"{name} must lie between {1 / LARGEST:g} and {LARGEST:g}, not {value!r}"
            )


def require_binary(counts: np.ndarray, model: str) -> None:
    if counts.shape[1] != 2:
        raise ValueError(f"{model} models binary masks; pass `labels > 0` or one label")
