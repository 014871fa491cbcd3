"""Measuring a job, and printing its row."""

import ctypes
import gc
import math
import os
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from large_sets import own_bytes, peak_bytes
from threadpoolctl import threadpool_limits

from shapeprior.geometry.overlap import overlap

Job = Callable[[], Any]
PATIENCE = 0.1  # seconds for which a job is repeated
SLOW = 0.5  # seconds, from which one call is exact enough
WORSE_THAN_LINEAR = 15  # times the time, for ten times the input


def cpu_time() -> float:
    """Of this process and its finished children."""
    return time.process_time() + sum(os.times()[2:4])


def best_time(job: Job, clock: Callable[[], float] = time.perf_counter) -> tuple[float, Any]:
    """The seconds of the quickest of as many calls as `PATIENCE` allows, and the result."""
    times: list[float] = []
    while sum(times) < PATIENCE:
        start = clock()
        result = job()
        times.append(clock() - start)
    return min(times), result


def gemm_rate() -> float:
    """Floating-point operations a second, in single precision."""
    matrix = np.ones((2000, 2000), np.float32)
    return 2 * len(matrix) ** 3 / min(best_time(lambda: matrix @ matrix)[0] for _ in range(3))


def allocated_bytes(job: Job) -> int:
    """The peak of what Python and NumPy allocate. Tracing slows the call, so it is not timed."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def release_memory() -> None:
    """Hand back what earlier jobs have freed: a job that reused it would seem to need none."""
    gc.collect()
    with suppress(AttributeError, TypeError):  # only glibc hoards it, and has this call
        ctypes.CDLL(None).malloc_trim(0)


def mask_of(method: Callable[..., Any], *arguments: Any, **options: Any) -> np.ndarray:
    """Results are rendered on first use, and that is part of the job."""
    return method(*arguments, **options).mask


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
        self._bandwidth = source.nbytes / best_time(lambda: np.copyto(target, source))[0]
        self._gemm = gemm_rate()
        print(f"GEMM {self._gemm / 1e9:.0f} GFLOP/s, copying {self._bandwidth / 1e9:.1f} GB/s")

    def heading(self, name: str, about: str) -> None:
        self._earlier.clear()
        print(f"\n{name}: {about}\n{'':58}{'time':>10}{'MB':>8} {'×10':>6}   beside")

    def row(
        self,
        name: str,
        job: Job,
        on: np.ndarray | None = None,
        *,
        count: int | None = None,
        rival: tuple[str, Job] | None = None,
        truth: np.ndarray | None = None,
        once: bool = False,
        held: Callable[[], int] = own_bytes,
    ) -> None:
        """Measure a job `on` an array, or of `count` items. Rows of one name show growth."""
        if once:
            release_memory()
            before, start = held(), self._clock()
            peak = max(peak_bytes(job, held) - before, 0)
            seconds, results = self._clock() - start, []
        else:
            seconds, *results = best_time(job, self._clock)
            if seconds > PATIENCE and (
                seconds < SLOW or name not in self._earlier
            ):  # may have compiled
                seconds, *results = best_time(job, self._clock)
            peak = allocated_bytes(job)
        if rival:
            theirs, result = best_time(rival[1], self._clock)
            results.append(result)
            beside = f"{theirs / seconds:.3g}× the speed of {rival[0]} ({duration(theirs).strip()})"
        elif on is not None:
            beside = f"{seconds * self._bandwidth / on.nbytes:,.0f} copies"
        else:
            beside = f"{seconds * self._gemm / 1e9:,.2f} GFLOP"
        if truth is not None:
            beside += "; IoU " + " and ".join(f"{overlap(np.array(r), truth):.2f}" for r in results)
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
