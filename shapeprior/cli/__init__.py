"""The `shapeprior` command. Each file in `commands` is the command of its name."""

import importlib
import pkgutil
from typing import Any

import click

from .. import __version__
from ..keywords import spelled_as
from . import commands
from .messages import explain, flags_of
from .signals import exit_status, signals_as_interruptions


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            ctx.with_resource(spelled_as(flags_of(command)))
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with signals_as_interruptions():
                return super().invoke(ctx)
        except BrokenPipeError:  # click leaves quietly when `head` has seen enough
            raise
        except (ValueError, OSError, MemoryError) as error:
            raise click.ClickException(explain(error)) from error
        except KeyboardInterrupt as interruption:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(exit_status(interruption))


@click.group("shapeprior", _Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="shapeprior %(version)s")
def main() -> None:
    """Learn a shape prior from masks, and segment, repair and check shapes with it.

    Start with `shapeprior demo`, which needs no data.
    """
