"""The files of `--plot` and `--html`."""

import io
import math
import os
from collections.abc import Sequence
from datetime import datetime
from types import ModuleType
from typing import cast

from streamavg._inputs.labels import Label, brief
from streamavg.cli._messages import InputError
from streamavg.cli.output.results import Results

PICTURES = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "webp")
_MOST_CURVES = 10  # as many as there are colours


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def plotting(option: str) -> ModuleType:
    try:
        from streamavg import plot
    except ModuleNotFoundError as error:  # it names the extra
        raise InputError(f"{option}: {error}") from None
    return plot


def picture(results: Results, form: str) -> bytes:
    from matplotlib.figure import Figure

    plot = plotting("--plot")
    figure, content = Figure(figsize=(8, 4.5), layout="constrained"), io.BytesIO()
    ax = figure.add_subplot()
    if results.keys and all(isinstance(key, datetime) for key in results.keys):
        plot.curve(results.groups, "roc_auc_macro" if results.has_scores else "f1", ax=ax)
    elif results.has_scores:
        for label in _curves(results):
            plot.roc(results.total, pos_label=label, ax=ax)
    else:
        plot.classes(results.total, ax=ax)
    figure.savefig(content, format=form, dpi=150)
    return content.getvalue()


def _curves(results: Results) -> list[Label]:
    """The classes whose ROC curves are drawn: the positive one, or else the lowest."""
    if results.positive is not None:
        return [results.positive]
    areas = {row["class"]: cast(float, row["roc_auc"]) for row in results.total.rows()}
    defined = [label for label, area in areas.items() if not math.isnan(area)]
    return sorted(defined, key=areas.__getitem__)[:_MOST_CURVES] or list(areas)[:1] or [None]


def page(results: Results, paths: Sequence[str], worst: str | None, notes: list[str]) -> bytes:
    """Its title has the files' names, but not their folders, as it may be sent to others."""
    from streamavg.plot.page import html_page

    names = ["standard input" if path == "-" else os.path.basename(path) for path in paths]
    html = html_page(
        results.state,
        title=names[0] if len(names) == 1 else brief(names, 3).replace("'", ""),
        threshold=results.threshold,
        pos_label=results.positive,
        worst=worst,
        notes=notes,
    )
    return html.encode(errors="backslashreplace")
