"""Running the command, and samples with scikit-learn's answers."""

import csv
import io
import json
import random
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest
from sklearn.metrics import classification_report

COMMAND = str(Path(sysconfig.get_path("scripts")) / "streamavg")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def report(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        """Exit status 2, no output, and one message that holds the words."""
        assert (self.status, self.out) == (2, ""), self.err
        *usage, message = self.err.splitlines()
        assert not usage or usage[0].startswith("Usage:"), self.err
        assert message.startswith("Error: ")
        assert [word for word in words if word not in message] == [], message


def installed_command(*arguments, stdin=b"", program=(COMMAND,), **options):
    done = subprocess.run(
        [*program, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, **options
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def put(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def sample(n=40, labels=("cat", "dog, small", 'a "b"', "café"), seed=0):
    """Rows of truth, prediction and weight."""
    rng = random.Random(seed)
    truths = rng.choices(labels, k=n)
    return [(y, rng.choice([y, y, *labels]), rng.choice([0.5, 1.25, 2, 3.125])) for y in truths]


def as_csv(rows, header=("y_true", "y_pred", "w"), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def as_json_lines(rows, keys=("y_true", "y_pred", "w")):
    return "".join(json.dumps(dict(zip(keys, row, strict=False))) + "\n" for row in rows)


def assert_matches(report, rows):
    """`report` is scikit-learn's for rows of truth, prediction and perhaps weight."""
    y_true, y_pred, *w = zip(*rows, strict=True)
    wanted = classification_report(
        y_true, y_pred, sample_weight=w[0] if w else None, output_dict=True, zero_division=0.0
    )
    assert report.keys() - {"micro avg"} == wanted.keys()
    for key, value in wanted.items():
        assert report[key] == pytest.approx(value, abs=1e-12), key
