"""What `score` and `report` do with a finished state. Nothing is written until all is ready."""

import io
import math
import os
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from streamavg._inputs.labels import Label
from streamavg.cli._lock import check_not_watched, sole_writer
from streamavg.cli._messages import InputError, file_errors, say, write
from streamavg.cli._options import OutputOptions
from streamavg.cli._paths import check_save, check_target
from streamavg.cli._states import save_state
from streamavg.cli.output.formats import as_csv, as_json, as_table, way_out_for
from streamavg.cli.output.gates import check_gates
from streamavg.cli.output.results import Results, results_of
from streamavg.cli.output.warnings import warn_about

_PICTURES = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "webp")
_MOST_CURVES = 10  # as many as there are colours
_NO_THRESHOLD = (
    "some scores lie outside [0, 1], so precision, recall and F1 need --threshold, "
    "such as 0 for logits"
)


def check_targets(output: OutputOptions, inputs: Sequence[str]) -> None:
    """Refuse now what would otherwise fail after a long read."""
    if output.save is not None:
        check_save(output.save, inputs)
        check_not_watched(output.save)
    if output.plot is not None:
        check_target("--plot", output.plot, inputs)
        if _format(output.plot) not in _PICTURES:
            raise InputError(
                f"--plot {output.plot}: end the name in one of .{', .'.join(_PICTURES)}"
            )
        if output.save and os.path.realpath(output.save) == os.path.realpath(output.plot):
            raise InputError(f"--save and --plot both name {output.plot}")
        _plotting()


def present(state: Any, output: OutputOptions) -> int:
    """Save, draw and print. Returns the exit status."""
    results = results_of(state, output)
    labels = results.decisions()
    if labels is None and (
        output.explain or any(g.name.metric.needs == "labels" for g in output.gates)
    ):
        raise InputError(_NO_THRESHOLD)
    failures = list(
        check_gates(output.gates, results.total, _held(results, output), results.positive)
    )
    text = (as_json if output.json else as_csv if output.csv else as_table)(results)
    explanation = str(labels.total.explain()) if labels and output.explain else ""
    picture = _picture(results, _format(output.plot)) if output.plot else b""

    if output.plot:
        with file_errors(output.plot), open(output.plot, "wb") as file:
            file.write(picture)
    if output.save:
        with sole_writer(output.save):
            save_state(state, output.save)
    write(text, sys.stdout)
    for_programs = output.json or output.csv
    if explanation:
        write(f"\n{explanation}", sys.stderr if for_programs else sys.stdout)
    if labels:
        if for_programs and results.has_scores and (moved := results.total._moved_threshold()):
            say(f"Warning: {moved}")
        if for_programs and (advice := labels.total.report()._advice):  # a table has it as a note
            say(f"Warning: {advice.finding} {way_out_for(labels)}")
        if labels.total._view().store is not None and not labels.total.n:
            say("No sample is counted.")
        warn_about(labels.total, labels.groups or ())
    else:
        say(f"Warning: {_NO_THRESHOLD}")
    for failure in failures:
        say(failure)
    return 1 if failures else 0


def _held(results: Results, output: OutputOptions) -> dict[Label, Any]:
    """The groups that `--each-group` holds to the gates."""
    if not output.each_group:
        return {}
    if results.groups is None:
        raise InputError("--each-group needs groups, from --by or --every")
    held = {key: g for key, g in results.groups.items() if g.n >= (output.min_samples or 0)}
    if output.min_samples and not held:
        say(f"Warning: no group has {output.min_samples:,} samples, so only the pool is gated")
    return held


def _format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _plotting() -> Any:
    try:
        from streamavg import plot
    except ModuleNotFoundError as error:  # it names the extra
        raise InputError(f"--plot: {error}") from None
    return plot


def _curves(results: Results) -> list[Label]:
    """The classes whose ROC curves are drawn: the positive one, or else the lowest."""
    if results.positive is not None:
        return [results.positive]
    areas = results.total.roc_auc(None)
    defined = [label for label, area in areas.items() if not math.isnan(area)]
    return sorted(defined, key=areas.get)[:_MOST_CURVES] or list(areas)[:1] or [None]


def _picture(results: Results, form: str) -> bytes:
    from matplotlib.figure import Figure

    plot, groups = _plotting(), results.groups
    figure, content = Figure(figsize=(8, 4.5), layout="constrained"), io.BytesIO()
    ax = figure.add_subplot()
    if groups and all(isinstance(key, datetime) for key in groups):
        plot.curve(groups, "roc_auc_macro" if results.has_scores else "f1", ax=ax)
    elif results.has_scores:
        for label in _curves(results):
            plot.roc(results.total, pos_label=label, ax=ax)
    else:
        plot.classes(results.total, ax=ax)
    figure.savefig(content, format=form, dpi=150)
    return content.getvalue()
