"""Refit the weights by which `adapters.split` scores its proposals.

    python tools/fit_splitting.py [--masks FOLDER ...] [--only NAME ...] [--cache FOLDER]

It makes up crowds of nuclei of five kinds and heaps of worms, and heaps the single objects of each
folder too. Then it takes each weight a step up and a step down, and keeps the step that raises the
mean F1 at IoU 0.7. Run it until the table stays as it is.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from joblib import Memory
from scipy import ndimage as ndi
from scipy.optimize import linear_sum_assignment
from skimage.measure import label

import shapeprior as sp
from shapeprior.adapters.splitting.clumps import clumps_of
from shapeprior.adapters.splitting.costs import COSTS, TABLE
from shapeprior.adapters.splitting.division import divide
from shapeprior.adapters.splitting.norms import Norm, samples_of

STEP, LEAST_GAIN = 1.5, 0.002
OF_TUBES = {"radius", "bending", "buried", "neck", "hidden_end", "overlap", "gap"}
NUCLEI = {  # radius, spread of its logarithm, elongation, roughness, share that touch another
    "oval": (14, 0.17, 0.4, 0.025, 0.25),
    "small": (6, 0.2, 0.3, 0.035, 0.25),
    "varied": (11, 0.3, 0.3, 0.04, 0.15),
    "round": (10, 0.1, 0.1, 0.015, 0.35),
    "lobed": (12, 0.2, 0.45, 0.06, 0.08),
}


def nucleus(side, centre, radius, elongation, roughness, rng):
    """A map that is 0 at the centre and 1 on the outline. One nucleus in ten is a bean."""
    rows, columns = np.indices((side, side)) - np.reshape(centre, (2, 1, 1))
    points = (columns + 1j * rows) * np.exp(2j * np.pi * rng.random())
    stretch = np.exp(abs(rng.normal(elongation, elongation / 2)) / 2)
    points = points.real / stretch + 1j * points.imag * stretch
    angles, waves = np.linspace(-np.pi, np.pi, 181), np.arange(3, 9)
    heights = roughness * rng.lognormal(0, 0.5) * rng.normal(size=6) * (3 / waves) ** 1.5
    outline = 1 + np.cos(np.outer(angles, waves) + rng.uniform(0, 7, 6)) @ heights
    outline -= (rng.random() < 0.1) * rng.uniform(0.15, 0.4) * np.exp(-8 * (angles - 1.6) ** 2)
    return abs(points) / np.interp(np.angle(points), angles, outline.clip(0.3)) / radius


def culture(radius, spread, elongation, roughness, touching, rng):
    """Nuclei that press on each other, and that the border may cut. A few are micronuclei."""
    side, centres, radii = int(22 * radius), np.zeros((0, 2)), np.zeros(0)
    while len(radii) < 36:
        size = radius * rng.lognormal(0, spread) * (0.5 if rng.random() < 0.04 else 1)
        centre = rng.uniform(0, side, 2)
        if len(radii) and rng.random() < touching:
            other, angle = rng.integers(len(radii)), rng.uniform(0, 2 * np.pi)
            distance = (size + radii[other]) * rng.uniform(0.68, 1)
            centre = centres[other] + distance * np.array([np.cos(angle), np.sin(angle)])
        if (np.hypot(*(centres - centre).T) > 0.68 * (size + radii)).all():
            centres, radii = np.vstack([centres, centre]), np.r_[radii, size]
    places = zip(centres, radii, strict=True)
    maps = np.array([nucleus(side, *place, elongation, roughness, rng) for place in places])
    labels = (maps.argmin(0) + 1) * (maps.min(0) < 1)
    truths = [np.flatnonzero(labels == number) for number in np.unique(labels)[1:]]
    return labels > 0, truths


def heading(points):
    rows, columns = np.linalg.eigh(np.cov(points.T))[1][:, -1]
    return np.degrees(np.arctan2(-rows, columns))


def heap(masks, rng):
    """Seven objects apart, and seven more that cross, touch or lie alongside one of them."""
    masks = [mask[ndi.find_objects(mask * 1)[0]] for mask in masks]
    length = np.median([np.hypot(*mask.shape) for mask in masks])
    union, placed = np.zeros((int(7 * length),) * 2, bool), []
    for mask in masks:
        kind = rng.choice(["cross", "touch", "side"]) if len(placed) >= 7 else "apart"
        low, high = {"cross": (0.05, 0.2), "touch": (0, 0.03), "side": (0.01, 0.1)}.get(
            kind, (-1, 0)
        )
        angle, centre, reach = rng.uniform(0, 360), len(union) / 2, 1.5 * length
        if kind != "apart":
            other = placed[rng.integers(len(placed))]
            centre, reach = other.mean(0), length / 3
        if kind == "side":
            angle = heading(other) - heading(np.argwhere(mask)) + rng.normal(0, 10)
        points = np.argwhere(ndi.rotate(np.pad(mask, 2).astype(float), angle, order=1) > 0.5)
        for _ in range(400):
            moved = points + (rng.normal(centre, reach, 2) - points.mean(0)).astype(int)
            if moved.min() > 0 and moved.max() < len(union) - 1:  # noqa: SIM102
                if low < union[tuple(moved.T)].mean() <= high:
                    union[tuple(moved.T)] = True
                    placed.append(moved)
                    break
    return union, [np.ravel_multi_index(points.T, union.shape) for points in placed]


def cases(kind):
    """A prior's samples, and scenes: each a foreground, with the flat indices of each object."""
    rng = np.random.default_rng(0)
    if kind in NUCLEI:
        radius, spread, *form, touching = NUCLEI[kind]
        sizes = radius * rng.lognormal(0, spread, 40)
        masks = [nucleus(8 * radius, [4 * radius] * 2, size, *form, rng) < 1 for size in sizes]
        zooms = 0.7, 1, 1, 1, 1, 1.4
        scenes = [culture(radius * zoom, spread, *form, touching, rng) for zoom in zooms]
    else:
        masks = list(sp.datasets.worms(80) if kind == "worms" else sp.read_masks(kind))
        starts = rng.integers(len(masks) - 14, size=len(masks) // 7)  # neighbours share an image
        scenes = [heap(masks[start : start + 14], rng) for start in starts]
    model = sp.models.ShapeOdds(factors=24, rounds=6)
    prior = sp.train(masks[:: len(masks) // 80 + 1], rotation="any", model=model)
    return samples_of(sp.adapters.ShapeTerm(prior)), scenes


def prepared(scene):
    """Each clump, with a bool matrix of which of its pixels each of its objects holds."""
    foreground, truths = scene
    ids, clumps = label(foreground), []
    for number, _, clump in clumps_of(ids, np.ones(2)):
        pixels = np.flatnonzero(ids == number)
        inside = [np.isin(pixels, one) for one in truths if ids.flat[one[len(one) // 2]] == number]
        clumps.append((clump, np.reshape(inside, (-1, len(pixels)))))
    return clumps


def f1(samples, scenes, costs):
    matched = counted = 0
    for clumps in scenes:
        norm = Norm.of(samples, costs).adapted(clump for clump, _ in clumps)
        for clump, truths in clumps:
            found = [shape.members for shape in divide(clump, norm)]
            shared = np.array([truths[:, members].sum(1) for members in found])
            overlaps = shared / (np.add.outer(list(map(len, found)), truths.sum(1)) - shared)
            matched += np.sum(overlaps[linear_sum_assignment(-overlaps)] >= 0.7)
            counted += sum(overlaps.shape)
    return 2 * matched / counted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--masks", nargs="*", type=Path, default=[], metavar="FOLDER")
    parser.add_argument("--only", nargs="*", choices=COSTS._fields, default=COSTS._fields)
    parser.add_argument("--cache", metavar="FOLDER", help="keeps the priors and the scenes")
    given = parser.parse_args()
    made, kinds = Memory(given.cache, verbose=0).cache(cases), {}
    for kind in (*NUCLEI, "worms", *given.masks):
        samples, scenes = made(kind)
        is_slender = Norm.of(samples).is_slender
        if is_slender or not OF_TUBES.issuperset(given.only) or not given.only:
            kinds[kind] = samples, list(map(prepared, scenes))
    costs = COSTS
    scores = {kind: f1(*case, costs) for kind, case in kinds.items()}
    print(*(f"{kind} {score:.3f}" for kind, score in scores.items()), sep=", ")
    for name in given.only:
        moved = [k for k in kinds if name not in OF_TUBES or Norm.of(kinds[k][0]).is_slender]
        step = STEP ** (1 / 4) if name == "radius" else STEP  # a length, where the others are costs
        for value in getattr(costs, name) * np.array([step, 1 / step]):
            trial = costs._replace(**{name: float(f"{value:.2g}")})
            tried = {kind: f1(*kinds[kind], trial) for kind in moved}
            gain = np.mean([tried[kind] - scores[kind] for kind in moved])
            print(f"{name} {getattr(trial, name)}: {gain:+.3f}", flush=True)
            if gain > LEAST_GAIN:
                costs, scores = trial, scores | tried
                TABLE.write_text(json.dumps(costs._asdict(), indent=2) + "\n")
                break


if __name__ == "__main__":
    main()
