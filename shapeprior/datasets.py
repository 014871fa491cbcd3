"""Made-up shapes and photos of them, for demos and tests. Nothing is downloaded."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import skimage.data
from numpy.typing import ArrayLike, NDArray

__all__ = ["Scene", "animals", "scene"]

# A limb is a chain of joints, each a row (x, y, radius), with x to the right and y down.
Limb = NDArray[np.float64]

_COATS = [(150, 95, 55), (125, 80, 55), (175, 130, 80), (140, 120, 100), (165, 105, 70)]
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Scene:
    """A photo-like picture of one shape, with its truth.

    Attributes
    ----------
    image : (H, W, 3) ndarray of uint8
        The picture, in RGB order.
    mask : (H, W) ndarray of bool
        The whole shape, hidden parts too.
    visible : (H, W) ndarray of bool
        The part of the shape that the picture shows.
    box : tuple of int
        A loose ``(x, y, width, height)`` around the shape, inside the picture.
    """

    image: NDArray[np.uint8]
    mask: NDArray[np.bool_]
    visible: NDArray[np.bool_]
    box: tuple[int, int, int, int]


def animals(
    n: int, *, size: tuple[int, int] = (240, 320), rng: int | np.random.Generator = 0
) -> list[NDArray[np.bool_]]:
    """Draw four-legged animals that face left and vary in gait, build, size and place.

    Parameters
    ----------
    n : int
        The number of masks.
    size : (int, int)
        Rows and columns of each mask, at least 32 each.
    rng : int or numpy.random.Generator
        The source of randomness.

    Returns
    -------
    list of ndarray of bool
        One whole animal in each.

    Examples
    --------
    >>> animals(3, size=(120, 160))[0].shape
    (120, 160)
    """
    if n < 0:
        raise ValueError(f"n must be 0 or more, not {n}")
    if np.shape(size) != (2,) or min(size) < 32:
        raise ValueError(f"size must be (rows, columns), each at least 32, not {size}")
    rng = np.random.default_rng(rng)
    return [_silhouette(_placed(_skeleton(rng), size, rng), size) for _ in range(n)]


def scene(mask: ArrayLike, *, occlusion: float = 0.0, rng: int | np.random.Generator = 0) -> Scene:
    """Paint a shape into a landscape where colour alone does not tell it from the clutter.

    Parameters
    ----------
    mask : (H, W) array_like
        The shape: nonzero inside.
    occlusion : float
        The share of the shape, from 0 to 1, that an upright post hides.
    rng : int or numpy.random.Generator
        The source of randomness. Scenes that differ only in `occlusion` differ only by the post.

    Returns
    -------
    Scene

    Examples
    --------
    >>> photo = scene(animals(1)[0], occlusion=0.2)
    >>> print(f"{photo.visible.sum() / photo.mask.sum():.1f}")
    0.8
    """
    mask = np.array(mask, dtype=bool, order="C")
    if mask.ndim != 2 or not mask.any():
        raise ValueError("mask must be a 2-D array with at least one object pixel")
    if not 0 <= occlusion <= 1:
        raise ValueError(f"occlusion must be a share from 0 to 1, not {occlusion}")
    rng = np.random.default_rng(rng)
    coat = rng.choice(_COATS) * rng.uniform(0.9, 1.1)
    box = _loose_box(mask, rng)

    image = _landscape(mask, rng)
    image = _paint(image, _boulders(mask, rng), _texture("gravel", coat, 0.13, mask.shape, rng))
    image = _paint(image, mask, _texture("grass", coat, 0.06, mask.shape, rng) * _sunlight(mask))
    post = _post(mask, occlusion, rng)
    image = _paint(image, post, _texture("brick", (190, 190, 195), 0.1, mask.shape, rng))
    image += rng.normal(0, 2, image.shape)
    return Scene(image.clip(0, 255).astype(np.uint8), mask, mask & ~post, box)


def _limb(root: ArrayLike, angles: ArrayLike, lengths: ArrayLike, radii: ArrayLike) -> Limb:
    """Chain bones from `root`. Angles are in degrees: 0 is down, 90 forward and 180 up."""
    turn = np.radians(angles)
    bones = np.column_stack([-np.sin(turn), np.cos(turn)]) * np.reshape(lengths, (-1, 1))
    return np.column_stack([np.cumsum(np.vstack([root, bones]), axis=0), radii])


def _skeleton(rng: np.random.Generator) -> list[Limb]:
    half, girth = rng.uniform(0.36, 0.44), rng.uniform(0.185, 0.225)
    torso = np.array(
        [(-half, 0, girth), (-0.1, 0.04, girth), (0.2, 0.02, 0.9 * girth), (half, -0.02, girth)]
    )
    return [torso, *_neck_and_head(-half, rng), *_legs(half, rng), _tail(half + 0.8 * girth, rng)]


def _neck_and_head(shoulder: float, rng: np.random.Generator) -> list[Limb]:
    lift = rng.uniform(118, 155)
    lengths = np.array([0.28, 0.24]) * rng.uniform(0.9, 1.15)
    neck = _limb((shoulder, -0.03), [lift, lift - 10], lengths, [0.18, 0.12, 0.08])
    poll, nod = neck[-1, :2], lift - rng.uniform(75, 95)
    head = _limb(poll, [nod - 10, nod], [0.1, 0.22], [0.08, 0.092, 0.048])
    ears = [
        _limb(poll, [nod + tilt] * 2, [0.11, 0.07], [0.03, 0.028, 0.008]) for tilt in (105, 138)
    ]
    return [neck, head, *ears]


def _legs(half: float, rng: np.random.Generator) -> list[Limb]:
    phase, stride, height = rng.uniform(0, 2 * np.pi), rng.uniform(9, 26), rng.uniform(0.9, 1.1)
    hind_lag = rng.uniform(0.5, 1) * np.pi  # from a walk to a trot
    lengths = height * np.array([0.22, 0.25, 0.24, 0.07])
    legs = []
    for step in (phase, phase + np.pi):
        swing, bend = _gait(step, stride)
        angles = swing * np.array([0.5, 1, 1, 1]) + bend * np.array([0, 0.4, -1, -1.5])
        radii = [0.13, 0.068, 0.04, 0.031, 0.04]
        legs.append(_limb((-half, 0.04), angles + np.array([-4, 0, 0, 22]), lengths, radii))
        swing, bend = _gait(step - hind_lag, stride)
        angles = swing * np.array([0.5, 0.8, 1, 1]) + bend * np.array([0.2, -0.3, 0.4, -0.8])
        radii = [0.18, 0.105, 0.044, 0.032, 0.04]
        legs.append(_limb((half, 0), angles + np.array([4, -28, -2, 20]), 1.08 * lengths, radii))
    return legs


def _gait(phase: float, stride: float) -> tuple[float, float]:
    """Return a leg's swing and bend in degrees: it bends only while it moves forward."""
    return stride * np.sin(phase), 1.6 * stride * max(np.cos(phase), 0)


