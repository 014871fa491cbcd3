"""Which masks to hold back: to calibrate `typicality` on unseen shapes, or to evaluate."""

from collections.abc import Hashable, Sequence

import numpy as np

from ..record import FEWEST_TO_CALIBRATE

SHARE = 0.3
FEWEST, MOST = 8, 200


def hold_out(
    sample: np.ndarray, given: int, groups: Sequence[Hashable] | None, rng: np.random.Generator
) -> np.ndarray:
    """Indices into `sample` of whole groups; none if too few would be left on either side."""
    count = len(sample)
    if groups is not None and len(groups) != given:
        raise ValueError(f"groups must have one entry for each of the {given} masks")
    members: dict[Hashable, list[int]] = {}
    for index, mask in enumerate(sample):
        members.setdefault(mask if groups is None else groups[mask], []).append(index)
    sets = list(members.values())
    held: list[int] = []
    wanted = np.clip(SHARE * count, FEWEST, MOST)
    for index in rng.permutation(len(sets)):
        if len(held) < wanted and len(held + sets[index]) <= count / 2:
            held += sets[index]
    return np.array(held if count >= FEWEST_TO_CALIBRATE and len(held) >= FEWEST else [], int)
