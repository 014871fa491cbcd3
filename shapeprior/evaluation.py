"""Test priors on held-out masks. `compare` runs every test; docs/evaluation.md explains them."""

from .training.corruption import corrupt
from .training.evaluation import (
    Realism,
    Report,
    Score,
    compare,
    completion,
    realism,
    reconstruction,
    recovery,
    robustness,
    split,
)
from .training.parts import deepest_seeds, imputation_score, nearest_seed

__all__ = [
    "Realism",
    "Report",
    "Score",
    "compare",
    "completion",
    "corrupt",
    "deepest_seeds",
    "imputation_score",
    "nearest_seed",
    "realism",
    "reconstruction",
    "recovery",
    "robustness",
    "split",
]
