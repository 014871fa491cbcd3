"""A scheduler's SIGTERM and a closed terminal end a command as tidily as Ctrl-C does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn


class _Signalled(KeyboardInterrupt):
    """Its argument is the signal's number."""


def _interrupt(number: int, frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # `timeout` sends it twice; let the tidying finish
    raise _Signalled(number)


@contextmanager
def signals_as_interruptions() -> Iterator[None]:
    """Within the block, they raise KeyboardInterrupt, unless the caller handles or ignores them."""
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    with ExitStack() as stack:
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, _interrupt))
        yield


def exit_status(interruption: KeyboardInterrupt) -> int:
    """What a shell reports for the signal: 130 for Ctrl-C, and 143 for SIGTERM."""
    return 128 + (interruption.args[0] if isinstance(interruption, _Signalled) else signal.SIGINT)
