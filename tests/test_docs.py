"""The manual and the docstrings are true: their code runs, their links lead somewhere."""

import doctest
import importlib
import inspect
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

import shapeprior as sp
import shapeprior.io

ROOT, PACKAGE = Path(__file__).parents[1], Path(sp.__file__).parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("adapters/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if b">>> " in path.read_bytes()
)


def text_of(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def python_in(page):
    """Each block, padded so that a traceback gives the page's own line numbers."""
    text = text_of(page)
    blocks = (block for block in FENCED.finditer(text) if block[1] == "python")
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    """An empty folder, and smaller defaults: some forty examples each train a prior."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shapeprior.models.shapeodds.model.FACTOR_RANGE", (16, 16))
    monkeypatch.setattr("shapeprior.training.augmentation.MAX_EXAMPLES", 200)
    monkeypatch.setattr("shapeprior.models.base._BY_NAME", dict(sp.models.base._BY_NAME))


@pytest.mark.parametrize("page", list(filter(python_in, PAGES)), ids=name_of)
def test_the_code_of_a_page_runs(page, sandbox, monkeypatch):
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for block in python_in(page):
        exec(compile(block, page, "exec"), vars(module))


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module, sandbox):
    failed, attempted = doctest.testmod(importlib.import_module(module), verbose=False)
    assert attempted
    assert not failed


def anchors_in(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page):
    def resolves(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors_in(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", text_of(page)))
    assert [link for link in links if not resolves(link)] == []


def names_in(namespace):
    if inspect.ismodule(namespace):
        return [n for n in namespace.__all__ if not inspect.ismodule(getattr(namespace, n))]
    return [n for n in (*vars(namespace), *inspect.get_annotations(namespace)) if n[0] != "_"]


MODULES = [sp, sp.adapters, sp.datasets, sp.evaluation, sp.io, sp.models, sp.plot, sp.testing]
MODULES += [sp.report]


@pytest.mark.parametrize("namespace", [*MODULES, sp.Prior, sp.Fit], ids=lambda n: n.__name__)
def test_the_reference_has_every_public_name_and_no_other(namespace):
    """A section has the name of a module or class; its tables start each row with names."""
    sections = dict(
        re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", text_of(ROOT / "docs/api.md"), re.M | re.S)
    )
    cells = re.findall(r"^\| (.*?) \|", sections[namespace.__name__], re.MULTILINE)
    listed = dict(re.findall(r"`(\w+)(?:\((.*?)\))?`", " ".join(cells)))
    assert listed.keys() == set(names_in(namespace))
    for name, arguments in listed.items():
        if arguments:
            real = inspect.signature(getattr(namespace, name)).parameters
            public = [n for n in real if n != "self" and n[0] != "_"]
            assert re.findall(r"\w+", arguments) == public, name
