import os

import pytest

from streamavg.cli import _run
from streamavg.cli.sources import blocks
from tests.cli.support import Result, installed_command, put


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
def watch(run):
    """`watch` in this process, with a file for its standard input."""

    def watch(content, *options):
        before = os.dup(0)
        with open(put("stdin", content), "rb") as file:
            os.dup2(file.fileno(), 0)
        try:
            status, out, err = run("watch", *options)
        finally:
            os.dup2(before, 0)
            os.close(before)
        return Result(status, "".join(out.splitlines()[-1:]), err)

    return watch


@pytest.fixture
def installed():
    return installed_command


@pytest.fixture(params=["whole", "in pieces"])
def any_cut(request, monkeypatch):
    """Runs a test twice: with the usual blocks, and with a few rows in each."""
    if request.param == "in pieces":
        monkeypatch.setattr(blocks, "BLOCK", 100)
