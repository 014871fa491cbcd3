"""The adapters, beside what one would use without a prior."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle, islice

import numpy as np

import shapeprior as sp
from shapeprior import adapters

from . import rivals
from .fitting import by_size
from .inputs import HUGE, MODELS, SIZES, USUAL, Inputs, blurred, gap_in, resized
from .table import Job, Table, mask_of

FRAMES = 20


def photos(table: Table, inputs: Inputs) -> None:
    """segmenting from a box, with a fifth of the object behind a post"""
    prior, pairs = (
        inputs.prior(),
        {
            adapters.graph_cut: ("cv2.grabCut", rivals.grab_cut),
            adapters.level_set: ("50 steps of chan_vese", rivals.chan_vese),
        },
    )
    for host, (name, other) in pairs.items():
        for size in SIZES:
            (image, box), truth = inputs.photo(size), resized(inputs.scene.mask, size)
            rival = None if size == HUGE else (name, partial(other, image, box))  # takes a minute
            job = partial(mask_of, host, image, prior, box=box)
            table.row(host.__name__, job, image, rival=rival, truth=truth)
        (image, box), truth = inputs.photo(USUAL), resized(inputs.scene.mask, USUAL)
        for model in MODELS[1:]:
            job = partial(mask_of, host, image, inputs.prior(model), box=box)
            table.row(f"{host.__name__}, {model}", job, image, truth=truth)
    free = partial(mask_of, adapters.graph_cut, image, prior)
    table.row("graph_cut, no box", free, image, truth=truth)
    edge = partial(mask_of, adapters.level_set, image, prior, box=box, energy="edge")
    table.row("level_set, edge energy", edge, image, truth=truth)


def maps(table: Table, inputs: Inputs) -> None:
    """repairing a segmenter's output, and the term for other people's loops"""
    prior, cut = inputs.prior(), inputs.unseen & ~gap_in(inputs.unseen)

    def jobs(probability: np.ndarray) -> dict[str, Job]:
        term, image = adapters.ShapeTerm(prior), inputs.photo(probability.shape)[0]
        evidence = 4 * probability - 2
        return {
            "refine, with the image": partial(mask_of, adapters.refine, probability, prior, image),
            "ShapeTerm.update": lambda: term.update(evidence=evidence),
            "ShapeTerm.update, nothing new": lambda: term.update(probability=probability),
        }

    probabilities = [blurred(resized(cut, size)) for size in SIZES]
    for seen in probabilities:
        job, size = partial(mask_of, adapters.refine, seen, prior), seen.shape
        rival = None if size == HUGE else ("morphology", partial(rivals.morphology, seen))
        table.row("refine", job, seen, rival=rival, truth=resized(inputs.unseen, size))
    by_size(table, probabilities, jobs)
    for model in MODELS[1:]:
        job = partial(mask_of, adapters.refine, blurred(cut), inputs.prior(model))
        table.row(f"refine, {model}", job, truth=inputs.unseen)
    cell = inputs.kept("cell", lambda: sp.train(sp.datasets.cells(30, rng=1).masks, rotation="any"))
    for count in (10, 100):
        job = partial(adapters.refine_instances, sp.datasets.cells(count).instances, cell)
        table.row("refine_instances", job, count=count)


def steps(
    prior: sp.Prior, frames: Iterable[np.ndarray], mask: np.ndarray
) -> Iterator[adapters.Step]:
    tracker, frames = adapters.Tracker(prior), iter(frames)
    tracker.start(next(frames), mask)
    return map(tracker.update, frames)


def tracking(table: Table, inputs: Inputs) -> None:
    """a walk under a panning camera, with a prior of the first mask alone"""
    clip = sp.datasets.walk(80, size=(240, 427), pan=0.7)
    prior = inputs.kept("first mask", lambda: sp.train(clip.masks[:1]))

    def track(frames: list[np.ndarray], mask: np.ndarray) -> list[np.ndarray]:
        return [step.mask for step in steps(prior, frames, mask)]

    for size in ((152, 270), (480, 854), (1520, 2700)):
        frames = [resized(frame, size) for frame in clip.frames[:FRAMES]]
        masks = np.array([resized(mask, size) for mask in clip.masks[:FRAMES]])
        other = "flow and grabCut", partial(rivals.flow_and_grab_cut, frames, masks[0])
        job, rival = partial(track, frames, masks[0]), other if size[0] < 1000 else None
        table.row(f"Tracker, {FRAMES} frames", job, masks[0], rival=rival, truth=masks[1:])
    step = next(steps(prior, frames, masks[0]))
    table.row("overlay", partial(adapters.overlay, frames[1], step), frames[1])

    small = sp.datasets.walk(60, size=(64, 160), behind="posts")

    def endure(count: int) -> None:
        frames = islice(cycle([*small.frames, *small.frames[-2:0:-1]]), count)
        for _ in steps(prior, frames, small.masks[0]):
            pass

    for count in (50, 500):  # memory must stay flat
        table.row("Tracker, to and fro, by frames", partial(endure, count), count=count)
