"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Named flags let loops vectorise; fastmath=True would also assume away NaN and infinity.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def kernel(function: Function) -> Function:
    """Compile on first call, serial and without the GIL, cached on disk where that is possible.

    Numba's own thread pools fight with BLAS and do not survive a fork, so kernels never use
    `prange` or `np.dot`. Its cache does not notice a change in another file, so a kernel calls
    only kernels of its own module.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install with no writable cache folder
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A helper that is expanded inside the kernels that call it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
