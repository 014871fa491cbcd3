"""Time read_masks on a folder of PNG masks against the decoders alone.

Usage: python benchmarks/read_masks.py [COUNT]
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from shapeprior import read_masks
from shapeprior.datasets import animals

TARGET = 1.5


def with_pillow(folder):
    return [np.asarray(Image.open(path)) for path in sorted(folder.iterdir())]


def with_opencv(folder):
    return [cv2.imread(path, cv2.IMREAD_UNCHANGED) for path in sorted(folder.iterdir())]


def best_seconds(readers, folder, rounds=3):
    """Return each reader's best CPU time. They take turns, so that a busy machine is fair."""
    times = np.zeros((rounds, len(readers)))
    for turn, reader in np.ndindex(times.shape):
        start = time.process_time()
        readers[reader](folder)
        times[turn, reader] = time.process_time() - start
    return times.min(axis=0)


def main(count=10_000):
    ratios = []
    for size in [(64, 64), (240, 320)]:
        files = [cv2.imencode(".png", mask * np.uint8(255))[1] for mask in animals(100, size=size)]
        with tempfile.TemporaryDirectory() as name:
            for index in range(count):
                Path(name, f"{index}.png").write_bytes(files[index % len(files)])
            ours, pillow, opencv = best_seconds([read_masks, with_pillow, with_opencv], Path(name))
        ratios.append(ours / pillow)
        print(
            f"{count} masks of {size}: read_masks {ours:.2f} s, "
            f"{ours / pillow:.2f} times Pillow alone (target {TARGET}), "
            f"{ours / opencv:.2f} times OpenCV alone"
        )
    return max(ratios) > TARGET


if __name__ == "__main__":
    sys.exit(int(main(*map(int, sys.argv[1:]))))
