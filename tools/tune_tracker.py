"""Score the tracker on generated videos of kinds of object that its network has not seen.

    python tools/tune_tracker.py PHOTOS                            # the shipped settings
    python tools/tune_tracker.py PHOTOS MOMENTUM=0.3 MOMENTUM=0.9  # and each of these changes

PHOTOS is as for train_tracker.py. The names are those of shapeprior/adapters/tracking/settings.py.
"""

import argparse
from ast import literal_eval
from pathlib import Path
from unittest import mock

import numpy as np
from footage import KINDS, Photos, Video
from train_tracker import first_masks

from shapeprior.adapters import MultiTracker
from shapeprior.adapters.tracking import settings
from shapeprior.geometry.overlap import overlap


def run(video):
    """For each object and frame: its step, and its true whole and visible masks."""
    (frame, truths), *rest = video
    tracker = MultiTracker()
    tracker.start(frame, first_masks(truths))
    for frame, truths in rest:
        yield from ((step, *truths[number][:2]) for number, step in tracker.update(frame).items())


def scores(videos):
    """The mean IoU of the whole shape and of the visible part; and "tracking" frames on target."""
    rows = [
        (
            overlap(step.mask, whole),
            overlap(step.visible, visible),
            whole.any(),
            visible.any(),
            step.status == "tracking",
        )
        for video in videos
        for step, whole, visible in run(video)
    ]
    whole, visible, *flags = np.transpose(rows)
    is_there, is_shown, is_tracking = np.array(flags, bool)
    return whole[is_there].mean(), visible[is_shown].mean(), (visible[is_tracking] > 0.3).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("changes", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--videos", type=int, default=16, help="of each kind")
    options = parser.parse_args()
    photos = Photos(options.photos, held_out=True)
    sets = {k: [list(Video(photos, seed, k)) for seed in range(options.videos)] for k in KINDS}
    for change in [f"CELLS={settings.CELLS}", *options.changes]:
        name, value = change.split("=")
        with mock.patch.object(settings, name, literal_eval(value)):
            results = (f"{k} " + " ".join(f"{s:.3f}" for s in scores(v)) for k, v in sets.items())
            print(f"{change:18}", " | ".join(results), flush=True)


if __name__ == "__main__":
    main()
