"""Keep your own box tracker, here OpenCV's `TrackerMIL`: pass its box as a hint, and get masks."""

import cv2
import numpy as np

import shapeprior as sp
from shapeprior.geometry.overlap import overlap


def follow(frames, first_mask, prior):
    """Yield the host's box and the step for each frame after the first."""
    host, tracker = cv2.TrackerMIL_create(), sp.adapters.Tracker(prior)
    host.init(frames[0], tracker.start(frames[0], mask=first_mask).box)
    for frame in frames[1:]:
        found, box = host.update(frame)
        # A host that has drifted onto a post does no harm: a hint is checked, not obeyed.
        yield box, tracker.update(frame, hint=box if found else None)


def compare(prior=None, count=60):
    """Print and return the mean IoU behind posts: of the host's boxes, and of the masks."""
    clip = sp.datasets.walk(60, size=(96, 256), behind="posts")
    prior = prior or sp.train(clip.masks[:1])
    rows, columns = np.indices(clip.masks[0].shape)
    overlaps = []
    steps = follow(clip.frames[:count], clip.masks[0], prior)
    for ((x, y, width, height), step), truth in zip(steps, clip.masks[1:count], strict=True):
        box = (x <= columns) & (columns < x + width) & (y <= rows) & (rows < y + height)
        overlaps.append([overlap(mask, truth) for mask in (box, step.mask)])
    alone, helped = np.mean(overlaps, axis=0)
    print(f"IoU of the box alone: {alone:.2f}\nIoU with the prior: {helped:.2f}")
    return [alone, helped]


if __name__ == "__main__":
    compare()
