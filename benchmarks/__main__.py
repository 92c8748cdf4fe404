"""`python -m benchmarks [SECTION...]` prints each section as a table, and then the worst rows.

A section is a module here that has a `TITLE` and a `rows()`.
"""

import argparse
import importlib
import math
import re
import sys
import time
import traceback
from pathlib import Path

WORST = 15  # rows, and more if more have missed their targets


def sections():
    """Their names, found without importing them, since some need large libraries."""
    paths = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    names = [path.stem for path in paths if re.search("^TITLE = ", path.read_text("utf-8"), re.M)]
    return sorted(names, key=lambda name: name != "headline")


def print_table(title, rows):
    """Print each row as soon as it is measured, and return them all."""
    print(f"\n### {title}\n")
    print("| Work | streamavg | Beside | Result | Target |\n|---|---|---|---|---|")
    printed = []
    for row in rows:
        target = row.target if row.met else f"{row.target}, **missed**"
        print(f"| {row.work} | {row.ours} | {row.peer} | {row.result} | {target} |", flush=True)
        printed.append(row)
    return printed


def standing_alone(name, rows):
    """The rows with their section's name, and with what "The same" refers to."""
    work = ""
    for row in rows:
        is_same = row.work.startswith("The same")
        work = work if is_same else row.work
        shown = work + row.work.removeprefix("The same") if is_same else work
        yield row._replace(work=f"{name}: {shown}")


def worst(rows):
    """The rows of least speed beside a peer, and all that missed their targets, worst first."""
    rows = sorted(rows, key=lambda row: math.inf if row.ratio is None else row.ratio)
    return [row for i, row in enumerate(rows) if not row.met or (i < WORST and row.ratio)]


def main():
    known = sections()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(known))
    names = parser.parse_args().sections or known
    for name in set(names) - set(known):
        parser.error(f"there is no section {name!r}: choose from {', '.join(known)}")
    rows, failed = [], []
    for name in names:
        start = time.perf_counter()
        try:
            section = importlib.import_module(f"benchmarks.{name}")
            rows += standing_alone(name, print_table(section.TITLE, section.rows()))
        except (Exception, SystemExit):  # the other sections are still worth their figures
            traceback.print_exc()
            failed.append(name)
        print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    print_table("The worst rows", worst(rows))
    if failed:
        sys.exit(f"these sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
