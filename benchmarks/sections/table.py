"""Measuring a job, and printing its row."""

import math
import os
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from boltzmann import gemm_rate
from large_sets import own_bytes, peak_bytes
from threadpoolctl import threadpool_limits

Job = Callable[[], Any]
PATIENCE = 0.1  # seconds for which a job is repeated
SLOW = 0.5  # seconds, from which one call is exact enough
WORSE_THAN_LINEAR = 15


def cpu_time() -> float:
    """Of this process and its finished children."""
    return time.process_time() + sum(os.times()[2:4])


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s " if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


class Table:
    def __init__(self, one_core: bool) -> None:
        self._clock = cpu_time if one_core else time.perf_counter
        self._earlier: dict[str, tuple[float, float]] = {}
        if one_core:
            os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
            threadpool_limits(1)
            cv2.setNumThreads(1)
        source, target = np.ones((2, 1 << 27), np.uint8)
        self._bandwidth = source.nbytes / self._best(lambda: np.copyto(target, source))
        self._gemm = gemm_rate()
        print(f"GEMM {self._gemm / 1e9:.0f} GFLOP/s, copying {self._bandwidth / 1e9:.1f} GB/s")

    def heading(self, name: str, about: str) -> None:
        self._earlier.clear()
        print(f"\n{name}: {about}\n{'':58}{'time':>10}{'MB':>8} {'×10':>6}   beside")

    def _once(self, job: Job) -> float:
        start = self._clock()
        job()
        return self._clock() - start

    def _best(self, job: Job) -> float:
        times = [self._once(job)]
        while sum(times) < PATIENCE:
            times.append(self._once(job))
        return min(times)

    def row(
        self,
        name: str,
        job: Job,
        on: np.ndarray | None = None,
        *,
        count: int | None = None,
        rival: tuple[str, Job] | None = None,
        once: bool = False,
        held: Callable[[], int] = own_bytes,
    ) -> None:
        """Measure a job `on` an array, or of `count` items. Rows of one name show growth."""
        if once:
            start = self._clock()
            peak = peak_bytes(job, held)
            seconds = self._clock() - start
        else:
            seconds = self._once(job)
            if seconds < SLOW or name not in self._earlier:  # else it is compiled already
                seconds = self._best(job)
            tracemalloc.start()
            job()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        if rival:
            theirs = self._best(rival[1])
            beside = f"{theirs / seconds:.2f}× the speed of {rival[0]} ({duration(theirs).strip()})"
        elif on is not None:
            beside = f"{seconds * self._bandwidth / on.nbytes:,.0f} copies"
        else:
            beside = f"{seconds * self._gemm / 1e9:,.2f} GFLOP"
        size = count if on is None else on.size
        label = f"{count:,}" if count else "" if on is None else "×".join(map(str, on.shape))
        growth = self._growth(name, size, seconds) if size else ""
        print(
            f"  {name:42}{label:>14}{duration(seconds):>10}{peak / 1e6:8.1f}{' *'[once]}"
            f"{growth:>7}  {beside}",
            flush=True,
        )

    def _growth(self, name: str, size: float, seconds: float) -> str:
        smaller, quicker = self._earlier.get(name, (math.inf, 0))
        self._earlier[name] = size, seconds
        if size <= smaller:
            return ""
        factor = (seconds / quicker) ** (1 / math.log10(size / smaller))
        return f"{factor:.1f}{' !'[factor > WORSE_THAN_LINEAR]}"
