"""What a type checker says of users' programs."""

import re
import subprocess
import sys
from pathlib import Path

PROGRAM = """
from streamavg import Accumulator, Counts, Grouped, ScoreAccumulator, ScoreCounts

labels: Counts = Grouped()["a"]
scores: ScoreCounts = Grouped(ScoreAccumulator()).regroup("a").total()
value: float = Accumulator().f1("macro") + scores.roc_auc("binary")
Accumulator().f1("marco")  # wrong
ScoreAccumulator().roc_auc("samples")  # wrong
Grouped()["a"].acuracy()  # wrong
Grouped(ScoreAccumulator())["a"].f1("macro")  # wrong
Grouped().mean("accuracy", weights="size")  # wrong
"""


def test_mypy_rejects_the_wrong_lines_and_no_others(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", program]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    rejected = set(map(int, re.findall(r"program\.py:(\d+): error", result.stdout)))
    wrong = {i for i, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert rejected == wrong, result.stdout + result.stderr
