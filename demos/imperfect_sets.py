"""Spoil a tenth of the training masks, and measure what that costs.

    python demos/imperfect_sets.py [MASKS] [--output FOLDER] [--quick]

MASKS is a folder of 2-D masks, of which 30% are held out. Each kind of fault gets a prior of its
own, scored by its completions of the held-out masks. The picture is the contact sheet of the last.
"""

import numpy as np
from _options import parse
from skimage.transform import resize

import shapeprior as sp


def another_object(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return resize(sp.datasets.organs(1, rng=rng)[0].any(0).astype(float), mask.shape) > 0.5


def inverted(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return ~mask


def half_missing(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    places = np.indices(mask.shape)[rng.integers(2)] * rng.choice([-1, 1])
    return mask & (places < np.median(places[mask]))


FAULTS = {
    "none": [],
    "another object": [another_object],
    "inverted": [inverted],
    "half missing": [half_missing],
    "all three": [another_object, inverted, half_missing],
}


def spoiled(masks: list[np.ndarray], fault: str) -> tuple[list[np.ndarray], set[int]]:
    """A copy of the set with a tenth of it spoiled, and the indices of those masks."""
    rng, masks, ways = np.random.default_rng(0), list(masks), FAULTS[fault]
    wrong = rng.choice(len(masks), len(masks) // 10 if ways else 0, replace=False).tolist()
    for turn, index in enumerate(wrong):
        masks[index] = ways[turn % len(ways)](masks[index], rng)
    return masks, set(wrong)


def main() -> None:
    args = parse(__doc__, "imperfect_sets")
    if args.masks:
        masks, cases = list(sp.read_masks(args.masks)), None
    else:
        masks, cases = sp.datasets.animals(30 if args.quick else 72, size=(120, 160)), 12
        args.training["augment"] = False  # there are plenty of these
    training, held_out = sp.evaluation.split(masks)
    print(f"{len(training)} masks\n{'fault':16}{'IoU':>7}{'wrong masks named':>20}{'others':>8}")
    for fault in ["all three"] if args.quick else FAULTS:
        given, wrong = spoiled(training, fault)
        prior = sp.train(given, **args.training)
        iou = sp.evaluation.completion(prior, held_out[: 1 if args.quick else cases]).iou
        named = set(prior.record.suspects)
        caught = f"{len(named & wrong)} of {len(wrong)}"
        print(f"{fault:16}{iou:7.3f}{caught:>20}{len(named - wrong):8}")
    sp.plot.contact_sheet(prior, limit=24).savefig(args.picture)
    print(f"The picture is {args.picture}")


if __name__ == "__main__":
    main()