def _tail(rump: float, rng: np.random.Generator) -> Limb:
    angles = -rng.uniform(50, 100) * np.array([1, 0.6, 0.3, 0.3])
    lengths = np.full(4, rng.uniform(0.12, 0.17))
    return _limb((rump, -0.12), angles, lengths, [0.035, 0.038, 0.058, 0.05, 0.012])


def _placed(limbs: list[Limb], size: tuple[int, int], rng: np.random.Generator) -> list[Limb]:
    """Carry the limbs to pixels, at a random size and place that leave a margin."""
    joints = np.vstack(limbs)
    low = (joints[:, :2] - joints[:, 2:]).min(axis=0)
    extent = (joints[:, :2] + joints[:, 2:]).max(axis=0) - low
    frame = np.array(size[::-1])
    scale = rng.uniform(0.62, 0.76) * (frame / extent).min()
    corner = (frame - scale * extent) * rng.uniform(0.35, 0.65, 2)
    return [scale * limb + np.append(corner - scale * low, 0) for limb in limbs]


def _silhouette(limbs: list[Limb], size: tuple[int, ...]) -> NDArray[np.bool_]:
    """Fill the convex hull of each two successive joints."""
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    canvas = np.zeros(size, np.uint8)
    for limb in limbs:
        rims = [(joint[:2] + joint[2] * circle) * 2**_SUBPIXEL_BITS for joint in limb]
        for bone in pairwise(rims):
            hull = cv2.convexHull(np.vstack(bone).astype(np.int32))
            cv2.fillConvexPoly(canvas, hull, 1, shift=_SUBPIXEL_BITS)
    return canvas.astype(bool)


