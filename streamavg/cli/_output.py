"""What `score` and `report` do with a finished state. Nothing is written until all is ready."""

import io
import json
import os
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from streamavg import Counts, Grouped, Ledger
from streamavg._inputs.labels import Label
from streamavg.cli._messages import InputError, file_errors, say, write
from streamavg.cli._options import OutputOptions
from streamavg.cli._paths import check_save, check_target
from streamavg.cli._states import save_state
from streamavg.cli._warnings import warn_about

_PICTURES = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "webp")


def check_targets(output: OutputOptions, inputs: Sequence[str]) -> None:
    """Refuse now what would otherwise fail after a long read."""
    if output.save is not None:
        check_save(output.save, inputs)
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
    counted = state.total() if isinstance(state, Ledger) else state
    groups = counted if isinstance(counted, Grouped) else None
    total = counted.counts() if groups is None else groups.total()
    values = [gate.value(total) for gate in output.fail_under]
    text = _as_json(total, groups) if output.json else _as_table(total, groups)
    explanation = str(total.explain()) if output.explain else ""
    picture = _picture(total, groups, _format(output.plot)) if output.plot else b""

    if output.plot:
        with file_errors(output.plot), open(output.plot, "wb") as file:
            file.write(picture)
    if output.save:
        save_state(state, output.save)
    write(text, sys.stdout)
    if explanation:
        write(f"\n{explanation}", sys.stderr if output.json else sys.stdout)
    warn_about(total, groups or ())
    missed = [
        (g, value) for g, value in zip(output.fail_under, values, strict=True) if value < g.least
    ]
    for gate, value in missed:
        shown = round(value, 4) if round(value, 4) < gate.least else value
        say(f"Failed: {gate.name} is {shown}, under {gate.least}")
    return 1 if missed else 0


def _is_period(key: Label) -> bool:
    return isinstance(key[-1] if isinstance(key, tuple) and key else key, datetime)


def _by_period(groups: Grouped | None) -> bool:
    return bool(groups) and all(map(_is_period, groups or ()))


def _key_text(key: Label) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _as_json(total: Counts, groups: Grouped | None) -> str:
    if groups is not None and _by_period(groups):
        result = {_key_text(key): counts.report().to_dict() for key, counts in groups.items()}
    else:
        result = (total if groups is None else groups).report().to_dict()
    return json.dumps(result, indent=2)


def _as_table(total: Counts, groups: Grouped | None) -> str:
    if groups is None:
        table = str(total.report())
        cut = table.count("\n") < len(total.classes)
        return f"{table}\n--json lists every class." if cut else table
    report = groups.report()
    title, keys = ("period (UTC)", groups) if _by_period(groups) else ("group", report._keys())
    return str(report._full_page(title, {key: _key_text(key) for key in keys}, total).text())


def _format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _plotting() -> Any:
    try:
        from streamavg import plot
    except ModuleNotFoundError as error:  # it names the extra
        raise InputError(f"--plot: {error}") from None
    return plot


def _picture(total: Counts, groups: Grouped | None, form: str) -> bytes:
    from matplotlib.figure import Figure

    plot = _plotting()
    figure, content = Figure(figsize=(8, 4.5), layout="constrained"), io.BytesIO()
    if groups and all(isinstance(key, datetime) for key in groups):
        plot.curve(groups, ax=figure.add_subplot())
    else:
        plot.classes(total, ax=figure.add_subplot())
    figure.savefig(content, format=form, dpi=150)
    return content.getvalue()
