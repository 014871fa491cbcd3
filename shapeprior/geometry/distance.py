"""Signed distance maps."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage as ndi


def signed_distance(mask: np.ndarray, spacing: ArrayLike = 1.0) -> np.ndarray:
    """From the outline, which runs between pixels: negative inside, float32.

    The image's border is no outline. A mask without one is infinitely far from it.
    """
    pixel = np.ones(mask.ndim) * np.asarray(spacing)
    if mask.all() or not mask.any():
        return np.where(mask, -np.inf, np.inf).astype(np.float32)

    def to_nearest_zero(region: np.ndarray) -> np.ndarray:
        if mask.ndim == 2 and pixel[0] == pixel[1]:
            pixels = region.astype(np.uint8, order="C")
            distance = cv2.distanceTransform(pixels, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            return np.sqrt(np.rint(distance**2)) * pixel[0]  # OpenCV's last bit varies by call
        return ndi.distance_transform_edt(region, pixel)

    half = pixel.min() / 2
    distance = np.where(mask, half - to_nearest_zero(mask), to_nearest_zero(~mask) - half)
    return distance.astype(np.float32)
