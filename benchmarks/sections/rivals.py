"""What one would use without a prior, with the usual settings and no tuning."""

from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage
from skimage import segmentation

LARGE_PIECE = 0.1  # of the largest one
SURROUNDINGS = 10  # pixels around the band, from which grabCut learns the background


def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def grab_cut(image: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    """Five rounds, as in OpenCV's tutorial."""
    cv2.setRNGSeed(0)
    classes = cv2.grabCut(image, None, box, None, None, 5, cv2.GC_INIT_WITH_RECT)[0]
    return np.isin(classes, (cv2.GC_FGD, cv2.GC_PR_FGD))


def chan_vese(image: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    """Fifty steps, from the box."""
    x, y, width, height = box
    start = np.full(image.shape[:2], -1.0)
    start[y : y + height, x : x + width] = 1
    return segmentation.chan_vese(image.mean(2), tol=0, max_num_iter=50, init_level_set=start)


def morphology(probability: np.ndarray) -> np.ndarray:
    """Close the gaps, keep the largest components, and fill their holes."""
    mask = (probability > 0.5).view(np.uint8)
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _disc(max(len(mask) // 20, 1)))
    _, pieces, facts, _ = cv2.connectedComponentsWithStats(closed)
    areas = np.r_[0, facts[1:, cv2.CC_STAT_AREA]]  # the first is the background
    return ndimage.binary_fill_holes((areas > LARGE_PIECE * areas.max())[pieces])


def flow_and_grab_cut(frames: list[np.ndarray], mask: np.ndarray) -> list[np.ndarray]:
    """Carry the mask along the optical flow, and let grabCut redraw a band around its outline.

    The core inside the band is pinned. Else each limb that the flow drops teaches grabCut that
    the object's colour is background, and within ten frames or so the mask is empty.
    """
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    places = np.dstack(np.indices(mask.shape, np.float32)[::-1])
    band, masks = _disc(max(len(mask) // 120, 1)), []  # 4 pixels at 480p
    greys = pairwise(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames)
    for frame, (before, now) in zip(frames[1:], greys, strict=True):
        sources = places + flow.calc(now, before, None)
        mask = cv2.remap(mask.astype(np.float32), sources, None, cv2.INTER_LINEAR) > 0.5
        core, reach = (grow(mask.view(np.uint8), band) for grow in (cv2.erode, cv2.dilate))
        if core.any():
            x, y, width, height = cv2.boundingRect(reach)
            top, left = max(y - SURROUNDINGS, 0), max(x - SURROUNDINGS, 0)
            near = np.s_[top : y + height + SURROUNDINGS, left : x + width + SURROUNDINGS]
            kinds = cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD
            classes = np.select([core[near] > 0, mask[near], reach[near] > 0], np.uint8(kinds))
            cv2.grabCut(frame[near].copy(), classes, None, None, None, 1, cv2.GC_INIT_WITH_MASK)
            mask[near] = np.isin(classes, kinds[:2])
        masks.append(mask)
    return masks


def pymaxflow_cut(
    unary: np.ndarray, weights: np.ndarray, offsets: list[tuple[int, ...]]
) -> np.ndarray:
    import maxflow

    graph = maxflow.GraphFloat(unary.size, weights.size)
    nodes = graph.add_grid_nodes(unary.shape)
    for weight, offset in zip(weights, offsets, strict=True):
        structure = np.zeros((3,) * unary.ndim)
        structure[tuple(np.add(offset, 1))] = 1
        graph.add_grid_edges(nodes, weight, structure, symmetric=True)
    graph.add_grid_tedges(nodes, np.maximum(-unary, 0), np.maximum(unary, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)
