"""What commands say, in the words of the command line."""

import click

from ..keywords import Flags

LISTED = 20  # lines of a list fit on a screen


def explain(error: BaseException) -> str:
    """An error's message, without its type or number."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "out of memory; crop or shrink the input"
    if isinstance(error, ValueError | OSError):
        return str(error)
    return f"{type(error).__name__}: {error} (a bug in shapeprior; please report it)"


def flags_of(command: click.Command) -> Flags:
    """The options that stand for the library's arguments of the same names."""
    options = (param for param in command.params if isinstance(param, click.Option))
    return {str(o.name): (o.opts[-1], next(iter(o.secondary_opts), None)) for o in options}


def note(message: str) -> None:
    """Tell the user something that is no part of the output."""
    click.echo(message, err=True)


def show_list(title: str, lines: list[str]) -> None:
    """Print how many `lines` there are, if any, and the first of them."""
    if lines:
        click.echo(f"{title}: {len(lines):,}")
    for line in lines[:LISTED]:
        click.echo(f"  {click.format_filename(line)}")
    if len(lines) > LISTED:
        click.echo(f"  and {len(lines) - LISTED:,} more")


def counted(count: int, noun: str) -> str:
    """``1 mask``, ``2 masks``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def verdict(status: str) -> str | None:
    """What to say about a fit's `status`, if anything."""
    return {
        "empty": "no object was found, so the mask is empty",
        "poor_fit": "poor fit: this does not look like the prior's object, so check the result",
    }.get(status)
