"""`shapeprior demo`."""

from pathlib import Path

import click

from .. import options
from ..outputs import Outputs


@click.command()
@options.output(
    "The folder to write in; shapeprior-demo by default.", required=False, default="shapeprior-demo"
)
@click.option("--quick", is_flag=True, help="Use fewer masks and scenes, and a smaller model.")
@options.overwrite
def demo(output: Path, quick: bool, overwrite: bool) -> None:
    """Train on made-up animals, and find new ones behind a post.

    Nothing is downloaded. The masks and a photo are kept, to try the other commands on.
    """
    from ..showcase import run

    run(output, quick, Outputs(overwrite))
