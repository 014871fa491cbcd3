"""What commands say, in the words of the command line."""

import re

import click

LISTED = 20  # lines of a list fit on a screen
_CALL = re.compile(r"read_masks\(\.\.\., (\w+=\w+)\)")
_KEYWORD = re.compile(r'(?<![^ (])([a-z]+)=(True|False|"[\w-]+")?(?!\w)')  # but not in a path


def explain(error: BaseException, command: click.Command | None = None) -> str:
    """An error's message, without its type or number."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "out of memory; crop or shrink the input"
    if isinstance(error, ValueError | OSError):
        return respelled(str(error), command)
    return f"{type(error).__name__}: {error} (a bug in shapeprior; please report it)"


def respelled(message: str, command: click.Command | None = None) -> str:
    """Turn the library's ``label=`` into ``--label``, if the (running) command has that option."""
    context = click.get_current_context(silent=True)
    command = command or (context.command if context else None)
    options = {
        p.name: p for p in (command.params if command else ()) if isinstance(p, click.Option)
    }

    def spell(keyword: re.Match[str]) -> str:
        name, value = keyword.groups("")
        if (option := options.get(name)) is None:
            return keyword[0]
        if value == "False" and option.secondary_opts:
            return option.secondary_opts[0]
        return " ".join([option.opts[-1], *re.findall(r'"(.*)"', value)])

    return _KEYWORD.sub(spell, _CALL.sub(r"\1", message))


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
