"""What `score` and `report` do with a finished state. Nothing is written until all is ready."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

from streamavg import Counts
from streamavg._display.report import advice_of
from streamavg._display.text import counted
from streamavg._state.mergeable import Mergeable
from streamavg.cli._lock import check_not_watched, sole_writer
from streamavg.cli._messages import InputError, file_errors, say, write
from streamavg.cli._options import OutputOptions
from streamavg.cli._paths import check_not_following, check_save, check_target, is_same_file
from streamavg.cli._states import save_state
from streamavg.cli.output import pictures
from streamavg.cli.output.formats import NO_THRESHOLD, as_csv, as_json, as_table, way_out_for
from streamavg.cli.output.gates import check_groups, check_total
from streamavg.cli.output.results import Results, results_of
from streamavg.cli.output.warnings import doubts

if TYPE_CHECKING:
    from streamavg.cli.output.insight import Addition


def check_targets(output: OutputOptions, inputs: Sequence[str]) -> None:
    """Refuse now what would otherwise fail after a long read."""
    if output.save is not None:
        check_save(output.save, inputs)
        check_not_watched(output.save)
        check_not_following(output.save)
    for option, path, suffixes in (
        ("--plot", output.plot, pictures.PICTURES),
        ("--html", output.html, ("html", "htm")),
    ):
        if path is not None:
            check_target(option, path, inputs)
            if pictures.suffix_of(path) not in suffixes:
                raise InputError(f"{option} {path}: end the name in one of .{', .'.join(suffixes)}")
            if output.save and is_same_file(output.save, path):
                raise InputError(f"--save and {option} both name {path}")
            pictures.plotting(option)


def present(state: Mergeable, output: OutputOptions, paths: Sequence[str]) -> int:
    """Save, draw and print what was counted from `paths`. Returns the exit status."""
    results = results_of(state, output)
    labels = results.decisions()
    if labels is None and (
        output.explain or any(gate.name.metric.needs == "labels" for gate in output.gates)
    ):
        raise InputError(NO_THRESHOLD)
    failures, skips = _gated(results, output)
    added = list(_additions(results, output))
    if output.json:
        text = as_json(results, more={each.key: each.value for each in added})
    else:
        text = as_csv(results) if output.csv else as_table(results)
    more = [] if output.json else [each.text for each in added]
    if labels and output.explain:
        more.append(str(cast(Counts, labels.total).explain()))
    warnings = [] if labels is None else list(doubts(labels))
    files = (
        {output.plot: pictures.picture(results, pictures.suffix_of(output.plot))}
        if output.plot
        else {}
    )
    if output.html:
        notes = [f"Warning: {warning}." for warning in warnings] + failures
        files[output.html] = pictures.page(results, paths, output.worst, notes)

    for path, content in files.items():
        with file_errors(path), open(path, "wb") as file:
            file.write(content)
    if output.save:
        with sole_writer(output.save):
            save_state(state, output.save)
    write(text, sys.stdout)
    for_programs = output.json or output.csv
    for part in more:
        write(f"\n{part}", sys.stderr if for_programs else sys.stdout)
    if labels and for_programs and (advice := advice_of(labels.total.report())):
        warnings.insert(0, f"{advice.finding} {way_out_for(labels)}")  # a table has it as a note
    if not results.total.n:
        say("No sample is counted.")
    for line in itertools.chain((f"Warning: {warning}" for warning in warnings), skips, failures):
        say(line)
    return 1 if failures else 0


def _gated(results: Results, output: OutputOptions) -> tuple[list[str], list[str]]:
    """A line for each missed gate, and for the groups that a gate passes over."""
    failures, skips = [], []
    if output.each_group and not results.is_grouped:
        raise InputError("--each-group needs groups, from --by or --every")
    for gate in output.gates:
        failures += check_total(gate, results.total, results.positive)
        if not output.each_group:
            continue
        values = results.values(["n", gate.name.text])
        groups = zip(results.keys, values["n"], values[gate.name.text], strict=True)
        held = [group for group in groups if group[1] >= (output.min_samples or 0)]
        if results.keys and not held:
            skips.append(f"Only the pool is gated: no group has {output.min_samples:,} samples.")
        if undefined := sum(value != value for _, _, value in held):
            skips.append(
                f"Skipped {counted(undefined, 'group')} in which {gate.name.text} has no value."
            )
        failures += check_groups(gate, [group for group in held if group[2] == group[2]])
    return failures, list(dict.fromkeys(skips))


def _additions(results: Results, output: OutputOptions) -> Iterator["Addition"]:
    if output.intervals or output.worst:
        from streamavg.cli.output.insight import intervals_of, worst_of

        if output.intervals:
            yield intervals_of(results)
        if output.worst:
            yield worst_of(results, output.worst)
