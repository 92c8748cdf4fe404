"""Options that do not go together."""

from typing import Any

import click
from click.core import ParameterSource

from streamavg.cli._options import OutputOptions, ReadOptions


def read_options(options: dict[str, Any]) -> ReadOptions:
    reading = ReadOptions(**options)
    if reading.true == reading.pred and not (reading.score or reading.truth):
        raise click.UsageError(f"--true and --pred both name {reading.true!r}")
    pred_source = click.get_current_context().get_parameter_source("pred")
    if reading.score and pred_source is not ParameterSource.DEFAULT:
        raise click.UsageError("give --pred or --score, not both")
    if reading.score and reading.unknown != "refuse":
        raise click.UsageError("--unknown is for --pred, not --score")
    if reading.time_format and reading.time is None:
        raise click.UsageError("--time-format needs --time")
    check_classes(reading)
    return reading


def check_classes(reading: ReadOptions) -> None:
    if reading.classes is None and (reading.loose or reading.unknown != "refuse"):
        raise click.UsageError("--loose and --unknown need the classes, in --classes A,B,C")


def output_options(options: dict[str, Any]) -> OutputOptions:
    output = OutputOptions(**options)
    refuse(
        (output.json and output.csv, "give --json or --csv, not both"),
        (output.each_group and not output.gates, "--each-group needs --fail-under or --fail-over"),
        (
            output.min_samples is not None and not output.each_group,
            "--min-samples needs --each-group",
        ),
    )
    return output


def check_scoring(reading: ReadOptions, output: OutputOptions) -> None:
    """Refuse now what would otherwise fail after a long read."""
    labels = not reading.score
    of_scores = [gate for gate in output.gates if gate.name.metric.needs == "scores"]
    _check_join(reading, reading.truth is not None)
    refuse(
        (
            (reading.time is None) != (reading.every is None),
            "--time and --every go together: give both",
        ),
        (labels and output.threshold is not None, "--threshold needs scores, from --score"),
        *((labels, f"{gate} needs scores, from --score") for gate in of_scores),
        (reading.flatten and reading.multilabel, "give --flatten or --multilabel, not both"),
        (output.each_group and not reading.grouped, "--each-group needs --by or --every"),
        (
            output.plot and reading.by and reading.time,
            "--plot draws one curve: leave out --by or --time",
        ),
    )


def check_comparing(reading: ReadOptions, files: int) -> None:
    check_classes(reading)
    _check_join(reading, reading.truth is not None or files > 1)


def _check_join(reading: ReadOptions, is_joined: bool) -> None:
    refuse(
        (reading.id and not is_joined, "--id pairs the rows of two files: give --truth FILE"),
        (reading.missing and not reading.id, "--missing needs --id"),
        (reading.missing == "abstain" and not reading.truth, "--missing abstain needs --truth"),
    )


def refuse(*faults: tuple[object, str]) -> None:
    """Each fault is a condition and its message. The first that holds ends the command."""
    for is_found, message in faults:
        if is_found:
            raise click.UsageError(message)
