"""A mask's small picture: image, input, repair and doubt, side by side."""

from base64 import b64encode
from io import BytesIO

import numpy as np
from PIL import Image
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.resample import blur, resized
from ..geometry.windows import Window

SIDE = 144  # pixels of a panel
# Okabe and Ito's colours, which people of any colour vision tell apart. Doubt has their vermilion.
COLOURS = "56b4e9 e69f00 009e73 cc79a7 f0e442 0072b2 ffffff"
DOUBT = "ff5a1f"


def picture_of(
    observed: np.ndarray,
    repaired: np.ndarray,
    doubt: np.ndarray,
    labels: list[int],
    image: np.ndarray | None,
    pixel: np.ndarray,
) -> str:
    """A WebP file in Base64. A volume has a row for each plane through its gravest fault."""
    window = windows.bounds((observed > 0) | (repaired > 0)) or windows.whole(observed.shape)
    margin = (pixel * windows.shape_of(window)).max() / pixel / 8
    window = windows.clipped(windows.grown(window, margin), observed.shape)
    rows = []
    for plane in _planes(doubt, window):
        sides = pixel[[isinstance(one, slice) for one in plane]]
        maps = [observed[plane], repaired[plane], doubt[plane]]
        photo = None if image is None else image[plane]
        if observed.ndim == 3:  # the later axis upwards: in RAS, the front or the head
            maps, sides = [np.rot90(one) for one in maps], sides[::-1]
            photo = None if photo is None else np.rot90(photo)
        rows.append(_row(*maps, labels=labels, photo=photo, pixel=sides))
    Image.fromarray(np.vstack(rows)).save(file := BytesIO(), "WEBP", quality=70, method=1)
    return b64encode(file.getvalue()).decode()


def _planes(doubt: np.ndarray, window: Window) -> list[tuple[slice | int, ...]]:
    if doubt.ndim == 2:
        return [window]
    size = np.array(windows.shape_of(window))
    coarse = np.minimum(size, SIDE // 4)
    heat = blur(resized(doubt[window], tuple(coarse.tolist())), 1)
    peak = np.add(np.unravel_index(heat.argmax(), heat.shape), 0.5) / coarse if heat.any() else 0.5
    point = (windows.start_of(window) + peak * size).astype(int).tolist()
    return [(*window[:axis], point[axis], *window[axis + 1 :]) for axis in (2, 1, 0)]


def _row(
    *maps: np.ndarray, labels: list[int], photo: np.ndarray | None, pixel: np.ndarray
) -> np.ndarray:
    observed, repaired, doubt = maps
    size = pixel * doubt.shape
    shape = tuple(np.rint(SIDE * size / size.max()).clip(1).astype(int).tolist())
    ground = np.zeros((*shape, 3), np.float32) if photo is None else _exposed(photo, shape)
    panels = [] if photo is None else [ground]
    for label_map in (observed, repaired):
        panel = ground.copy()
        for index, label in enumerate(labels):
            inside = resized(label_map == label, shape) > 0.5
            cover = np.where(ndi.binary_erosion(inside), 0.7 if photo is None else 0.3, inside)
            panel += cover[..., None] * (_rgb(COLOURS.split()[index % 7]) - panel)
        panels.append(panel)
    dim = ground / 2 + 50 * resized(observed > 0, shape)[..., None]
    panels.append(dim + resized(doubt, shape).clip(0, 1)[..., None] * (_rgb(DOUBT) - dim))
    room = [((SIDE - side) // 2, (SIDE - side + 1) // 2) for side in shape]
    return np.hstack([np.pad(panel, [*room, (0, 0)]) for panel in panels]).astype(np.uint8)


def _exposed(photo: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """RGB, with the darkest and the brightest hundredth cut off."""
    small = np.moveaxis(resized(np.moveaxis(photo, -1, 0), shape), 0, -1)
    low, high = np.percentile(small, [1, 99])
    return 255 * ((small - low) / ((high - low) or 1)).clip(0, 1) * np.ones(3)


def _rgb(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour)), np.float32)
