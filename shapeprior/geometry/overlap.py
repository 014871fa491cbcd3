"""How alike two masks are."""

import numpy as np


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Intersection over union; 0 if both are empty."""
    return float(np.count_nonzero(first & second) / (np.count_nonzero(first | second) or 1))
