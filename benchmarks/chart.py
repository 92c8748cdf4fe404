"""`python -m benchmarks.chart` draws docs/performance.png from the tables of that page."""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parents[1] / "docs"
ROW = re.compile(r"^\| (.*?) \| .*? \| (.*?) \| ([\d,.]+)× \|", re.MULTILINE)

if __name__ == "__main__":
    rows = ROW.findall((DOCS / "performance.md").read_text("utf-8"))[::-1]
    ratios = [float(ratio.replace(",", "")) for _, _, ratio in rows]
    _, ax = pyplot.subplots(figsize=(9, 1 + 0.26 * len(rows)), layout="constrained")
    colours = ["#0072B2" if ratio >= 1 else "#D55E00" for ratio in ratios]
    bars = ax.barh(range(len(rows)), [ratio - 1 for ratio in ratios], left=1, color=colours)
    for bar, (_, peer, ratio) in zip(bars, rows, strict=True):
        end = max(bar.get_x() + bar.get_width(), 1) * 1.08
        ax.text(end, bar.get_center()[1], f"{ratio}× {peer}".replace("`", ""), va="center", size=8)
    ax.set_yticks(range(len(rows)), [work.replace("`", "") for work, _, _ in rows], size=8)
    ax.set(xscale="log", xlim=(0.5, 20 * max(ratios)), xlabel="the peer's time over streamavg's")
    ax.xaxis.set_major_formatter("{x:,g}×")
    ax.axvline(1, color="0.2", linewidth=0.8)
    ax.spines[["top", "right"]].set_visible(False)
    ax.margins(y=0.01)
    ax.figure.savefig(DOCS / "performance.png", dpi=110)
