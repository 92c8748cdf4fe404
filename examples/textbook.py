"""Macro against micro precision, on four classes of which one is large."""

from streamavg import Counts

for tp, fp in ((10, 90), (90, 10)):
    counts = Counts(["A", "B", "C", "D"], tp=[1, tp, 1, 1], fp=[1, fp, 1, 1])
    macro, micro = counts.precision("macro"), counts.precision("micro")
    print(f"B is right {tp} times in 100: macro {macro:.4f}, micro {micro:.4f}\n")
    print(counts.explain("precision"), end="\n\n")
