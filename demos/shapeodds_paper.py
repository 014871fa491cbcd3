"""Rerun the ShapeOdds paper's experiments: samples, generalisation and robustness.

    python demos/shapeodds_paper.py --output paper                      # made-up animals
    python demos/shapeodds_paper.py DATA --name horses32 --output paper

DATA/NAME.npz holds stacks of equally sized masks, `train` and `test`. It may also hold spoiled
copies of `test`, as `both_10`, `fg_30`, `bg_50` and so on; any others are generated. Each result
is kept in OUTPUT/cache, so a run that was stopped goes on where it was. Delete that folder after
changing a model.
"""

import argparse
import hashlib
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

import shapeprior as sp
from shapeprior import evaluation
from shapeprior.evaluation import Score
from shapeprior.io import atomic_path
from shapeprior.models import KDE, PCA, SBM, Model, ShapeOdds

SHARES = (0.15, 0.35, 0.55, 0.75)
RATES = (0.1, 0.2, 0.3, 0.4, 0.5)
NOISES = {"both": "both", "foreground": "fg", "background": "bg"}  # and their names in the file
NOISE_WIDTH = 2.0


class Entry(NamedTuple):
    name: str
    model: Model
    augment: bool = False  # the paper trains on the given masks alone

    @property
    def methods(self) -> list[str]:
        own = ["bianco-yohai"] if isinstance(self.model, ShapeOdds) else []
        return ["plain", *own, "robust"]


ENTRIES = [
    Entry("ShapeOdds, equation 30", ShapeOdds(hyperparameters="paper", bound="piecewise")),
    Entry("ShapeOdds", ShapeOdds()),
    Entry("ShapeBM", SBM()),
    Entry("PCA log-odds distance", PCA("log-odds", "distance")),
    Entry("PCA log-odds Gaussian", PCA("log-odds", "gaussian")),
    Entry("PCA probability distance", PCA("probabilities", "distance")),
    Entry("PCA probability Gaussian", PCA("probabilities", "gaussian")),
    Entry("KDE", KDE()),
    Entry("ShapeOdds, augmented", ShapeOdds(), True),
    Entry("PCA log-odds distance, augmented", PCA("log-odds", "distance"), True),
]
QUICK = [Entry("ShapeOdds", ShapeOdds(factors=4, rounds=3)), Entry("PCA", PCA(factors=4))]


@dataclass(eq=False)
class Study:
    data: dict[str, np.ndarray]
    folder: Path
    deadline: float

    def __post_init__(self) -> None:
        self.prior = cache(self._prior)

    def _file(self, key: object, suffix: str) -> Path:
        """Where a result is kept. If it is not there yet, there must be time to work it out."""
        path = self.folder / (hashlib.sha256(repr(key).encode()).hexdigest()[:20] + suffix)
        if not path.exists() and time.monotonic() > self.deadline:
            sys.exit("Out of time; the same command goes on from here.")
        return path

    def kept(self, key: object, work: Callable[[], Any]) -> Any:
        path = self._file(key, ".json")
        if not path.exists():
            print(*key, file=sys.stderr)
            with atomic_path(path) as temporary:
                temporary.write_text(json.dumps(work()))
        return json.loads(path.read_text())

    def _prior(self, name: str, model: Model, augment: bool) -> sp.Prior:
        path = self._file((name, augment), ".shapeprior")
        if not path.exists():
            sp.train(self.data["train"], model=model, align="none", augment=augment).save(path)
        return sp.load(path)

    def on_the_split(self, entry: Entry) -> list[Any]:
        """Trained on `train`: what was learned, and its scores on `test`."""

        def work() -> list[Any]:
            prior, test = self.prior(*entry), self.data["test"]
            real = evaluation.realism(prior, test, self.data["train"])
            scores = evaluation.reconstruction(prior, test)[0], *evaluation.completion(prior, test)
            overlaps = real.to_held_out, real.to_training, real.held_out_to_training
            return [prior.model.describe(), *scores, *overlaps]

        return self.kept(("split", entry.name), work)

    def generalisation(self, entry: Entry, share: float, draw: int) -> Score:
        """Train on a share of all masks, and reconstruct the others."""

        def work() -> Score:
            masks = np.concatenate([self.data["train"], self.data["test"]])
            masks = np.random.default_rng(draw).permutation(masks)
            seen, unseen = np.split(masks, [round(share * len(masks))])
            prior = sp.train(seen, model=entry.model, align="none", augment=entry.augment, rng=draw)
            return evaluation.reconstruction(prior, unseen)

        return Score(*self.kept(("generalisation", entry.name, share, draw), work))

    def robustness(self, entry: Entry, method: str, where: Any, rate: float, cases: int) -> Score:
        def work() -> Score:
            test = self.data["test"][:cases]
            noisy: Any = self.data.get(f"{NOISES[where]}_{100 * rate:.0f}")
            if noisy is None:
                rng = np.random.default_rng(0)
                noisy = [
                    evaluation.corrupt(m, rate, where, width=NOISE_WIDTH, rng=rng) for m in test
                ]
            return evaluation.recovery(self.prior(*entry), test, noisy[:cases], method=method)

        return Score(*self.kept(("robustness", entry.name, method, where, rate, cases), work))


