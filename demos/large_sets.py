"""Train on ever more masks, in linear time and flat memory.

    python demos/large_sets.py [--output FOLDER] [--quick]

The masks are drawn when `train` asks for them, so the set is never in memory. The time that
drawing takes is left out. The last run has a grid of 128×128. In all it takes a few minutes.
"""

import threading
import time
from collections.abc import Callable, Sequence

import numpy as np
import psutil
from _options import parse
from matplotlib.figure import Figure

import shapeprior as sp

SIZE = (120, 160)


class Animals(Sequence):
    """Yours would read a file in `__getitem__`."""

    def __init__(self, count: int) -> None:
        self.indices, self.seconds = range(count), 0.0

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> np.ndarray:
        start = time.process_time()
        mask = sp.datasets.animals(1, size=SIZE, rng=self.indices[index])[0]
        self.seconds += time.process_time() - start
        return mask


def own_bytes() -> int:
    return psutil.Process().memory_info().rss


def peak_bytes(job: Callable[[], object], held: Callable[[], int] = own_bytes) -> int:
    """Run `job`, and return the most memory that was `held` meanwhile."""
    done, seen = threading.Event(), []

    def watch() -> None:
        while not done.wait(0.02):
            seen.append(held())

    (watcher := threading.Thread(target=watch)).start()
    try:
        job()
    finally:
        done.set()
        watcher.join()
    return max(seen, default=0)


def cost(count: int, **options: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a training run."""
    masks, start, priors = Animals(count), time.process_time(), []
    peak = peak_bytes(lambda: priors.append(sp.train(masks, **options))) / 1e6
    seconds = time.process_time() - start - masks.seconds
    print(f"{priors[0]}: {seconds:.1f} s, {peak:.0f} MB", flush=True)
    return seconds, peak


def main() -> None:
    args = parse(__doc__, "large_sets", masks=False)
    counts = [5, 15] if args.quick else [3_000, 10_000, 30_000]
    sp.train(Animals(3), augment=False)  # so that compiling is not timed
    costs = np.array([cost(count, **args.training) for count in counts])
    fine = cost(counts[0], grid=128, **args.training)
    figure = Figure((8, 3), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2)):
        axes.plot(counts, costs[:, column], "o-", label="default grid")
        axes.plot(counts[0], fine[column], "s", label="128×128")
        axes.set(xlabel="masks", ylabel=("CPU seconds", "peak MB")[column], xlim=0, ylim=0)
    axes.legend(frameon=False)
    figure.savefig(args.picture)
    print(f"The picture is {args.picture}")


if __name__ == "__main__":
    main()
