"""The minimum cut, on several kinds of graph."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy import ndimage
from skimage import data

from shapeprior.adapters import min_cut

from .inputs import Inputs, resized
from .rivals import pymaxflow_cut
from .table import Table

Offsets = list[tuple[int, ...]]
Problem = tuple[np.ndarray, np.ndarray, Offsets]

FOUR: Offsets = [(0, 1), (1, 0)]
EIGHT: Offsets = [*FOUR, (1, 1), (1, -1)]
SIX: Offsets = [(0, 0, 1), (0, 1, 0), (1, 0, 0)]


def photo(side: int, strength: float, offsets: Offsets) -> Problem:
    """Likeness to the central colour, with edges that are cheap where the contrast is high."""
    image = resized(data.astronaut(), (side, side)).astype(np.float32)
    centre = slice(2 * side // 5, 3 * side // 5)
    distance = np.linalg.norm(image - image[centre, centre].mean((0, 1)), axis=2)
    steps = np.array([image - np.roll(image, np.negative(offset), (0, 1)) for offset in offsets])
    contrast = (steps**2).sum(-1)
    weights = strength * np.exp(-contrast / (2 * contrast.mean()))
    return (np.median(distance) - distance) / distance.std(), weights, offsets


def noisy_blobs(shape: tuple[int, ...], strength: float, offsets: Offsets) -> Problem:
    """Denoising, with one weight for all edges."""
    rng = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(rng.normal(size=shape), shape[0] / 16) > 0
    unary = blobs - 0.5 + rng.normal(size=shape)
    return unary, np.full((len(offsets), *shape), strength), offsets


def scribbles(size: int) -> Problem:
    """No evidence but the centre and the frame, so that all paths are long."""
    unary = np.pad(np.zeros((size - 2, size - 2)), 1, constant_values=-1e6)
    unary[2 * size // 5 : 3 * size // 5, 2 * size // 5 : 3 * size // 5] = 1e6
    return unary, photo(size, 1, FOUR)[1] + 0.01, FOUR


def narrow_band(size: int) -> Problem:
    """All pixels are fixed but those within 8 of a circle."""
    rng = np.random.default_rng(0)
    depth = size / 3 - np.hypot(*np.indices((size, size)) - size / 2)
    unary = np.where(abs(depth) < 8, rng.normal(depth / 8), np.copysign(1e9, depth))
    return unary.astype(np.float32), 2 * rng.random((4, size, size), np.float32), EIGHT


def problems() -> Iterator[tuple[str, Problem]]:
    yield from (("photo", photo(side, 3, EIGHT)) for side in (32, 316, 1000))
    for strength in (1, 10, 50):
        yield f"photo, 4 neighbours, weight {strength}", photo(512, strength, FOUR)
    yield from (("noisy blobs", noisy_blobs((side, side), 1.0, FOUR)) for side in (100, 316))
    yield from (("noisy blobs, 3-D", noisy_blobs((side,) * 3, 0.5, SIX)) for side in (30, 64))
    yield "scribbles", scribbles(256)
    yield "narrow band", narrow_band(1024)


def cuts(table: Table, inputs: Inputs) -> None:
    """min_cut, with the building of its graph"""
    for kind, problem in problems():
        rival = ("PyMaxflow", partial(pymaxflow_cut, *problem)) if find_spec("maxflow") else None
        table.row(f"min_cut, {kind}", partial(min_cut, *problem), problem[0], rival=rival)
