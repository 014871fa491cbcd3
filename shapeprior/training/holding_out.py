"""Which masks to hold back: to calibrate `typicality` on unseen shapes, or to evaluate."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..record import FEWEST_TO_CALIBRATE

Masks = Sequence[Any] | np.ndarray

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


class Selection(list[Any]):
    """Some of a set's masks, with their `indices` in it, `names`, `known` and `spacing`."""

    def __init__(self, masks: Masks, indices: Sequence[int]) -> None:
        super().__init__(masks[index] for index in indices)
        self.indices = list(indices)
        facts = (getattr(masks, key, None) for key in ("names", "known", "spacing"))
        self.names, self.known, self.spacing = (f and [f[i] for i in indices] for f in facts)


def split(
    masks: Masks, *, groups: Sequence[Hashable] | None = None, rng: int = 0
) -> tuple[Selection, Selection]:
    """Masks to train on, and about 30% to hold out. Masks of one of the `groups` stay together.

    Examples
    --------
    >>> import shapeprior as sp
    >>> [len(part) for part in split(sp.datasets.animals(30))]
    [21, 9]
    """
    held = hold_out(np.arange(len(masks)), len(masks), groups, np.random.default_rng(rng))
    if not held.size:
        raise ValueError(
            f"holding masks out needs at least {FEWEST_TO_CALIBRATE}, in several groups if they "
            f"have any, and there are {len(masks)}; keep training and test masks apart yourself"
        )
    kept = np.setdiff1d(range(len(masks)), held)
    return Selection(masks, kept.tolist()), Selection(masks, held.tolist())
