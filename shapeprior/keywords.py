"""How a message names an argument: ``label=`` to a program, and ``--label`` on the command line."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

Flags = Mapping[str, tuple[str, str | None]]
"""For each argument of a command, its flag, and the flag that means False if it has one."""

_flags: ContextVar[Flags | None] = ContextVar("flags", default=None)


def keyword(name: str, value: bool | str | None = None) -> str:
    """Return an argument, with its value if one is given, as the reader of a message types it."""
    if name not in (flags := current_flags()):
        shown = f'"{value}"' if isinstance(value, str) else value
        return f"{name}={'' if value is None else shown}"
    flag, opposite = flags[name]
    if isinstance(value, str):
        return f"{flag} {value}"
    return opposite if value is False and opposite else flag


def current_flags() -> Flags:
    """Return the running command's flags, to hand them to a worker."""
    return _flags.get() or {}


@contextmanager
def spelled_as(flags: Flags) -> Iterator[None]:
    """Within the block, messages name these flags in place of arguments."""
    token = _flags.set(flags)
    try:
        yield
    finally:
        _flags.reset(token)
