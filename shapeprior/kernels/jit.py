"""The one way in which kernels are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.registry import CPUDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

# Named flags let loops vectorise; fastmath=True would also assume away NaN and infinity.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


class _Notice(event.Listener):
    """Explains the pause, once. Numba sends this event only for what is not in its cache."""

    def __init__(self) -> None:
        self.outlook = "this takes some seconds, and is kept for later runs"
        self.is_given = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__
        if str(module).startswith("shapeprior.") and sys.stderr and not self.is_given:
            from tqdm import tqdm  # its `write` keeps clear of a progress bar

            self.is_given = True
            tqdm.write(f"shapeprior: compiling for this machine; {self.outlook}", sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        """Numba requires it."""


_notice = _Notice()
event.register("numba:compile", _notice)


class _Interruptible(CPUDispatcher):
    """Numba reports Ctrl-C in a kernel that returns several arrays as a chain of SystemErrors."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


def kernel(function: Function) -> Function:
    """Compile on first call, serial and without the GIL, cached on disk where that is possible.

    Numba's own thread pools fight with BLAS and do not survive a fork, so kernels never use
    `prange` or `np.dot`. Its cache does not notice a change in another file, so a kernel calls
    only kernels of its own module.
    """
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # a read-only install with no writable cache folder
        _notice.outlook = "set NUMBA_CACHE_DIR to a writable folder to keep the result"
        compiled = numba.njit(**_OPTIONS)(function)
    if isinstance(compiled, CPUDispatcher):  # not under NUMBA_DISABLE_JIT
        compiled.__class__ = _Interruptible
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A helper that is expanded inside the kernels that call it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
