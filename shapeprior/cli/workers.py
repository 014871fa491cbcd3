"""Worker processes: how many pay and fit in memory, and how each gets the prior."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import shapeprior as sp

Loader = Callable[[], "sp.Prior"]

START_SECONDS = 2.0  # a new process imports Numba and loads the kernels
HEADROOM = 1.5  # the file that was measured need not be the hungriest


def loader(path: Path) -> Loader:
    """Loads a prior, once in each process, and here at once so that a bad file stops the command.

    A prior in use holds many megabytes of tables, which would be sent along with every task.
    """
    load = partial(_loaded, path.absolute(), os.urandom(8))
    load()
    return load


@lru_cache(maxsize=1)
def _loaded(path: Path, run: bytes) -> sp.Prior:
    """Workers outlive a command, and the file may have changed by the next `run`."""
    return sp.load(path)


def worker_count(seconds: float) -> int:
    """For `seconds` of work, of which this process has just done a typical piece."""
    from joblib import cpu_count

    fit = available_bytes() / (HEADROOM * peak_bytes())
    return max(int(min(cpu_count(), fit, seconds / START_SECONDS)), 1)


def peak_bytes() -> int:
    """The most memory that this process has held."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def available_bytes() -> int:
    """The machine's free memory. A container may allow less; a batch then sheds workers."""
    import psutil

    return psutil.virtual_memory().available
