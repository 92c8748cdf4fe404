"""The manual's code runs, a page at a time: `python` blocks as scripts, `pycon` as doctests."""

import doctest
import re
from pathlib import Path

import pytest

import streamavg
from streamavg._state.names import METRICS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_CODE = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for kind, code in BLOCK.findall(page.read_text("utf-8")):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0)
            assert runner.run(session, clear_globs=False).failed == 0
            names.update(session.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = set(streamavg.__all__)
    for kind in (streamavg.Accumulator, streamavg.Counts, streamavg.Grouped, streamavg.Ledger):
        names.update(name for name in dir(kind) if not name.startswith("_"))
    assert sorted(name for name in names if not re.search(rf"[`.]{name}\b", page)) == []


def test_the_manual_lists_the_table_of_metrics():
    page = (ROOT / "docs" / "metrics-by-name.md").read_text("utf-8")
    rows = [[cell.strip() for cell in row.split("|")] for row in re.findall(r"\n\| (`.*)\|", page)]
    listed = [[name, *rest] for names, *rest in rows for name in re.findall(r"\w+", names)]
    better = {True: "higher", False: "lower", None: ""}
    assert sorted(listed) == sorted(
        [m.method, ", ".join(m.averages), m.needs, better[m.higher_is_better], "yes" * m.by_default]
        for m in METRICS.values()
    )