def table(title: str, header: list[str], rows: list[list[Any]]) -> str:
    """In Markdown."""
    cells = [
        [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows
    ]
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells]]
    return "\n".join([f"## {title}", "", *lines, "", ""])


def samples(study: Study, entries: list[Entry], output: Path) -> str:
    """The paper's Figure 2, which shows each sample's probabilities."""
    rng = np.random.default_rng(0)
    rows = {e.name: expit(study.prior(*e).model.sample(12, rng, None)) for e in entries}
    sp.plot.shapes({"real": study.data["train"][:12], **rows}).savefig(output / "samples.png")
    header = ["Model", "Learned", "Reconstruction", "Completion", "Completion IoU"]
    header += ["Sample to test", "Sample to train", "Test to train"]
    found = [[entry.name, *study.on_the_split(entry)] for entry in entries]
    return table("On the split: cross-entropies, and IoU with the nearest shape", header, found)


def generalisation(study: Study, repeats: dict[Entry, int], output: Path) -> str:
    """The paper's Figure 3."""
    lines, rows = {}, []
    for entry, count in repeats.items():
        draws = np.array(
            [[study.generalisation(entry, s, d) for s in SHARES] for d in range(count)]
        )
        lines[entry.name] = {s: Score(*mean) for s, mean in zip(SHARES, draws.mean(0), strict=True)}
        cells = [
            f"{nats.mean():.3f}" + (f" ± {nats.std(ddof=1):.3f}" if count > 1 else "")
            for nats in draws[..., 0].T
        ]
        rows.append([entry.name, count, *cells])
    figure = sp.plot.curves({"generalisation": lines}, "share of the masks in training")
    figure.savefig(output / "generalisation.png")
    header = ["Model", "Draws", *(f"{share:.0%}" for share in SHARES)]
    return table("Generalisation: cross-entropy, mean ± deviation over draws", header, rows)


def robustness(
    study: Study, entries: list[Entry], rates: tuple[float, ...], cases: int, output: Path
) -> str:
    """The paper's Figure 5, and the same with this library's robust fit."""
    panels = {
        where: {
            f"{entry.name}: {method}": {
                r: study.robustness(entry, method, where, r, cases) for r in rates
            }
            for entry in entries
            for method in entry.methods
        }
        for where in NOISES
    }
    for file, ours in ("robustness.png", False), ("robust_fit.png", True):
        shown = {
            where: {name: line for name, line in lines.items() if name.endswith("robust") == ours}
            for where, lines in panels.items()
        }
        sp.plot.curves(shown).savefig(output / file)
    return "".join(
        table(
            f"Robustness on {cases} masks, noise in {where}: cross-entropy / IoU",
            ["Model: inference", *(f"{rate:.0%}" for rate in rates)],
            [[n, *(f"{a:.2f} / {b:.2f}" for a, b in line.values())] for n, line in lines.items()],
        )
        for where, lines in panels.items()
    )


def read(folder: Path | None, name: str, count: int) -> dict[str, np.ndarray]:
    if folder is None:
        masks = np.array(sp.datasets.animals(count, size=(32, 40)))
        return {"train": masks[: count * 2 // 3], "test": masks[count * 2 // 3 :]}
    with np.load(folder / f"{name}.npz") as file:
        return {key: file[key] > 0 for key in file}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("data", nargs="?", type=Path, help="a folder with NAME.npz")
    option("--name", default="horses32")
    option("--output", type=Path, default=Path("shapeodds_paper"))
    option("--only", choices=["samples", "generalisation", "robustness"])
    option("--repeats", type=int, default=10, help="draws of each training set; 10 in the paper")
    option("--sbm-repeats", type=int, default=1, help="the same for ShapeBM, which is slower")
    option("--without", action="append", default=[], metavar="MODEL", help="leave a model out")
    option("--cases", type=int, help="test masks for robustness; all by default")
    option("--minutes", type=float, default=np.inf, help="start no new work after this time")
    option("--quick", action="store_true", help="two small models on a few masks")
    args = parser.parse_args()

    data = read(args.data, args.name, 20 if args.quick else 150)
    digest = hashlib.sha256(b"".join(stack.tobytes() for stack in data.values())).hexdigest()
    folder = args.output / "cache" / f"{digest[:12]}{'-quick' * args.quick}"
    folder.mkdir(parents=True, exist_ok=True)
    study = Study(data, folder, time.monotonic() + 60 * args.minutes)
    entries = [e for e in (QUICK if args.quick else ENTRIES) if e.name not in args.without]
    usual = 1 if args.quick else args.repeats
    repeats = {e: args.sbm_repeats if isinstance(e.model, SBM) else usual for e in entries}
    cases = len(data["test"][: 2 if args.quick else args.cases])
    rates = RATES[::4] if args.quick else RATES
    experiments = {
        "samples": lambda: samples(study, entries, args.output),
        "generalisation": lambda: generalisation(study, repeats, args.output),
        "robustness": lambda: robustness(study, entries, rates, cases, args.output),
    }
    text = "".join(run() for name, run in experiments.items() if args.only in (None, name))
    (args.output / "results.md").write_text(text, encoding="utf-8")
    print(f"{text}The tables and pictures are in {args.output}")


if __name__ == "__main__":
    main()
