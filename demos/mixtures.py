"""Learn three kinds of shape from one unsorted set, and tell them apart.

    python demos/mixtures.py [--output FOLDER] [--quick]

The picture has samples of one ShapeOdds, which blends the kinds, and of a mixture, which does not.
"""

from collections import Counter

import numpy as np
from _options import parse

import shapeprior as sp
from shapeprior.datasets.shapes import limb, silhouette

SIZE = (96, 128)


def bird(rng: np.random.Generator) -> np.ndarray:
    body = limb((55, 45), rng.normal(-80, 6, 2), [18, 24], [rng.uniform(11, 14), 11, 2])
    neck = limb((50, 42), rng.normal([160, 175, 80], 9), [14, 14, 15], [6, 3, 5, 1])
    legs = [limb((63, 52), rng.normal([0, 0, 90], 13), [16, 18, 6], [4, 2, 2, 1]) for _ in "ab"]
    return silhouette([body, neck, *legs], SIZE)


def fish(rng: np.random.Generator) -> np.ndarray:
    girths = np.array([4, 15, 12, 4]) * rng.uniform(0.8, 1.2)
    body = limb((20, 48), rng.normal(-90, 4, 3), [22, 22, 28], girths)
    fins = [limb(body[-1, :2], [rng.normal(a, 8)], [20], [5, 2]) for a in (-50, -130)]
    return silhouette([body, *fins, limb(body[1, :2], [-140], [28], [11, 2])], SIZE)


def animal(rng: np.random.Generator) -> np.ndarray:
    return sp.datasets.animals(1, size=SIZE, rng=rng)[0]


def main() -> None:
    args = parse(__doc__, "mixtures", masks=False)
    rng, kinds = np.random.default_rng(0), (animal, bird, fish)
    training = [draw(rng) for _ in range(8 if args.quick else 40) for draw in kinds]
    unseen = [(draw.__name__, draw(rng)) for _ in range(1 if args.quick else 15) for draw in kinds]
    mixture = sp.models.Mixture(factors=4, rounds=3) if args.quick else "mixture"
    args.training["augment"] = False  # there are plenty of these
    upright = args.training | {
        "rotation": 0,
        "mirror": False,
    }  # or unlike kinds are turned to match
    priors = {
        "ShapeOdds": sp.train(training, **upright),
        "mixture": sp.train(training, **upright | {"model": mixture}),
    }
    masks = [mask for _, mask in unseen]
    for prior in priors.values():
        print(f"{prior}: log_prob of unseen shapes {prior.log_prob(masks).mean():.0f}")
    found = Counter((kind, priors["mixture"].robust_fit(mask).component) for kind, mask in unseen)
    for (kind, component), times in sorted(found.items()):
        print(f"{kind}: component {component}, {times} times")
    sp.plot.shapes({name: prior.sample(9) for name, prior in priors.items()}).savefig(args.picture)
    print(f"The picture is {args.picture}")


if __name__ == "__main__":
    main()
