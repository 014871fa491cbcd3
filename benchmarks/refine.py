"""Time `refine` on a 512 × 512 × 400 scan, `refine_instances` on 2,000 cells, and `level_set`.

python benchmarks/refine.py [scan] [instances] [level_set] [--chest FOLDER]

FOLDER holds train/masks, test/images and test/masks; without it, level sets run on made-up scenes.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
from skimage.segmentation import chan_vese

import shapeprior as sp
from shapeprior import adapters


def timed(function, *arguments, **settings):
    start = time.process_time()
    return function(*arguments, **settings), time.process_time() - start


def iou(first, second):
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def scan(_):
    masks = [organ > 0 for organ in sp.datasets.organs(13)]
    prior = sp.train(masks[:12], model=sp.models.ShapeOdds(factors=16, rounds=5))
    adapters.refine(masks[12], prior)  # compiles
    truth = np.zeros((400, 512, 512), bool)
    truth[60:340, 30:478, 100:380] = masks[12].repeat(7, 0).repeat(7, 1).repeat(7, 2)
    seen = truth.copy()
    seen[:, 230:270] = False
    seen[:20, :20, :20] = seen[-20:, -20:, -20:] = True
    for given in (seen, seen.astype(np.float32)):
        tracemalloc.start()
        mask, seconds = timed(lambda values: adapters.refine(values, prior).mask, given)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"scan of {given.dtype}, {given.nbytes / 1e6:.0f} MB: {seconds:.1f} s, "
            f"{peak / 1e6:.0f} MB more with its {mask.nbytes / 1e6:.0f} MB mask, "
            f"IoU {iou(seen, truth):.2f} to {iou(mask, truth):.2f}"
        )


def instances(_):
    prior = sp.train(sp.datasets.cells(30, rng=1).masks, rotation="any")
    crowd = sp.datasets.cells(2000)
    adapters.refine_instances(crowd.instances[:99, :99], prior)  # compiles
    result, seconds = timed(adapters.refine_instances, crowd.instances, prior)
    scores = [
        (iou(crowd.instances[window] == n, mask), iou(result.whole(n)[window], mask))
        for n, (mask, window) in enumerate(zip(crowd.masks, crowd.windows, strict=True), 1)
        if n in result.objects
    ]
    before, after = np.mean(scores, 0)
    print(
        f"{len(scores)} instances: {seconds:.1f} s, IoU {before:.2f} to {after:.2f}, "
        f"{len(result.merged)} wrongly flagged as merged"
    )


def level_set(chest):
    if chest:
        masks, truths = (sp.read_masks(chest / split / "masks") for split in ("train", "test"))
        images = [sp.io.read_image(path) for path in sp.io.list_files(chest / "test/images")]
        starts = [{"init": np.mean(masks, 0) > 0.5}] * len(images)
    else:
        masks, truths = sp.datasets.animals(30), sp.datasets.animals(10, rng=1)
        scenes = [sp.datasets.scene(mask, occlusion=0.2, rng=n) for n, mask in enumerate(truths)]
        images, starts = [s.image for s in scenes], [{"box": s.box} for s in scenes]
    prior = sp.train(masks)
    adapters.level_set(images[0], prior, **starts[0])  # compiles
    runs = [timed(adapters.level_set, i, prior, **s) for i, s in zip(images, starts, strict=True)]
    score = np.mean([iou(run.mask, truth) for (run, _), truth in zip(runs, truths, strict=True)])
    grey = np.atleast_3d(images[0]).mean(2) / 255
    rival = min(timed(chan_vese, grey, tol=0, max_num_iter=50)[1] for _ in range(3))
    print(
        f"level_set: IoU {score:.3f} in {1000 * np.mean([seconds for _, seconds in runs]):.0f} ms; "
        f"50 steps of chan_vese take {1000 * rival:.0f} ms"
    )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (scan, instances, level_set)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(jobs)}; all by default")
    parser.add_argument("--chest", type=Path, metavar="FOLDER")
    given = parser.parse_args()
    for name in given.jobs or jobs:
        jobs[name](given.chest)
