import pytest

from streamavg.cli import _run
from streamavg.cli.read import blocks
from tests.cli.support import Result, installed_command


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """The command, in this process."""

    def run(*arguments):
        status = _run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def installed():
    return installed_command


@pytest.fixture(params=["whole", "in pieces"])
def any_cut(request, monkeypatch):
    """Runs a test twice: with the usual blocks, and with a few rows in each."""
    if request.param == "in pieces":
        monkeypatch.setattr(blocks, "BLOCK", 100)
