"""The one way in which kernels are compiled."""

import sys
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import typeof_impl

Function = TypeVar("Function", bound=Callable[..., Any])

# Named flags let loops vectorise; fastmath=True would also assume away NaN and infinity.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


class _Notice(event.Listener):
    """Explains the pause, once. Numba sends this event only for what is not in its cache."""

    is_given = False

    def __init__(self, outlook: str) -> None:
        self._outlook = outlook

    def on_start(self, compilation: event.Event) -> None:
        if sys.stderr and not _Notice.is_given:
            from tqdm import tqdm  # its `write` keeps clear of a progress bar

            _Notice.is_given = True
            tqdm.write(f"shapeprior: compiling for this machine; {self._outlook}", sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        """Numba requires it."""


class _Kernel:
    """A compiled function as Python calls it."""

    def __init__(self, compiled: Callable[..., Any], outlook: str) -> None:
        self.compiled, self._outlook, self._has_run = compiled, outlook, False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            if self._has_run:
                return self.compiled(*args, **kwargs)
            with event.install_listener("numba:compile", _Notice(self._outlook)):
                self._has_run = True
                return self.compiled(*args, **kwargs)
        except SystemError as error:  # Ctrl-C, in a kernel that returns several arrays
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


@typeof_impl.register(_Kernel)
def _type_of_kernel(value: _Kernel, context: Any) -> Any:
    """To another kernel, it is the compiled function itself."""
    return numba.typeof(value.compiled)


def kernel(function: Function) -> Function:
    """Compile on first call, serial and without the GIL, cached on disk where that is possible.

    Numba's own thread pools fight with BLAS and do not survive a fork, so kernels never use
    `prange` or `np.dot`. Its cache does not notice a change in another file, so a kernel calls
    only kernels of its own module.
    """
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
        outlook = "this takes some seconds, and is kept for later runs"
    except RuntimeError:  # a read-only install with no writable cache folder
        compiled = numba.njit(**_OPTIONS)(function)
        outlook = "set NUMBA_CACHE_DIR to a writable folder to keep the result"
    return cast(Function, update_wrapper(_Kernel(compiled, outlook), function))


def inline(function: Function) -> Function:
    """A helper that is expanded inside the kernels that call it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
