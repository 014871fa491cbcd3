"""An animal walks behind posts and a wall: a GIF of the tracker without and with the prior.

python demos/tracking.py --output FOLDER
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import shapeprior as sp
from shapeprior.adapters import Tracker, overlay
from shapeprior.geometry.overlap import overlap
from shapeprior.io import atomic_path


def panel(clip: sp.datasets.Clip, prior: sp.Prior, weight: float, title: str) -> np.ndarray:
    """The clip with the tracker's masks drawn on it."""
    tracker = Tracker(prior, weight=weight)
    steps = [
        tracker.start(clip.frames[0], mask=clip.masks[0]),
        *map(tracker.update, clip.frames[1:]),
    ]
    overlaps = [overlap(step.mask, truth) for step, truth in zip(steps, clip.masks, strict=True)]
    print(f"{title}: IoU {np.mean(overlaps):.2f}")
    pictures = np.array(list(map(overlay, clip.frames, steps)))
    for picture in pictures:
        cv2.putText(
            picture, title, (5, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
        )
    return np.pad(pictures, ((0, 0), (2, 2), (2, 2), (0, 0)), constant_values=255)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(), help="a folder for tracking.gif")
    parser.add_argument("--quick", action="store_true", help="small, short and from one mask")
    options = parser.parse_args()
    count, size = (40, (64, 160)) if options.quick else (90, (150, 380))
    obstacles = ["posts"] if options.quick else ["posts", "wall"]
    clips = {name: sp.datasets.walk(count, size=size, behind=name, rng=2) for name in obstacles}
    prior = sp.train(clips["posts"].masks[:1] if options.quick else sp.datasets.animals(60))
    settings = {"without": 0, "with": 1}
    rows = [
        np.concatenate(
            [panel(clip, prior, w, f"{name}, {word} the prior") for word, w in settings.items()], 2
        )
        for name, clip in clips.items()
    ]
    frames = np.concatenate(rows, 1)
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
