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
import streamavg.prometheus
import streamavg.river

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "streamavg"
SOURCES = sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyx")])
SHARED = ("_inputs", "_display", "_core", "_state", "_storage", "_errors", "_cached")
WITH_A_DEFAULT = ("_state.grouped", "_state.merge")  # which is an Accumulator
LEAVES = ("river", "plot", "torchmetrics", "prometheus", "engines", "cli", "__main__")
# Private names of other libraries, which offer no public way: the stdlib, pandas and torch
FOREIGN = {"_asdict", "_fields", "_getframe", "_replace", "_data", "_get_default_store"}
RESULTS = (
    "Bounded",
    "ScoreCounts",
    "EntityCounts",
    "Report",
    "GroupReport",
    "Explanation",
    "Interval",
    "Alarm",
    "Difference",
    "PairedCounts",
)


def module_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


def imports(path):
    """The package's modules that a file imports, anywhere in it."""
    text, found = path.read_text("utf-8"), set()
    if path.suffix == ".pyx":
        included = re.findall(r'^include "(.*)"', text, re.MULTILINE)
        text += "".join((path.parent / name).read_text("utf-8") for name in included)
        text = "\n".join(
            re.findall(r"^from streamavg\S* c?import (?:\([^)]*\)|.*)", text, re.MULTILINE)
        )
        text = text.replace(" cimport ", " import ")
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
    """Shared code knows no family, and only a leaf imports a leaf."""
    own = module_of(path).split(".")[0]
    others = {name.split(".")[0] for name in imports(path)}
    if own in SHARED and module_of(path) not in WITH_A_DEFAULT:
        assert others <= set(SHARED)
    elif own not in LEAVES:
        assert others.isdisjoint(LEAVES)


def trespasses(text):
    """Each `x._name` in a module that neither defines that name nor uses it on itself."""
    own, used = set(FOREIGN), []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef):
            own.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif isinstance(node, ast.Attribute) and re.match("_[^_]", node.attr):
            if ast.unparse(node.value) in ("self", "cls", "super()"):
                own.add(node.attr)
            else:
                used.append(node)
    return [ast.unparse(node) for node in used if node.attr not in own]


def test_no_module_reaches_into_the_private_names_of_another():
    assert trespasses("self._own = other._own + other._secret") == ["other._secret"]
    paths = [path for path in SOURCES if path.suffix == ".py"]
    found = [(module_of(p), use) for p in paths for use in trespasses(p.read_text("utf-8"))]
    assert found == []


def test_the_top_folder_stays_small():
    names = {module_of(path).split(".")[0] for path in SOURCES if path.parent == PACKAGE}
    assert len([name for name in names if re.match("_[a-z]", name)]) <= 16


def test_there_is_no_import_cycle():
    waiting = {module_of(path): imports(path) for path in SOURCES}
    while ready := [name for name, needs in waiting.items() if not needs & waiting.keys()]:
        waiting = {name: needs for name, needs in waiting.items() if name not in ready}
    assert waiting == {}


def test_the_stubs_match_the_compiled_modules(tmp_path):
    allowed = tmp_path / "allowed.txt"  # Cython's own table, and constants that a module imports
    allowed.write_text(r".*\.(__pyx_capi__|[A-Z_]+)")
    command = [sys.executable, "-m", "mypy.stubtest", "--mypy-config-file", "pyproject.toml"]
    command += ["--allowlist", allowed]
    command += [f"streamavg.{module_of(path)}" for path in SOURCES if path.suffix == ".pyx"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def written_signature(node):
    for argument in ast.walk(node.args):
        argument.annotation = None
    return f"({ast.unparse(node.args).removeprefix('self, ')})"


def public_lines():
    for module in (streamavg, streamavg.plot, streamavg.river, streamavg.prometheus):
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if name in RESULTS or name == "__version__":
                yield path  # users get these, and never make them
            else:
                yield path + signature(value)
            if inspect.isclass(value) and module is streamavg:
                for member in sorted({*dir(value), *getattr(value, "__annotations__", ())}):
                    if not (member.startswith("_") or hasattr(float, member)):
                        method = getattr(value, member, None)
                        yield f"{path}.{member}{signature(method) if callable(method) else ''}"
    for path in sorted((PACKAGE / "engines").glob("[a-z]*.py")):  # read, since they may not import
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                yield f"streamavg.engines.{path.stem}.{node.name}{written_signature(node)}"
    adapter = ast.walk(ast.parse((PACKAGE / "torchmetrics" / "__init__.py").read_text("utf-8")))
    [init] = (node for node in adapter if getattr(node, "name", None) == "__init__")
    yield f"streamavg.torchmetrics.Metric{written_signature(init)}"


def test_the_public_names_and_signatures():
    """Programs depend on each of these lines: add to the file, but never change one."""
    pinned = (ROOT / "tests" / "public_api.txt").read_text("utf-8").splitlines()
    assert list(dict.fromkeys(public_lines())) == pinned
