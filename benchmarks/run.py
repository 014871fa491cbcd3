"""Time every public function and command, beside a rival or this machine's limits.

    python benchmarks/run.py [SECTION ...] [--masks FOLDER] [--one-core] [--cache FOLDER]

Columns:
  time     the best of several calls, after one that compiles; slow jobs run once
  MB       the peak of what the call allocates; with *, how much the process grows meanwhile
  ×10      how much longer ten times the input takes, judged from the row above; ! if over 15
  beside   a rival's time over ours; else our time in copies of the input, or in GEMM work.
           Where there is a true mask, our IoU and the untuned rival's follow
"""

import argparse
import tempfile
from contextlib import chdir
from pathlib import Path

from sections import commands, cuts, files, fitting, hosts, quality, studies, training
from sections.inputs import Inputs
from sections.table import Table

SECTIONS = {
    section.__name__: section
    for section in (
        training.train,
        training.large_sets,
        fitting.grid,
        fitting.models,
        fitting.images,
        fitting.volumes,
        hosts.photos,
        hosts.maps,
        quality.quality,
        cuts.cuts,
        hosts.tracking,
        files.files,
        studies.studies,
        commands.commands,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; all by default"
    )
    option("--masks", type=Path, help="2-D masks of your own, in place of made-up animals")
    option("--one-core", action="store_true", help="one thread, and CPU time: for a busy machine")
    option("--cache", type=Path, help="a folder that keeps trained priors between runs")
    args = parser.parse_args()
    if unknown := set(args.sections) - SECTIONS.keys():
        parser.error(f"there is no section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    inputs, table = Inputs(args.masks, args.cache), Table(args.one_core)
    for name in args.sections or SECTIONS:
        table.heading(name, SECTIONS[name].__doc__)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            SECTIONS[name](table, inputs)


if __name__ == "__main__":
    main()
