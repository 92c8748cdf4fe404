"""`python -m benchmarks [SECTION...]` prints each section as a Markdown table."""

import argparse
import importlib

SECTIONS = [
    "headline",
    "counting",
    "windows",
    "scores",
    "masks",
    "insight",
    "cli",
    "engines",
    "field",
    "joining",
    "decisions",
    "scaling",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))

if __name__ == "__main__":
    for name in parser.parse_args().sections or SECTIONS:
        if name not in SECTIONS:
            parser.error(f"there is no section {name!r}: choose from {', '.join(SECTIONS)}")
        section = importlib.import_module(f"benchmarks.{name}")
        print(f"\n### {section.TITLE}\n")
        print("| Work | streamavg | Beside | Result | Target |\n|---|---|---|---|---|")
        for *cells, target, met in section.rows():
            print(
                "|",
                " | ".join(cells),
                "|",
                target if met else f"{target}, **missed**",
                "|",
                flush=True,
            )