@cache
def _grain(name: str) -> NDArray:
    """Return a photo that ships inside scikit-image, with mean 0 and deviation 1."""
    photo = getattr(skimage.data, name)().astype(np.float32)
    return (photo - photo.mean()) / photo.std()


def _texture(
    name: str, tint: ArrayLike, contrast: float, size: tuple[int, ...], rng: np.random.Generator
) -> NDArray:
    """Return an RGB surface: a photo's grain, tinted and unevenly lit."""
    side = max(size)
    top, left = rng.integers(0, 128, 2)
    grain = cv2.resize(_grain(name)[top:, left:], (side, side), interpolation=cv2.INTER_AREA)
    light = cv2.resize(rng.normal(size=(7, 7)), (side, side), interpolation=cv2.INTER_CUBIC)
    return np.multiply.outer((1 + contrast * grain + 0.06 * light)[: size[0], : size[1]], tint)


def _landscape(mask: NDArray, rng: np.random.Generator) -> NDArray:
    """Paint sky, a hill and a meadow whose horizon passes behind the shape."""
    _, top, _, height = cv2.boundingRect(mask.view(np.uint8))
    rows, columns = np.indices(mask.shape)
    depth = (rows - top) / height
    wave = np.sin(rng.uniform(3, 7) * columns / mask.shape[1] + rng.uniform(0, 2 * np.pi))
    image = _texture("gravel", (175, 200, 228), 0.005, mask.shape, rng)
    hill = _texture("gravel", (85, 110, 80), 0.06, mask.shape, rng)
    meadow = _texture("grass", (128, 145, 78), 0.06, mask.shape, rng)
    image = _paint(image, depth > 0.2 + 0.1 * wave, hill)
    return _paint(image, depth > 0.5 - 0.03 * wave, meadow)


def _boulders(mask: NDArray, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Scatter lumps on the ground, around and behind the shape."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    lumps = []
    for across in np.linspace(-0.15, 1.15, 6):
        centre = left + width * rng.normal(across, 0.06), top + height * rng.uniform(0.55, 1.0)
        radius = height * rng.uniform(0.04, 0.075)
        angles, radii = rng.normal(90, 25, 2), radius * rng.uniform(0.5, 1.1, 3)
        lumps.append(_limb(centre, angles, [0.8 * radius] * 2, radii))
    return _silhouette(lumps, mask.shape)


def _sunlight(mask: NDArray) -> NDArray:
    """Return (H, W, 1) brightness factors for a rounded body lit from above."""
    bulge = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.06 * np.sqrt(mask.sum()))
    slope = cv2.Sobel(bulge, -1, 0, 1)
    return (0.75 + 0.25 * bulge + 0.3 * slope / (np.abs(slope).max() + 1e-6))[..., None]


def _post(mask: NDArray, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return the band of columns that hides `share` of the shape."""
    area = mask.sum(axis=0)
    share_to_the_left = (area.cumsum() - area / 2) / area.sum()
    start = rng.uniform(0.25, 0.75) * (1 - share)
    band = (start < share_to_the_left) & (share_to_the_left < start + share)
    return np.broadcast_to(band, mask.shape)


def _paint(image: NDArray, region: NDArray, colours: NDArray) -> NDArray:
    """Lay `colours` over `region`, with the soft edge of a lens."""
    alpha = cv2.GaussianBlur(region.astype(np.float32), (0, 0), 0.6)[..., None]
    return image + alpha * (colours - image)


def _loose_box(mask: NDArray, rng: np.random.Generator) -> tuple[int, int, int, int]:
    corner, extent = np.reshape(cv2.boundingRect(mask.view(np.uint8)), (2, 2))
    before, after = np.ceil(extent * rng.uniform(0.04, 0.1, (2, 2))).astype(int)
    start = np.maximum(corner - before, 0)
    stop = np.minimum(corner + extent + after, mask.shape[::-1])
    x, y, width, height = map(int, (*start, *(stop - start)))
    return x, y, width, height
