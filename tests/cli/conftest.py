import pytest
from click.testing import CliRunner

from shapeprior.cli import main
from shapeprior.io import write_mask


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in `tmp_path`, check its exit status, and return click's result."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def prior_file(prior, tmp_path_factory):
    prior.save(path := tmp_path_factory.mktemp("prior") / "animal.shapeprior")
    return path


@pytest.fixture
def fill(tmp_path):
    """Write masks, given by file name or numbered, into a new folder; return the folder."""

    def fill(masks, name="masks"):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        named = masks if isinstance(masks, dict) else {f"a{n}.png": m for n, m in enumerate(masks)}
        for file, mask in named.items():
            write_mask(folder / file, mask)
        return folder

    return fill
