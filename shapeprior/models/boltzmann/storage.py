"""A machine as named arrays: alone in a checkpoint, and with the rest of `Trained` in a prior."""

import numpy as np

from .machine import Machine, State, patch_corners
from .seeds import SeedModel
from .trained import Trained


def to_arrays(state: Machine | Trained) -> dict[str, np.ndarray]:
    if isinstance(state, Machine):
        return state.arrays
    seed_model = vars(state.seed_model) if state.seed_model else {}
    return {
        **state.machine.arrays,
        **{f"mean_{name}": layer for name, layer in state.mean._asdict().items()},
        **{f"seeds_{name}": array for name, array in seed_model.items()},
        "remembered": state.remembered,
        "reference": np.array([state.reference]),
    }


def from_arrays(arrays: dict[str, np.ndarray]) -> Machine | Trained:
    """The kernels check no bounds, so every shape is checked here."""

    def take(name: str, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
        array: np.ndarray = np.array(arrays[name], dtype, order="C")
        if array.shape != shape or not np.isfinite(array).all():
            raise ValueError(f"{name} does not fit the rest of the machine")
        return array

    parts, rows, columns = arrays["visible_bias"].shape
    _, height, width, units = arrays["patch_weights"].shape
    if not (parts and units and rows / 2 <= height <= rows and columns / 2 <= width <= columns):
        raise ValueError("the patches do not cover the grid")
    lower, upper = (
        units * len(patch_corners((rows, columns), (height, width))),
        len(arrays["upper_bias"]),
    )
    machine = Machine(
        take("visible_bias", (parts, rows, columns)),
        take("lower_bias", (lower,)),
        take("upper_bias", (upper,)),
        take("patch_weights", (parts, height, width, units)),
        take("upper_weights", (lower, upper)),
    )
    if "remembered" not in arrays:
        return machine
    mean = State(
        take("mean_visible", (1, parts, rows, columns)),
        take("mean_lower", (1, lower)),
        take("mean_upper", (1, upper)),
    )
    remembered = take("remembered", (max(len(arrays["remembered"]), 1), lower), bool)
    seed_model = None
    if parts > 1:
        vectors = (
            take(f"seeds_{name}", (2 * parts,), float)
            for name in ("usual_centroids", "usual_seeds")
        )
        matrices = (
            take(f"seeds_{name}", (2 * parts,) * 2, float) for name in ("gain", "covariance")
        )
        seed_model = SeedModel(*vectors, *matrices)
    return Trained(machine, mean, remembered, float(take("reference", (1,), float)[0]), seed_model)
