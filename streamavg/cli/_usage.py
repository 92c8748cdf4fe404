"""Options that do not go together."""

from dataclasses import replace
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from streamavg.cli._options import OutputOptions, ReadOptions

_DEFAULT = ParameterSource.DEFAULT
_Reading = TypeVar("_Reading", bound=ReadOptions)


def read_options(options: dict[str, Any]) -> ReadOptions:
    return checked(ReadOptions(**options))


def checked(reading: _Reading) -> _Reading:
    """`--conll` and `--scheme` stand for `--entities` too."""
    if reading.scheme or (reading.conll and not reading.flatten):
        reading = replace(reading, entities=True)
    context = click.get_current_context()
    given = {x for x in context.params if context.get_parameter_source(x) is not _DEFAULT}
    shapes = [f"--{x}" for x in ("entities", "flatten", "multilabel") if getattr(reading, x)]
    same_column = reading.true == reading.pred and not (reading.score or reading.truth)
    refuse(
        (same_column, f"--true and --pred both name {reading.true!r}"),
        (reading.score and "pred" in given, "give --pred or --score, not both"),
        (reading.score and "unknown" in given, "--unknown is for --pred, not --score"),
        (reading.time_format and reading.time is None, "--time-format needs --time"),
        (
            reading.classes is None and (reading.loose or reading.unknown != "refuse"),
            "--loose and --unknown need the classes, in --classes A,B,C",
        ),
        (shapes[1:], f"give {' or '.join(shapes[:2])}, not both"),
        *(
            (reading.entities and x in given, f"--entities reads tags, and takes no --{x}")
            for x in ("score", "background", "unknown", "loose")
        ),
        *(
            (
                reading.conll and x in given,
                f"--conll reads a line's last fields, and takes no --{x}",
            )
            for x in ("true", "pred", "score", "baseline", "weight", "by", "unit", "time", "id")
        ),
    )
    return reading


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
    check_join(reading, reading.truth is not None)
    refuse(
        (
            (reading.time is None) != (reading.every is None),
            "--time and --every go together: give both",
        ),
        (labels and output.threshold is not None, "--threshold needs scores, from --score"),
        *((labels, f"{gate} needs scores, from --score") for gate in of_scores),
        (output.worst and not reading.grouped, "--worst needs --by or --every"),
        (output.each_group and not reading.grouped, "--each-group needs --by or --every"),
        (
            output.plot and reading.by and reading.time,
            "--plot draws one curve: leave out --by or --time",
        ),
    )


def check_join(reading: ReadOptions, is_joined: bool) -> None:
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
