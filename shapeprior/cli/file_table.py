"""The CSV report of `refine` or `segment`. It keeps the lines of files that a run passes over."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .batch import Report
from .messages import note
from .quality import RATING_COLUMNS, Page, Rating
from .tables import name_in_csv, read_csv, write_csv

Row = dict[str, Any]


class FileTable:
    """Rows that have a `file`, a `status` and a `Rating`. Without a path it does nothing."""

    def __init__(
        self,
        path: Path | None,
        columns: Mapping[str, type],
        overwrite: bool,
        keeps: Callable[[str], bool] = lambda name: True,
    ) -> None:
        self._path, self._columns, self._is_written = path, columns, False
        self._rows: dict[str, list[Row]] = {}
        try:
            earlier = read_csv(path, columns) if path and path.exists() else []
        except ValueError as error:  # any other file of that name is the user's
            if not overwrite:
                raise FileExistsError(
                    f"{path} would be replaced, but holds more than this command's report; name "
                    "another with --report, or pass --overwrite"
                ) from error
            earlier = []
        for row in (dict(zip(columns, cells, strict=True)) for cells in earlier):
            if keeps(row["file"]):
                self._rows.setdefault(row["file"], []).append(row)

    def has(self, file: Path) -> bool:
        """A killed run leaves masks without a line, and no change may go unreported."""
        rows = self._rows.get(name_in_csv(file))
        return not self._path or bool(rows and rows[0]["status"] != "failed")

    def keep(self, batch: Report) -> None:
        if not self._path:
            return
        self._is_written = False
        new = {path: found.rows for path, found in batch.results.items()}
        new |= {path: [{"status": "failed"}] for path in batch.failures}
        blank = {title: "" if kind is str else None for title, kind in self._columns.items()}
        for path, rows in new.items():
            self._rows[name_in_csv(path)] = [blank | row | {"file": path.name} for row in rows]
        ordered = sorted((row for rows in self._rows.values() for row in rows), key=_worst_first)
        write_csv(self._path, self._columns, [[row[t] for t in self._columns] for row in ordered])
        self._is_written = True

    def tell(self) -> None:
        if self._is_written:
            note(f"Wrote the report to {self._path}")


@contextmanager
def reporting(table: FileTable, page: Page) -> Iterator[dict[str, Any]]:
    """The arguments by which `run_batch` fills both reports. They are written however it ends."""

    def keep(batch: Report) -> None:
        page.follow(batch)
        table.keep(batch)

    try:
        yield {
            "is_reported": lambda file: table.has(file) and page.has(file),
            "remark": lambda found: found.remark,
            "keep": keep,
        }
    finally:
        table.tell()
        page.write()


def _worst_first(row: Row) -> tuple[Any, ...]:
    rank = Rating(*(row[title] for title in RATING_COLUMNS)).rank
    return row["status"] != "failed", rank, -(row.get("change") or 0), row["file"]
