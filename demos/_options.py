"""The options that the demos of training share."""

import argparse
from pathlib import Path

import shapeprior as sp


def parse(description: str | None, name: str, masks: bool = True) -> argparse.Namespace:
    """Read the command line, and make the output folder. `training` holds options for `train`."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if masks:
        parser.add_argument(
            "masks", nargs="?", type=Path, help="your own, in place of made-up ones"
        )
    parser.add_argument("--output", type=Path, default=Path("shapeprior-demo"), metavar="FOLDER")
    parser.add_argument("--quick", action="store_true", help="a small model of a few masks")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    args.picture = args.output / f"{name}.png"
    small = {"model": sp.models.ShapeOdds(factors=6, rounds=3), "augment": False}
    args.training = small if args.quick else {}
    return args
