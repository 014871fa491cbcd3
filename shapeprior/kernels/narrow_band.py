"""Level-set evolution in a narrow band, in any number of dimensions.

Arrays are flat float32. `phi` is positive inside, and a signed distance within the band. `grid` is
three tuples with an entry for each axis: the size, the stride, and one over the pixel's width.
Beyond the image, every map repeats its last value.
"""

import numpy as np

from .jit import inline, kernel

F = np.float32
Grid = tuple[tuple[int, ...], tuple[int, ...], tuple[np.float32, ...]]

LAYERS = 4
"""Pixels on each side of the contour. The outermost stay still, as a boundary condition."""
_STEPS_PER_REBUILD = 4  # at half a pixel a step, the contour stays among the moving layers


@inline
def _link(pixel: int, grid: Grid, links: np.ndarray, entry: int) -> None:
    """Note the offsets of the neighbours behind and ahead along each axis: 0 at the border."""
    sizes, strides, _ = grid
    rest = np.uint32(pixel)
    for axis in range(len(sizes)):
        index = rest // np.uint32(strides[axis])
        rest = np.uint32(rest - index * np.uint32(strides[axis]))
        links[entry, axis, 0] = -strides[axis] if index > 0 else 0
        links[entry, axis, 1] = strides[axis] if index < sizes[axis] - 1 else 0


@inline
def _front_distance(phi: np.ndarray, pixel: int, grid: Grid, links: np.ndarray, entry: int) -> F:
    """|φ| / |∇φ| next to the contour, which leaves that in place (Russo and Smereka); else -1."""
    here, slope, crossed = phi[pixel], F(0), False
    for axis in range(len(grid[0])):
        behind, ahead = phi[pixel + links[entry, axis, 0]], phi[pixel + links[entry, axis, 1]]
        step = F(0.5) * abs(ahead - behind)
        for other in (behind, ahead):
            if (other > 0) != (here > 0):
                step, crossed = max(step, abs(other - here)), True
        slope += (step * grid[2][axis]) ** 2
    return max(abs(here) / np.sqrt(slope + F(1e-20)), F(1e-6)) if crossed else F(-1)


@inline
def _eikonal(phi: np.ndarray, pixel: int, grid: Grid, links: np.ndarray, entry: int) -> F:
    """The distance at which the upwind |∇φ| is 1, by Newton's method from above."""
    distance = abs(phi[pixel])
    for axis in range(len(grid[0])):
        for side in range(2):
            distance = min(distance, abs(phi[pixel + links[entry, axis, side]]) + 1 / grid[2][axis])
    for _ in range(2):
        excess, slope = F(-1), F(1e-20)
        for axis in range(len(grid[0])):
            behind, ahead = phi[pixel + links[entry, axis, 0]], phi[pixel + links[entry, axis, 1]]
            rise = max(distance - min(abs(behind), abs(ahead)), F(0)) * grid[2][axis]
            excess += rise * rise
            slope += F(2) * rise * grid[2][axis]
        distance -= max(excess, F(0)) / slope
    return distance


@kernel
def rebuild(
    level: np.ndarray,
    phi: np.ndarray,
    grid: Grid,
    far: F,
    band: np.ndarray,
    links: np.ndarray,
    count: int,
) -> tuple[int, int]:
    """Make `phi` the distance to the zero of `level`, which lies within ``band[:count]``.

    The two may be one array. Beyond the band, `phi` must hold ±`far` already.
    Pixels that leave the band get ±`far`. Returns how many of the new band move, and its size.
    """
    old, distances = band[:count].copy(), np.empty(count, F)
    for entry in range(count):
        distances[entry] = _front_distance(level, old[entry], grid, links, entry)
    count = 0
    for entry in range(len(old)):
        pixel, distance = old[entry], distances[entry]
        if distance >= 0:
            band[count] = pixel
            _link(pixel, grid, links, count)
            count += 1
        size = distance if distance >= 0 else far
        phi[pixel] = size if phi[pixel] > 0 else -size
    start = 0
    for _ in range(LAYERS - 1):
        stop = count
        for entry in range(start, stop):
            for axis in range(len(grid[0])):
                for side in range(2):
                    pixel = band[entry] + links[entry, axis, side]
                    if abs(phi[pixel]) >= far:
                        band[count] = pixel
                        _link(pixel, grid, links, count)
                        distance = _eikonal(phi, pixel, grid, links, count)
                        phi[pixel] = distance if phi[pixel] > 0 else -distance
                        count += 1
        start = stop
    return start, count


@kernel
def outline(phi: np.ndarray, grid: Grid, band: np.ndarray, links: np.ndarray) -> int:
    """Start a band with the pixels next to the contour, and return how many there are."""
    count = 0
    for pixel in range(phi.size):
        near = False
        for stride in grid[1]:  # this wraps around the border; `rebuild` drops those extras
            for other in (max(pixel - stride, 0), min(pixel + stride, phi.size - 1)):
                near |= (phi[other] > 0) != (phi[pixel] > 0)
        if near:
            band[count] = pixel
            _link(pixel, grid, links, count)
            count += 1
    return count


@inline
def _rate(
    phi: np.ndarray,
    speed: np.ndarray,
    tension: np.ndarray,
    pixel: int,
    grid: Grid,
    links: np.ndarray,
    entry: int,
) -> F:
    """∂φ/∂t = (speed + g·κ)·|∇φ| + ∇g·∇φ, where g is the tension; upwind, but for κ."""
    here, push, inverse = phi[pixel], speed[pixel], grid[2]
    upwind, advection, slope, laplacian, along = F(0), F(0), F(1e-12), F(0), F(0)
    for a in range(len(inverse)):
        back, on = pixel + links[entry, a, 0], pixel + links[entry, a, 1]
        behind, ahead = (here - phi[back]) * inverse[a], (phi[on] - here) * inverse[a]
        upwind += max(ahead, -behind, F(0)) ** 2 if push > 0 else max(behind, -ahead, F(0)) ** 2
        drift = F(0.5) * (tension[on] - tension[back]) * inverse[a]
        advection += drift * (ahead if drift > 0 else behind)
        first, second = F(0.5) * (ahead + behind), (ahead - behind) * inverse[a]
        slope += first * first
        laplacian += second
        along += first * first * second
        for b in range(a):
            low, high = links[entry, b, 0], links[entry, b, 1]
            mixed = phi[on + high] - phi[on + low] - phi[back + high] + phi[back + low]
            other = phi[pixel + high] - phi[pixel + low]
            along += F(0.25) * first * other * mixed * inverse[a] * inverse[b] ** 2
    return push * np.sqrt(upwind) + tension[pixel] * (laplacian - along / slope) + advection


@kernel
def evolve(
    phi: np.ndarray,
    speed: np.ndarray,
    tension: np.ndarray,
    dt: F,
    steps: int,
    grid: Grid,
    far: F,
    band: np.ndarray,
    links: np.ndarray,
    moving: int,
    count: int,
) -> tuple[int, int]:
    """Take explicit steps down the energy ∮ tension - ∫ speed. Returns what `rebuild` does."""
    for first in range(0, steps, _STEPS_PER_REBUILD):
        rates = np.empty(moving, F)
        for _ in range(min(_STEPS_PER_REBUILD, steps - first)):
            for entry in range(moving):
                rates[entry] = _rate(phi, speed, tension, band[entry], grid, links, entry)
            for entry in range(moving):
                phi[band[entry]] += dt * rates[entry]
        moving, count = rebuild(phi, phi, grid, far, band, links, count)
    return moving, count
