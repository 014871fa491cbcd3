"""Time `min_cut` beside PyMaxflow (``pip install PyMaxflow``), graph construction included.

python benchmarks/min_cut.py
"""

import time
from collections.abc import Callable, Iterator

import maxflow
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import data, transform

from shapeprior.adapters import min_cut

Offsets = list[tuple[int, ...]]
Problem = tuple[NDArray, NDArray, Offsets]

FOUR: Offsets = [(0, 1), (1, 0)]
EIGHT: Offsets = [*FOUR, (1, 1), (1, -1)]
SIX: Offsets = [(0, 0, 1), (0, 1, 0), (1, 0, 0)]
PICTURES = (data.astronaut, data.camera, data.chelsea, data.coffee, data.coins)


def neighbours(array: NDArray, offset: tuple[int, ...]) -> NDArray:
    return np.roll(array, np.negative(offset), range(len(offset)))


def photos(size: int, strength: float, offsets: Offsets) -> list[Problem]:
    """Likeness to the central colour, with edges that are cheap where the contrast is high."""
    problems = []
    for picture in PICTURES:
        image = np.atleast_3d(transform.resize(picture(), (size, size))).astype(np.float32)
        centre = slice(2 * size // 5, 3 * size // 5)
        distance = np.linalg.norm(image - image[centre, centre].mean((0, 1)), axis=2)
        contrast = np.array([((image - neighbours(image, o)) ** 2).sum(2) for o in offsets])
        weights = strength * np.exp(-contrast / (2 * contrast.mean()))
        problems.append(((np.median(distance) - distance) / distance.std(), weights, offsets))
    return problems


def noisy_blobs(shape: tuple[int, ...], strength: float, offsets: Offsets) -> list[Problem]:
    """Denoising, with one weight for all edges."""
    rng = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(rng.normal(size=shape), shape[0] / 16) > 0
    unary = blobs - 0.5 + rng.normal(size=shape)
    return [(unary, np.full((len(offsets), *shape), strength), offsets)]


def scribbles(size: int) -> list[Problem]:
    """No evidence but the centre and the frame, so that all paths are long."""
    unary = np.pad(np.zeros((size - 2, size - 2)), 1, constant_values=-1e6)
    unary[2 * size // 5 : 3 * size // 5, 2 * size // 5 : 3 * size // 5] = 1e6
    return [(unary, weights + 0.01, FOUR) for _, weights, _ in photos(size, 1, FOUR)]


def narrow_band(size: int) -> list[Problem]:
    """All pixels are fixed but those within 8 of a circle."""
    rng = np.random.default_rng(0)
    depth = size / 3 - np.hypot(*np.indices((size, size)) - size / 2)
    unary = np.where(abs(depth) < 8, rng.normal(depth / 8), np.copysign(1e9, depth))
    return [(unary.astype(np.float32), 2 * rng.random((4, size, size), np.float32), EIGHT)]


def suites() -> Iterator[tuple[str, list[Problem]]]:
    for strength in (1, 10, 50):
        yield f"photos 512², 4 neighbours, weight {strength}", photos(512, strength, FOUR)
    for size in (512, 128, 32):
        yield f"photos {size}², 8 neighbours, weight 3", photos(size, 3, EIGHT)
    yield "noisy blobs 512²", noisy_blobs((512, 512), 1.0, FOUR)
    yield "noisy blobs 64²", noisy_blobs((64, 64), 1.0, FOUR)
    yield "noisy blobs 64³", noisy_blobs((64, 64, 64), 0.5, SIX)
    yield "scribbles 256²", scribbles(256)
    yield "narrow band 2048², 8 neighbours", narrow_band(2048)


def pymaxflow_cut(unary: NDArray, weights: NDArray, offsets: Offsets) -> NDArray:
    graph = maxflow.GraphFloat(unary.size, weights.size)
    nodes = graph.add_grid_nodes(unary.shape)
    for weight, offset in zip(weights, offsets, strict=True):
        structure = np.zeros((3,) * unary.ndim)
        structure[tuple(np.add(offset, 1))] = 1
        graph.add_grid_edges(nodes, weight, structure, symmetric=True)
    graph.add_grid_tedges(nodes, np.maximum(-unary, 0), np.maximum(unary, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def energy(labels: NDArray, unary: NDArray, weights: NDArray, offsets: Offsets) -> float:
    total = abs(unary[labels != (unary > 0)]).sum(dtype=float)
    padded = np.pad(labels.astype(float), 1, constant_values=np.nan)
    for weight, offset in zip(weights, offsets, strict=True):
        differs = abs(padded - neighbours(padded, offset)) == 1
        total += weight[differs[(slice(1, -1),) * labels.ndim]].sum(dtype=float)
    return total


def measure(solve: Callable[..., NDArray], problems: list[Problem]) -> tuple[float, NDArray]:
    """CPU milliseconds for each problem, and the energies reached."""
    energies = np.array([energy(solve(*problem), *problem) for problem in problems])
    start, calls = time.process_time(), 0
    while (elapsed := time.process_time() - start) < 0.2:
        calls += len([solve(*problem) for problem in problems])
    return 1000 * elapsed / calls, energies


def main() -> None:
    print(f"{'':40}{'min_cut':>12}{'PyMaxflow':>13}{'speed-up':>10}{'energy excess':>15}")
    for name, problems in suites():
        ours, reached = measure(min_cut, problems)
        theirs, optimal = measure(pymaxflow_cut, problems)
        excess = (reached / optimal - 1).max()
        print(f"{name:40}{ours:9.2f} ms{theirs:10.2f} ms{theirs / ours:10.1f}{excess:15.0e}")


if __name__ == "__main__":
    main()
