"""Refit shapeprior/registration/fitted.json on the kinds of object that the corrector learns from.

    python tools/fit_table.py WORK

WORK is the folder of tools/train_corrector.py. Each number in turn is made half as large again, or
two thirds as large, and the change is kept if it gains more than its standard error.
"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from corrector_cases import draw_case
from joblib import Parallel, delayed
from train_corrector import prepared

from shapeprior.correction.errors import Errors
from shapeprior.geometry import windows
from shapeprior.geometry.overlap import overlap
from shapeprior.registration import fitted

OF_COMPLETION = {"far", "near", "reach", "guess", "ridge", "bandwidth"}
KINDS, CASES = range(60), 6


def scores(number, work, tables, of_completion):
    """For each table, the overlap with the truth of the model's prediction in each case."""
    (kind, trained), rng = prepared(number, work), np.random.default_rng(number)
    if trained.ndim == 3:
        return np.zeros((len(tables), 0))
    cases = []
    while len(cases) < CASES:
        case = draw_case(kind, kind.unseen, rng)
        if case and case.belongs and len(case.truths) == 1 and not case.is_inverted:
            truth = case.truths[0] > 0
            box = windows.bounds(truth)
            box = windows.grown(box, rng.uniform(0.02, 0.12) * np.array(windows.shape_of(box)))
            gap = Errors(np.uint8(truth), 2, np.ones(2), rng).bar()
            cases.append((truth, 3 * case.seen.values, box if rng.random() < 0.4 else None, gap))
    rows = []
    for table in tables:
        vars(fitted.FITTED).update(table)
        fitter = replace(trained.fitter, gallery=replace(trained.fitter.gallery))  # uncached
        prior = replace(trained, fitter=fitter)
        rows.append(
            [
                overlap(prior.complete(truth, gap).mask & gap, truth & gap)
                if of_completion
                else overlap(prior.infer(evidence, box=box).object_log_odds > 0, truth)
                for truth, evidence, box, gap in cases
            ]
        )
    return np.array(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", help="the numbers to refit; by default all")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    table = asdict(fitted.FITTED)
    for name in options.names or list(table):
        tables = [table | {name: float(f"{table[name] * step:.2g}")} for step in (1, 1.5, 1 / 1.5)]
        kinds = (delayed(scores)(n, options.work, tables, name in OF_COMPLETION) for n in KINDS)
        found = np.hstack(Parallel(options.jobs)(kinds))
        gains = found - found[0]
        table = tables[np.argmax(gains.mean(1) - gains.std(1) / np.sqrt(gains.shape[1]))]
        print(f"{name}: {table[name]}, from overlaps {found.mean(1).round(4)}", flush=True)
        Path(fitted.__file__).with_suffix(".json").write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main()
