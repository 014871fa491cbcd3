"""Rerun the part-based paper's experiments: samples, imputation, and shapes from seeds.

    python demos/part_based_paper.py --output parts                     # made-up animals
    python demos/part_based_paper.py DATA --name horses32 --output parts

DATA/NAME.npz holds stacks `train` and `test`; or DATA/NAME/train/labels and test/labels are folders
of pictures. Binary masks get their seeds from `train_seed_finder`. Label maps get a seed in the
middle of each true part, and also train a fully supervised MSBM. Each result is kept in
OUTPUT/cache, so a run that was stopped goes on where it was.
"""

import argparse
import hashlib
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from skimage.transform import resize

import shapeprior as sp
from shapeprior.evaluation import deepest_seeds, imputation_score, nearest_seed
from shapeprior.io import atomic_path
from shapeprior.models import MSBM, SBM

MEASURES = {
    "imputation": "imputation score (higher is better)",
    "hamming": "Hamming distance from seeds (lower is better)",
    "recovery": "object pixels given their true part",
}
SHOWN = 8
COLOURS = ListedColormap(["#f1efe9", *colormaps["tab10"].colors])


def read(folder: Path | None, name: str, side: int | None, count: int) -> list[np.ndarray]:
    """The training and the test maps, as classes 0, 1, 2 and so on."""
    if folder is None:
        crops = [mask[np.ix_(mask.any(1), mask.any(0))] for mask in sp.datasets.animals(count)]
        splits, side = [crops[count // 4 :], crops[: count // 4]], side or 32
    elif (folder / name).is_dir():
        splits = [
            sp.read_masks(folder / name / s / "labels", labels=True) for s in ("train", "test")
        ]
    else:
        with np.load(folder / f"{name}.npz") as sets:
            splits = [sets["train"], sets["test"]]
    values = np.unique(np.concatenate([np.unique(one) for one in splits[0]]))

    def classes(one: np.ndarray) -> np.ndarray:
        shares = (one[..., None] == values).astype(float)
        return (resize(shares, (side, side)) if side else shares).argmax(2).astype(np.uint8)

    return [np.array([classes(one) for one in split]) for split in splits]


@dataclass
class Study:
    train: np.ndarray
    test: np.ndarray
    iterations: int

    @property
    def has_parts(self) -> bool:
        return bool(self.train.max() > 1)

    @property
    def methods(self) -> list[str]:
        return ["SBM", *["MSBM, true parts"] * self.has_parts, "MSBM, seeds", "Euc1", "Euc2"]

    @cached_property
    def seeds(self) -> list[np.ndarray]:
        if self.has_parts:
            values = range(1, self.train.max() + 1)
            return [
                np.array([deepest_seeds(one, values) for one in split])
                for split in (self.train, self.test)
            ]
        finder = sp.train_seed_finder(self.train)
        return [finder.find(self.train), finder.find(self.test)]

    def prior(self, method: str, hidden: tuple[int, int]) -> sp.Prior:
        maps, seeds = self.train if method == "MSBM, true parts" else self.train > 0, self.seeds[0]
        if method.startswith("Euc"):
            pairs = zip(maps, seeds, strict=True)
            maps = np.array([nearest_seed(*pair, geodesic=method == "Euc2") for pair in pairs])
        kind, points = (SBM, None) if method == "SBM" else (MSBM, seeds)
        model = kind(hidden, overlap=4, iterations=self.iterations)
        # As one group, no masks are held out: these priors need no typicality.
        return sp.train(maps, model=model, seeds=points, align="none", groups=[0] * len(maps))

    def measure(self, method: str, hidden: tuple[int, int]) -> dict[str, np.ndarray]:
        """The scores of one model, and its pictures."""
        prior, masks, seeds = self.prior(method, hidden), self.test > 0, self.seeds[1]
        guessed = np.array([prior.from_seeds(points).labels for points in seeds])
        divided = np.array([prior.project(mask).labels for mask in masks])
        recovers = self.has_parts and method != "SBM"
        return {
            "imputation": np.array(imputation_score(prior, masks, seeds)),
            "hamming": ((guessed > 0) != masks).sum((1, 2)).mean(),
            "recovery": (divided == self.test)[masks].mean() if recovers else np.array(np.nan),
            "samples": prior.sample(SHOWN, labels=True),
            "from the seeds": guessed[:SHOWN],
            "parts of a mask": divided[:SHOWN],
        }


Results = dict[str, list[dict[str, np.ndarray]]]  # for each method, one entry for each size


def run(study: Study, sizes: list[tuple[int, int]], folder: Path, deadline: float) -> Results:
    def kept(method: str, hidden: tuple[int, int]) -> dict[str, np.ndarray]:
        key = repr((method, hidden, study.iterations)).encode()
        digest = hashlib.sha256(key + study.train.tobytes() + study.test.tobytes())
        path = folder / f"{digest.hexdigest()[:20]}.npz"
        if not path.exists():
            if time.monotonic() > deadline:
                sys.exit("Out of time; the same command goes on from here.")
            print(method, hidden, file=sys.stderr)
            with atomic_path(path) as temporary, temporary.open("wb") as file:
                np.savez(file, **study.measure(method, hidden))
        with np.load(path) as arrays:
            return dict(arrays)

    return {method: [kept(method, hidden) for hidden in sizes] for method in study.methods}


def table(study: Study, results: Results, sizes: list[str], measures: list[str]) -> str:
    mean_shape = (((study.train > 0).mean(0) > 0.5) != (study.test > 0)).sum((1, 2)).mean()
    lines = [
        f"{len(study.train)} training and {len(study.test)} test shapes.",
        f"Hidden units: {' / '.join(sizes)}.",
        f"The mean shape's Hamming distance is {mean_shape:.0f}.\n",
        f"| Method | {' | '.join(measures)} |",
        "|---" * (1 + len(measures)) + "|",
    ]
    for method, cells in results.items():
        columns = (
            " / ".join(f"{cell[m]:.3g}".replace("nan", "–") for cell in cells) for m in measures
        )
        lines.append(f"| {method} | {' | '.join(columns)} |")
    return "\n".join(lines) + "\n"


def picture(study: Study, results: Results, sizes: list[str], measures: list[str]) -> Figure:
    """The scores against size, over what the largest models draw."""
    figure = Figure((14, 7.5), layout="constrained")
    above, below = figure.subfigures(2)
    for axes, measure in zip(above.subplots(1, len(measures)), measures, strict=True):
        for method, cells in results.items():
            axes.plot(sizes, [cell[measure] for cell in cells], "o-", label=method)
        axes.set(title=MEASURES[measure], xlabel="hidden units")
    axes.legend()
    titles, (height, width) = ("samples", "from the seeds", "parts of a mask"), study.test.shape[1:]
    for axes, title in zip(below.subplots(1, 3, sharey=True), titles, strict=True):
        real = study.train if title == "samples" else study.test
        rows = [real[:SHOWN], *(cells[-1][title] for cells in results.values())]
        sheet = np.vstack([np.hstack(row[: len(rows[0])]) for row in rows])
        axes.imshow(sheet, COLOURS, vmin=0, vmax=COLOURS.N, interpolation="nearest")
        axes.set_yticks(height * (np.arange(len(rows)) + 0.5), ["real", *results])
        axes.set(title=title, xticks=[])
        for index, points in enumerate(study.seeds[1][:SHOWN] if title == "from the seeds" else []):
            axes.plot(points[:, 1] + index * width, points[:, 0], "k.", markersize=4)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("data", nargs="?", type=Path, help="a folder with NAME.npz or NAME/")
    option("--name", default="horses32")
    option("--output", type=Path, default=Path("part_based_paper"))
    option("--side", type=int, help="resize the maps to this many pixels each way")
    option("--units", type=int, nargs="+", default=[100, 200, 400], help="of the lower layer")
    option("--iterations", type=int, default=500, help="joint ones; 2000 in the paper")
    option("--cases", type=int, default=40, help="test shapes")
    option("--minutes", type=float, default=np.inf, help="start no new work after this time")
    option("--quick", action="store_true", help="tiny machines on a few masks")
    args = parser.parse_args()
    if args.quick:
        args.side, args.units, args.iterations, args.cases = 20, [32], 40, 2

    train, test = read(args.data, args.name, args.side, 12 if args.quick else 200)
    study = Study(train, test[: args.cases], args.iterations)
    sizes = [(units, max(units // 10, 1)) for units in args.units]
    (args.output / "cache").mkdir(parents=True, exist_ok=True)
    results = run(study, sizes, args.output / "cache", time.monotonic() + 60 * args.minutes)
    shown = [f"{lower}+{upper}" for lower, upper in sizes], list(MEASURES)[: 2 + study.has_parts]
    name, text = args.name if args.data else "animals", table(study, results, *shown)
    (args.output / f"{name}.md").write_text(text, encoding="utf-8")
    picture(study, results, *shown).savefig(args.output / f"{name}.png")
    print(f"{text}\nThe table and the picture are in {args.output}")


if __name__ == "__main__":
    main()
