"""The manual's `console` sessions print what it says. There `cat` makes the file that it shows."""

import re
import shlex
from pathlib import Path

from tests.cli.support import put

PAGE = Path(__file__).parents[2] / "docs" / "command-line-jobs.md"


def test_the_sessions(run):
    text = "".join(re.findall(r"^```console\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S))
    steps = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", text.replace("\\\n", ""))[1:]]
    assert len(steps) > 5
    for line, shown in steps:
        command, redirected, _ = line.partition(" > ")
        program, *arguments = shlex.split(command)
        if program == "cat":
            put(*arguments, shown)
        else:
            result = run(*arguments)
            assert ("" if redirected else result.out) + result.err == shown, line
