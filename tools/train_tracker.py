"""Train the tracker's network on its own runs through generated videos. Needs PyTorch.

    python tools/train_tracker.py PHOTOS WORK

PHOTOS has a folder for each kind of object, with images/ and masks/. The shipped weights used 24
kinds of Caltech-101 (Fei-Fei, Fergus and Perona, CC BY 4.0). WORK keeps 3 GB of examples and a
checkpoint, from which a run resumes. It takes about 20 minutes on one core.

Tracking and learning take turns (DAgger), so the network meets the mistakes that it makes itself.
"""

import argparse
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import torch
import unet
from footage import Photos, Video
from torch.nn import functional

from shapeprior import networks
from shapeprior.adapters import MultiTracker
from shapeprior.adapters.tracking import cues
from shapeprior.adapters.tracking.track import Track
from shapeprior.geometry.overlap import overlap
from shapeprior.geometry.resample import blur

INPUTS, OUTPUTS, WIDTHS = 32, 3, (16, 32, 32, 48)
FORECAST = INPUTS - 3  # that plane's index
SIDE, KEPT, BATCH = 64, 20_000, 16  # of an example, and examples in the store and in a step
ROUND, FRESH = 250, 900  # steps between two runs of the tracker, and examples from each


def examples(video, rng, is_taught):
    """Squares of the network's input and of the truth, as bytes, while the tracker holds on.

    If it `is_taught`, the blurred truth stands in for the network.
    """
    tracker, found, now = MultiTracker(), [], {}
    look, segment = Track.look, cues.segment

    def looking(track, guess, *args):
        number = next(n for n, target in tracker._targets.items() if target.track is track)
        whole, visible, cover = truths[number]
        view = guess.picture.view
        now["truth"] = [view.reduced(mask.__getitem__) for mask in (visible, whole, cover)]
        return look(track, guess, *args)

    def segmenting(planes):
        found.extend(squares(np.array([*planes, *now["truth"]]), rng))
        if not is_taught:
            return segment(planes)
        noise = blur(rng.standard_normal(planes[0].shape, np.float32), 3)
        return np.array([12 * blur(truth, 1.2) - 6 + 8 * noise for truth in now["truth"]])

    failures = 0
    with mock.patch.object(Track, "look", looking), mock.patch.object(cues, "segment", segmenting):
        for index, (frame, truths) in enumerate(video):
            if not index:
                tracker.start(frame, first_masks(truths))
                continue
            steps = tracker.update(frame)
            shown = [(s, truths[n][1]) for n, s in steps.items() if truths[n][1].sum() > 60]
            is_off = not steps or any(overlap(s.mask, visible) < 0.1 for s, visible in shown)
            failures = failures + 1 if is_off else 0
            if failures > 2:
                break
    return found


def first_masks(truths):
    """What a user would mark: the visible part of each object that is mostly in view."""
    return {
        n: seen for n, (whole, seen, _) in truths.items() if seen.sum() > 0.7 * whole.sum() > 20
    }


def squares(planes, rng):
    """One square of a small view, padded; two of a large one."""
    size = np.array(planes.shape[1:])
    for _ in range(1 + (size.prod() > 2.5 * SIDE**2)):
        places = np.argwhere(np.maximum(planes[FORECAST], planes[-2])[::4, ::4] > 0.5) * 4
        center = rng.choice(places) if len(places) else size // 2
        corner = center - rng.integers(SIDE, size=2)
        top, left = corner.clip(0, np.maximum(size - SIDE, 0))
        part = planes[:, top : top + SIDE, left : left + SIDE]
        square = np.zeros((SIDE, SIDE, len(planes)), np.int8)
        square[: part.shape[1], : part.shape[2]] = cv2.merge(
            list(np.rint(127 * part.clip(-1, 1)).astype(np.int8))
        )
        yield square


def loss_on(network, batch):
    planes, truth = batch[:, :INPUTS], batch[:, INPUTS:].float()
    losses = functional.binary_cross_entropy_with_logits(network(planes), truth, reduction="none")
    visible, whole, cover = (losses * planes[:, :1]).unbind(1)
    # Far from the object, nothing tells what would stand in front of it.
    near = torch.maximum(truth[:, 1], planes[:, FORECAST].float())
    return (visible + 0.6 * whole + (0.04 + 0.4 * near) * cover).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--seconds", type=float, help="stop after this long; run again to go on")
    options = parser.parse_args()
    options.work.mkdir(exist_ok=True)
    torch.manual_seed(0)
    photos, path = Photos(options.photos), options.work / "examples.npy"
    shape = KEPT, SIDE, SIDE, INPUTS + OUTPUTS
    store = np.lib.format.open_memmap(path, "r+" if path.exists() else "w+", np.int8, shape)
    network = unet.UNet(INPUTS, OUTPUTS, WIDTHS)

    def loss_of(step):
        rng, turn = np.random.default_rng(step), step // ROUND
        if step % ROUND == 0:
            with torch.autocast("cpu", enabled=False):
                unet.export(network, "tracker")
            networks._session.cache_clear()
            fresh = []
            while len(fresh) < FRESH:
                fresh += examples(Video(photos, rng.integers(1 << 20, 1 << 40)), rng, turn == 0)
            store[(turn * FRESH + np.arange(FRESH)) % KEPT] = fresh[:FRESH]
        chosen = store[rng.integers(min((turn + 1) * FRESH, KEPT), size=BATCH)]
        batch = torch.from_numpy(chosen).flip([axis for axis in (1, 2) if rng.random() < 0.5])
        batch = batch.transpose(1, 2).contiguous() if rng.random() < 0.5 else batch
        return loss_on(network, batch.permute(0, 3, 1, 2).bfloat16() / 127)

    checkpoint = options.work / "checkpoint.pt"
    unet.fit(network, loss_of, options.steps, checkpoint, seconds=options.seconds)
    unet.export(network, "tracker")


if __name__ == "__main__":
    main()
