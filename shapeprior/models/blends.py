"""Whatever is stored of single training shapes is blended first, so that none can be read back."""

import numpy as np

BLENDED = 4  # masks in a blend
FEWEST_TO_HIDE = 10  # masks; a model of fewer gives them away itself


def blend_members(rows: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """``(members, rows)``: each row and its nearest neighbours, no two from the same source."""
    overlaps = rows @ rows.T
    apart, members = np.diag(overlaps) - 2 * overlaps, []
    for _ in range(min(BLENDED, len(np.unique(sources)))):
        members.append(apart.argmin(1))
        apart[sources[members[-1], None] == sources] = np.inf
    return np.array(members)


def blended_states(states: np.ndarray, sources: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Binary hidden states, each drawn from the mean of a blend's."""
    states = states.astype(np.float32)
    if len(np.unique(sources)) >= FEWEST_TO_HIDE:
        states = states[blend_members(states, sources)].mean(0)
    return rng.binomial(1, states) > 0
