"""Time the part-based paper's largest case, which took its Cython code two hours.

    python benchmarks/boltzmann.py [--data FOLDER] [--batch 327] [--share 0.05]

An MSBM with 2000+200 hidden units learns four parts from 327 masks of 32×32 and their seeds, in
1000 iterations of pretraining for each layer and 2000 joint ones. The paper gives no batch size;
--batch 327 is the dearest reading. With --share, only that share of the iterations is run, and the
total is extrapolated.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sections.inputs import cropped, resized
from sections.table import gemm_rate

import shapeprior as sp
from shapeprior.models import MSBM, Examples

SHAPES, SIDE, PARTS, OVERLAP = 327, 32, 4, 4
LOWER, UPPER = 2000, 200
PRETRAINING, JOINT = 1000, 2000


def read(folder: Path | None) -> np.ndarray:
    if folder:
        with np.load(folder / "horses32.npz") as sets:
            return np.concatenate([sets["train"], sets["test"]])[:SHAPES]
    return np.array([resized(cropped(mask), (SIDE, SIDE)) for mask in sp.datasets.animals(SHAPES)])


def operations(batch: int, pretraining: int, joint: int) -> float:
    """The floating-point operations in the matrix products of a training run."""
    through_patches = 2 * batch * PARTS * ((SIDE + OVERLAP) // 2) ** 2 * LOWER
    between_layers = 2 * batch * LOWER * UPPER
    # In each sum: the E-step, the chains and the gradient.
    lower = (3 + 2 + 2) * through_patches
    upper = (1 + 2 + 2) * between_layers
    return pretraining * (lower + upper) + joint * (lower + (8 + 2 + 2) * between_layers)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="a folder with horses32.npz")
    parser.add_argument("--batch", type=int, default=MSBM().batch)
    parser.add_argument("--share", type=float, default=1.0)
    args = parser.parse_args()

    masks = read(args.data)
    seeds = sp.train_seed_finder(masks, parts=PARTS).find(masks)
    examples = Examples(np.float32(np.stack([~masks, masks], 1)), np.arange(len(masks)), seeds)

    def seconds_for(pretraining: int, joint: int) -> float:
        model = MSBM((LOWER, UPPER), OVERLAP, pretraining, joint, args.batch)
        start = time.perf_counter()
        model.learn(examples, np.random.default_rng(0), lambda done, snapshot=None: None)
        return time.perf_counter() - start

    seconds_for(0, 1)  # compiles
    fixed, run = seconds_for(0, 1), (round(args.share * PRETRAINING), round(args.share * JOINT))
    total = fixed + (seconds_for(*run) - fixed) / args.share
    rate, peak = operations(args.batch, PRETRAINING, JOINT) / total, gemm_rate()
    how = "" if args.share == 1 else f", extrapolated from 2×{run[0]}+{run[1]} iterations"
    print(f"batch {args.batch}: {total:.0f} s{how}")
    print(f"{rate / 1e9:.0f} GFLOP/s: {rate / peak:.0%} of this machine's {peak / 1e9:.0f} in GEMM")


if __name__ == "__main__":
    main()
