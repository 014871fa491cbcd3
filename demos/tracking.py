"""A GIF of the tracker: a walk behind posts and a wall, and look-alikes that cross in an arena.

python demos/tracking.py --output FOLDER
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import shapeprior as sp
from shapeprior.adapters import MultiTracker, overlay
from shapeprior.geometry.overlap import overlap
from shapeprior.io import atomic_path


def panel(title: str, frames: np.ndarray, masks: np.ndarray, prior: sp.Prior | None) -> np.ndarray:
    """The frames with the tracker's masks on them. It is given only the first frame's `masks`."""
    tracker = MultiTracker(prior)
    steps = [
        tracker.start(frames[0], dict(enumerate(masks[0], 1))),
        *map(tracker.update, frames[1:]),
    ]
    overlaps = [
        overlap(step[number].mask, truth)
        for step, truths in zip(steps, masks, strict=True)
        for number, truth in enumerate(truths, 1)
    ]
    print(f"{title}: IoU {np.mean(overlaps):.2f}")
    pictures = np.array(list(map(overlay, frames, steps)))
    for picture in pictures:
        cv2.putText(
            picture, title, (5, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
        )
    return np.pad(pictures, ((0, 0), (2, 2), (2, 2), (0, 0)), constant_values=255)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(), help="a folder for tracking.gif")
    parser.add_argument("--quick", action="store_true", help="small, short and without a prior")
    options = parser.parse_args()
    count, size = (24, (48, 120)) if options.quick else (100, (150, 380))
    prior = None if options.quick else sp.train(sp.datasets.animals(60))
    walks = {
        name: sp.datasets.walk(count, size=size, behind=name, rng=2) for name in ("posts", "wall")
    }
    rows = [panel(name, clip.frames, clip.masks[:, None], prior) for name, clip in walks.items()]
    arena = sp.datasets.arena(count, size=(2 * size[0] + 4,) * 2)
    crossing = panel("look-alikes", arena.frames, arena.masks, None)
    frames = np.concatenate([np.concatenate(rows, 1), crossing], 2)
    palette = Image.fromarray(np.vstack(frames[::10])).quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames
    )
    options.output.mkdir(parents=True, exist_ok=True)
    with atomic_path(path := options.output / "tracking.gif") as temporary:
        first.save(temporary, save_all=True, append_images=rest, duration=60, loop=0)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
