"""The tracker's speed beside optical flow with `cv2.grabCut`, and its memory over a long video.

python benchmarks/tracking.py [FOLDER ...] [--frames 10000]    (after ``pip install psutil``)

Each FOLDER holds frames/ and masks/, as a DAVIS clip does. Without one, a walk is generated.
Clips are scaled to 854×480, and the prior is learned from the first mask alone.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import psutil

import shapeprior as sp
from shapeprior.io import Video

SIZE = (854, 480)
BAND = 4  # pixels that grabCut may add to the mask that the flow brings
LENGTH = 30  # frames of each clip that are timed


def with_prior(prior: sp.Prior, frames: list[np.ndarray], mask: np.ndarray) -> Iterator[np.ndarray]:
    tracker = sp.adapters.Tracker(prior)
    tracker.start(frames[0], mask=mask)
    return (tracker.update(frame).mask for frame in frames[1:])


def flow_and_grabcut(frames: list[np.ndarray], mask: np.ndarray) -> Iterator[np.ndarray]:
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    places = np.dstack(np.indices(mask.shape, np.float32)[::-1])
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * BAND + 1,) * 2)
    greys = pairwise(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames)
    for frame, (before, now) in zip(frames[1:], greys, strict=True):
        sources = places + flow.calc(now, before, None)
        mask = cv2.remap(mask.astype(np.float32), sources, None, cv2.INTER_LINEAR) > 0.5
        labels = cv2.GC_PR_BGD * cv2.dilate(mask.view(np.uint8), disc) + mask
        x, y, width, height = cv2.boundingRect(labels)
        near = np.s_[max(y - 10, 0) : y + height + 10, max(x - 10, 0) : x + width + 10]
        if mask.sum() >= 5:  # grabCut needs a pixel for each of its colours
            cut = cv2.grabCut(
                frame[near].copy(), labels[near].copy(), None, None, None, 1, cv2.GC_INIT_WITH_MASK
            )
            mask[near] = cut[0] & 1
        yield mask


def measure(name: str, method: Callable, frames: list[np.ndarray], truth: np.ndarray) -> None:
    list(method(frames[:3], truth[0]))
    start = time.perf_counter()
    masks = np.array(list(method(frames, truth[0])))
    rate = len(masks) / (time.perf_counter() - start)
    overlap = np.mean((masks & truth[1:]).sum((1, 2)) / (masks | truth[1:]).sum((1, 2)))
    print(f"  {name:16}IoU {overlap:.3f} {rate:6.1f} frames a second")


def compare(name: str, frames: list[np.ndarray], masks: list[np.ndarray]) -> None:
    frames = [cv2.resize(frame, SIZE) for frame in frames]
    truth = np.array([cv2.resize(mask.astype(np.float32), SIZE) > 0.5 for mask in masks])
    print(name)
    measure("Tracker", partial(with_prior, sp.train(truth[:1])), frames, truth)
    measure("flow + grabCut", flow_and_grabcut, frames, truth)


def endure(count: int) -> None:
    """Play a walk behind posts back and forth."""
    clip = sp.datasets.walk(60, size=(64, 160), behind="posts")
    tracker = sp.adapters.Tracker(sp.train(clip.masks[:1]))
    tracker.start(clip.frames[0], mask=clip.masks[0])
    order, overlaps = cycle([*range(1, 60), *range(58, -1, -1)]), []
    for done, index in enumerate(islice(order, count), 1):
        mask, truth = tracker.update(clip.frames[index]).mask, clip.masks[index]
        overlaps.append((mask & truth).sum() / (mask | truth).sum())
        if done % max(count // 5, 1) == 0:
            megabytes = psutil.Process().memory_info().rss / 1e6
            print(
                f"{done:7,} frames: {megabytes:.1f} MB, IoU {np.mean(overlaps):.3f}",
                flush=True,
            )
            overlaps.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--frames", type=int, default=10_000, help="of the memory run; 0 skips it")
    options = parser.parse_args()
    endure(options.frames)
    for folder in options.folders:
        frames = list(islice(Video(folder / "frames"), LENGTH))
        compare(folder.name, frames, list(islice(sp.read_masks(folder / "masks"), LENGTH)))
    if not options.folders:
        clip = sp.datasets.walk(80, size=(240, 427), pan=0.7)
        compare("generated walk", list(clip.frames[:LENGTH]), list(clip.masks[:LENGTH]))


if __name__ == "__main__":
    main()
