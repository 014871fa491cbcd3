"""The page's file: a template, its script, and the cases as JSON."""

import json
from collections.abc import Iterable
from importlib import resources
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

from ..io.atomic import atomic_path

_OPENING = '<script id="data" type="application/json">'


def write_page(path: str | PathLike[str], cases: Iterable[dict[str, Any]], title: str) -> None:
    """Write one HTML file, which needs no other and loads nothing from the network.

    Parameters
    ----------
    path
        The file is replaced, whole or not at all.
    cases
        From `case_of`, in any order. One that could not be assessed needs only `name`, `status`
        and `reasons`.
    title
        The page's heading.

    Examples
    --------
    >>> write_page("page.html", [{"name": "a", "status": "failed", "reasons": []}], "Lungs")
    >>> [case["name"] for case in read_page("page.html")]
    ['a']
    """
    from .pictures import COLOURS, SIDE

    folder = resources.files(__package__)
    data = {"title": title, "side": SIDE, "colours": COLOURS.split(), "cases": list(cases)}
    # Without "<", no name can end the script element. The script shows names only as text.
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")
    page = Template((folder / "page.html").read_text("utf-8")).substitute(
        data=text, script=(folder / "page.js").read_text("utf-8")
    )
    with atomic_path(Path(path)) as temporary:
        temporary.write_text(page, "utf-8")


def read_page(path: str | PathLike[str]) -> list[dict[str, Any]]:
    """The cases of a page that `write_page` wrote, so that more can be added.

    Raises
    ------
    ValueError
        If it is another file.
    """
    text = Path(path).read_text("utf-8", "replace").partition(_OPENING)[2].partition("<")[0]
    try:
        return list(json.loads(text)["cases"])
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{path} is no report of shapeprior's; name another file") from None
