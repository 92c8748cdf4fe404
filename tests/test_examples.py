"""Each example runs as a user would run it. Those that need an engine or a plot have own tests."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
OUTPUT = {
    "compare_by_patient": r"candidate is better in roc_auc.*look.\nSite 7 is worse[^\n]*\n$",
    "cross_validation": r"mean of folds 0\.6\d+, pooled 0\.6\d+",
    "demo": r"2400    0\.3\d+    0\.5.*small classes do worse.*F1 0\.3\d+ \[0\.3.*for byte: True",
    "drift": r"52000 +0\.97 +0\.6\d +0\.6\d",
    "mini_batches": r"micro avg +0\.8\d+ .*1,737",
    "model_race": r"after \d{3} of 2,310 samples.\nThe candidate is better in f1_macro",
    "monitor": r"^0[56]:\d\d Recall of class fraud.*\nde 0\.9.* 0\.[23]\d\n.*restart: True",
    "multilabel": r"samples avg .*Hamming loss 0\.2",
    "online_learning": r"MacroF1: 7\d.*foliage was taken for window",
    "pick_threshold": r"no tuning +0\.5000.*98% recall +0\.0\d+ +0\.\d+ +0\.9[789]",
    "process_pool": r"8,000,000 samples of 13 classes.*one process: True",
    "textbook": r"macro 0\.4000, micro 0\.1226.*macro 0\.6000, micro 0\.8774",
}


@pytest.mark.parametrize("name", OUTPUT)
def test_example(name, tmp_path):
    command = [sys.executable, EXAMPLES / f"{name}.py"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert re.search(OUTPUT[name], output, re.DOTALL), output


def test_every_example_is_run_by_some_test():
    tests = "".join(path.read_text() for path in Path(__file__).parent.rglob("test_*.py"))
    assert [path.name for path in EXAMPLES.glob("*.py") if path.stem not in tests] == []
