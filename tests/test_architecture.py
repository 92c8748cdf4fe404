"""Imports run one way, the stubs match the core, and the public names stay as they are."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import streamavg
import streamavg.plot
import streamavg.river

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "streamavg"
TABLE = (ROOT / "docs" / "architecture.md").read_text("utf-8").split("## ")[1]
ORDER = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| \w+ \| (.*?) \|", TABLE, re.MULTILINE)))
SOURCES = sorted([*PACKAGE.rglob("*.py"), PACKAGE / "_core.pyx"])


def module_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


def imports(path):
    """The package's modules that a file imports, anywhere in it."""
    text, found = path.read_text("utf-8"), set()
    if path.suffix == ".pyx":
        text = "\n".join(re.findall(r"^from streamavg.*", text, re.MULTILINE))
    modules = set(map(module_of, SOURCES))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, *parts = (start + alias.name).split(".")
                if package == "streamavg":
                    names = (".".join(parts), ".".join(parts[:-1]))
                    fallback = ".".join([*parts[:-1], "__init__"])
                    found.add(next((name for name in names if name in modules), fallback))
    return found


@pytest.mark.parametrize("path", SOURCES, ids=module_of)
def test_imports_follow_the_layers(path):
    own = module_of(path).split(".")[0]
    others = {name.split(".")[0] for name in imports(path)} - {own}
    assert others <= set(ORDER[: ORDER.index(own)])


def test_no_import_cycle_inside_a_leaf():
    waiting = {module_of(path): imports(path) for path in SOURCES}
    while ready := [name for name, needs in waiting.items() if not needs & waiting.keys()]:
        waiting = {name: needs for name, needs in waiting.items() if name not in ready}
    assert waiting == {}


def test_the_stubs_match_the_core():
    command = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "pyproject.toml"]
    result = subprocess.run([*command, "streamavg._core"], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def public_lines():
    for module in (streamavg, streamavg.plot, streamavg.river):
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if name in ("Report", "GroupReport", "Explanation", "Interval", "__version__"):
                yield path  # users get these, and never make them
            else:
                yield path + signature(value)
            if inspect.isclass(value) and module is streamavg:
                for member in sorted({*dir(value), *getattr(value, "__annotations__", ())}):
                    if not member.startswith("_"):
                        method = getattr(value, member, None)
                        yield f"{path}.{member}{signature(method) if callable(method) else ''}"
    for path in sorted((PACKAGE / "engines").glob("[a-z]*.py")):  # read, since they may not import
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                for argument in ast.walk(node.args):
                    argument.annotation = None
                yield f"streamavg.engines.{path.stem}.{node.name}({ast.unparse(node.args)})"


def test_the_public_names_and_signatures():
    """Programs depend on each of these lines: add to the file, but never change one."""
    pinned = (ROOT / "tests" / "public_api.txt").read_text("utf-8").splitlines()
    assert list(dict.fromkeys(public_lines())) == pinned
