"""The adapters, beside what one would use without a prior."""

from functools import partial
from importlib.util import find_spec

import cv2
import numpy as np
from skimage.segmentation import chan_vese

import shapeprior as sp
from shapeprior import adapters

from .fitting import by_size
from .inputs import MODELS, SIZES, Inputs, blurred, gap_in, resized
from .table import Job, Table

RIVALS_UP_TO = 200_000  # pixels; beyond that they take many seconds


def grab_cut(image: np.ndarray, box: tuple[int, ...]) -> None:
    cv2.grabCut(image, None, box, None, None, 5, cv2.GC_INIT_WITH_RECT)


def photos(table: Table, inputs: Inputs) -> None:
    """segmenting from a box"""
    rivals = {
        adapters.graph_cut: ("cv2.grabCut", grab_cut),
        adapters.level_set: (
            "50 steps of chan_vese",
            lambda image, _: chan_vese(image.mean(2), tol=0, max_num_iter=50),
        ),
    }
    for host, (name, other) in rivals.items():
        for image, box in map(inputs.photo, SIZES):
            rival = (
                (name, partial(other, image, box)) if image[..., 0].size < RIVALS_UP_TO else None
            )
            table.row(
                host.__name__, partial(host, image, inputs.prior(), box=box), image, rival=rival
            )
        image, box = inputs.photo(SIZES[1])
        for model in MODELS[1:]:
            job = partial(host, image, inputs.prior(model), box=box)
            table.row(f"{host.__name__}, {model}", job, image)
    table.row("graph_cut, no box", partial(adapters.graph_cut, image, inputs.prior()), image)
    edge = partial(adapters.level_set, image, inputs.prior(), box=box, energy="edge")
    table.row("level_set, edge energy", edge, image)


def maps(table: Table, inputs: Inputs) -> None:
    """repairing a segmenter's output, and the term for other people's loops"""
    prior = inputs.prior()

    def jobs(probability: np.ndarray) -> dict[str, Job]:
        term, image = adapters.ShapeTerm(prior), inputs.photo(probability.shape)[0]
        evidence = 4 * probability - 2
        return {
            "refine": lambda: adapters.refine(probability, prior).mask,
            "refine, with the image": lambda: adapters.refine(probability, prior, image).mask,
            "ShapeTerm.update": lambda: term.update(evidence=evidence),
            "ShapeTerm.update, nothing new": lambda: term.update(probability=probability),
        }

    cut = inputs.unseen & ~gap_in(inputs.unseen)
    by_size(table, [blurred(resized(cut, size)) for size in SIZES], jobs)
    for other in map(inputs.prior, MODELS[1:]):
        table.row(
            f"refine, {other.model.name}", lambda p=other: adapters.refine(blurred(cut), p).mask
        )
    for rows in (1, 10):
        small = [resized(mask, (48, 64)) for mask in inputs.masks(10 * rows)]
        ids = np.block(
            [[small[n] * (n + 1) for n in range(10 * r, 10 * r + 10)] for r in range(rows)]
        )
        table.row(
            "refine_instances", partial(adapters.refine_instances, ids, prior), count=len(small)
        )


def cuts(table: Table, inputs: Inputs) -> None:
    """min_cut; benchmarks/min_cut.py has more kinds of graph"""
    if not find_spec("maxflow"):
        print("  left out: pip install PyMaxflow")
        return
    from min_cut import EIGHT, FOUR, SIX, noisy_blobs, photos, pymaxflow_cut

    kinds = {
        "photo": [photos(side, 3, EIGHT)[0] for side in (32, 316, 1000)],
        "noisy blobs": [noisy_blobs((side, side), 1.0, FOUR)[0] for side in (100, 316)],
        "noisy blobs, 3-D": [noisy_blobs((side,) * 3, 0.5, SIX)[0] for side in (30, 64)],
    }
    for kind, problems in kinds.items():
        for problem in problems:
            rival = "PyMaxflow", partial(pymaxflow_cut, *problem)
            table.row(
                f"min_cut, {kind}", partial(adapters.min_cut, *problem), problem[0], rival=rival
            )


def tracking(table: Table, inputs: Inputs) -> None:
    """30 frames of a walk behind posts"""
    clip = sp.datasets.walk(80, behind="posts")
    prior = inputs.kept("walk", lambda: sp.train(clip.masks[::8]))

    def track(frames: list[np.ndarray], mask: np.ndarray) -> adapters.Step:
        tracker = adapters.Tracker(prior)
        tracker.start(frames[0], mask)
        for frame in frames[1:]:
            step = tracker.update(frame)
        return step

    def track_by_mil(frames: list[np.ndarray], mask: np.ndarray) -> None:
        tracker = cv2.TrackerMIL.create()
        tracker.init(frames[0], cv2.boundingRect(mask.view(np.uint8)))
        for frame in frames[1:]:
            tracker.update(frame)

    for size in ((160, 320), (506, 1012), (1600, 3200)):
        video = [resized(frame, size) for frame in clip.frames[:30]], resized(clip.masks[0], size)
        rival = ("TrackerMIL's boxes", partial(track_by_mil, *video)) if size[0] < 1000 else None
        table.row("Tracker", partial(track, *video), count=video[1].size, rival=rival)
    table.row("overlay", partial(adapters.overlay, video[0][-1], track(*video)), video[0][-1])
