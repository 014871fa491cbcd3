"""What a command may replace in an output folder: only what it wrote there itself."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ..io.atomic import atomic_path

LEDGER = ".shapeprior-outputs"
"""In each output folder: a line for each file written, which hashes its command, name and bytes.

So a file that the user has edited since is the user's. Lines are only ever added, and before the
file takes its name, which keeps the ledger true through kills and runs side by side.
"""


class Outputs:
    """The running command's files in folders that may hold other people's too."""

    def __init__(self, overwrite: bool = False) -> None:
        context = click.get_current_context(silent=True)
        self._command = str(context and context.command.name)
        self._overwrite = overwrite
        self._ledgers: dict[Path, set[bytes]] = {}

    def is_own(self, path: Path) -> bool:
        """Whether this command wrote the file, and nobody has changed it since."""
        lines = self._lines(path.parent)
        return bool(lines) and path.is_file() and self._line(path, path.name) in lines

    def require_free(self, paths: Iterable[Path]) -> None:
        """Refuse, before any work, to replace somebody else's files."""
        if self._overwrite:
            return
        if taken := [path for path in paths if os.path.lexists(path) and not self.is_own(path)]:
            others = f" (and {len(taken) - 1:,} more)" if taken[1:] else ""
            raise FileExistsError(
                f"{taken[0]}{others} would be replaced, but this command did not write it, or it "
                "was changed since; name another output, or pass --overwrite"
            )

    def publish(self, draft: Path, path: Path) -> None:
        """Give a finished file its name."""
        self._record(draft, path)
        draft.replace(path)
        if self.is_own(outdated := _outdated(path)):
            outdated.unlink()

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a temporary name that is published on success."""
        with atomic_path(path) as draft:
            yield draft
            self._record(draft, path)

    def claim(self, path: Path) -> None:
        """Record a file that the command has just written under its own name."""
        self._record(path, path)

    def set_aside(self, path: Path) -> None:
        """Rename an earlier run's output, which would pass for that of an input that failed."""
        outdated = _outdated(path)
        while os.path.lexists(outdated) and not self.is_own(outdated):  # that one is the user's
            outdated = _outdated(outdated)
        if path.is_file():
            is_own = self.is_own(path)
            path.replace(outdated)  # first, since that works on a full disk too
            if is_own:
                self.claim(outdated)

    def _record(self, contents: Path, path: Path) -> None:
        line = self._line(contents, path.name)
        if line not in (lines := self._lines(path.parent)):
            with (path.parent / LEDGER).open("ab") as ledger:
                ledger.write(b"\n" + line)  # a full disk may have cut the last one short
            lines.add(line)

    def _line(self, contents: Path, name: str) -> bytes:
        with contents.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(os.fsencode(f"\0{self._command}\0{name}"))
        return digest.hexdigest().encode()

    def _lines(self, folder: Path) -> set[bytes]:
        if folder not in self._ledgers:
            ledger = folder / LEDGER
            self._ledgers[folder] = set(ledger.read_bytes().split() if ledger.is_file() else ())
        return self._ledgers[folder]


def _outdated(path: Path) -> Path:
    return path.with_name(f"{path.name}.outdated")
