"""The commands and their options. Each imports its work when it runs, so that help is quick."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from streamavg import __version__
from streamavg.cli import _gates, _options, _usage
from streamavg.cli._lock import sole_writer
from streamavg.cli._messages import say
from streamavg.cli._options import OutputOptions

Command = Callable[..., int]


class _Command(click.Command):
    """Refuses a second value for an option, where click would keep the last in silence."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in self.params:
            single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if single and given.count(option) > 1:
                raise click.UsageError(f"{option.opts[0]} takes one value: give it once", ctx)
        return super().parse_args(ctx, args)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _parsed(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """An option's type that shows why `read` refuses a value, which click 8.2 would not."""

    def convert(text: str) -> Any:
        try:
            return read(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return convert


def _pair(kind: str) -> Callable[[Command], Command]:
    return _together(
        click.option("--true", metavar=kind, default="y_true", help="True labels. [y_true]"),
        click.option("--pred", metavar=kind, default="y_pred", help="Predictions. [y_pred]"),
    )


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


_time_format = click.option(
    "--time-format",
    metavar="FORMAT",
    help="How times are written, where that is ambiguous: s, ms, us or ns since 1970, or a "
    "pattern such as '%d/%m/%Y %H:%M'.",
)
_single_label_options = _together(
    click.option(
        "--ignore",
        metavar="LABEL",
        multiple=True,
        help="Leave out samples with this true label. Can be repeated.",
    ),
    click.option("--text", is_flag=True, help="Keep labels as text, for codes such as 250.01."),
    click.option(
        "--classes",
        metavar="A,B,C",
        type=_parsed(_options.names),
        help="The only classes. Any other label is refused.",
    ),
    click.option(
        "--unknown",
        type=click.Choice(["refuse", "abstain"]),
        default="refuse",
        help="With abstain, a prediction outside --classes is a miss and no class. [refuse]",
    ),
    click.option(
        "--loose",
        is_flag=True,
        help="Match labels to --classes whatever their letter case and surrounding punctuation.",
    ),
)
_label_options = _together(
    _single_label_options,
    click.option("--multilabel", is_flag=True, help="Each sample has a list of labels."),
)
_file_options = _together(
    click.option(
        "--encoding",
        metavar="NAME",
        type=_parsed(_options.encoding),
        default="utf-8",
        help="The text encoding of every file. [utf-8]",
    ),
    click.option(
        "--no-quotes", is_flag=True, help="In CSV and TSV, a quote is an ordinary character."
    ),
)
_output_options = _together(
    click.option("--json", is_flag=True, help="Print the report as JSON."),
    click.option("--csv", is_flag=True, help="Print a row for each class or group as CSV."),
    click.option(
        "--positive",
        metavar="LABEL",
        help="The class of one score column, of binary gates, and of the rows of groups.",
    ),
    click.option(
        "--threshold",
        metavar="X",
        type=_parsed(_options.number),
        help="A score at or above this is positive. [0.5, or each row's highest]",
    ),
    click.option("--explain", is_flag=True, help="Say why macro-F1 and micro-F1 differ."),
    click.option(
        "--plot",
        metavar="FILE",
        help="Draw F1 by class, or over time, to a picture such as f1.png, f1.svg or f1.pdf.",
    ),
    click.option(
        "--fail-under",
        metavar="GATE",
        type=_parsed(partial(_gates.read_gate, "under")),
        multiple=True,
        help="Exit with status 1 below a value, as in f1_macro=0.8. Can be repeated.",
    ),
    click.option(
        "--fail-over",
        metavar="GATE",
        type=_parsed(partial(_gates.read_gate, "over")),
        multiple=True,
        help="Exit with status 1 above a value, as in log_loss=0.3. Can be repeated.",
    ),
    click.option("--each-group", is_flag=True, help="Hold every group to the gates too."),
    click.option(
        "--min-samples",
        metavar="N",
        type=click.IntRange(0),
        help="With --each-group, pass over groups of fewer samples.",
    ),
)


@click.group(
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_examples(
        "streamavg score predictions.csv",
        "streamavg score shard-1.parquet --save 1.json",
        "streamavg merge 1.json 2.json --save all.json",
        "streamavg report all.json --fail-under f1_macro=0.8",
        "streamavg compare old.csv new.csv --fail-if-worse",
        "tail -f log.jsonl | streamavg watch --last 10000",
    ),
)
@click.version_option(__version__, message="streamavg %(version)s")
def streamavg() -> None:
    """Precision, recall and F1 of prediction files and logs, of any size.

    The exit status is 0, 1 for a missed gate, or 2 for bad input or usage.
    """


streamavg.command_class = _Command


@streamavg.command(
    epilog=_examples(
        "streamavg score logs/*.csv.gz --true label --pred guess",
        "streamavg score test.parquet --by country",
        "streamavg score test.csv --score p_fraud --positive fraud --fail-over log_loss=0.3",
        "streamavg score llm.jsonl --pred reply.label --classes yes,no --loose --unknown abstain",
        "streamavg score log.jsonl --time ts --every 1h --plot f1.png",
        "streamavg score test.csv --json --fail-under f1_macro=0.8",
    )
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@_pair("COL")
@click.option(
    "--score",
    metavar="COL",
    multiple=True,
    help="Scores, in place of --pred: one column, a list cell, or a column for each class, "
    "repeated or as a pattern such as 'p_*'.",
)
@click.option("--weight", metavar="COL", help="Sample weights.")
@click.option(
    "--by",
    metavar="COL",
    multiple=True,
    help="Print a row for each value of this column. Can be repeated.",
)
@click.option("--time", metavar="COL", help="Times, for --every.")
@click.option(
    "--every",
    metavar="PERIOD",
    type=_parsed(_options.duration),
    help="Print a row for each period, such as 10m, 1h or 1d.",
)
@_time_format
@_label_options
@click.option("--flatten", is_flag=True, help="Each cell is a list, with an item for each token.")
@click.option("--many-classes", is_flag=True, help="Accept a column that looks like ids.")
@_file_options
@click.option("--save", metavar="STATE", help="Save the counts, for merge and report.")
@_output_options
def score(files: tuple[str, ...], **options: Any) -> int:
    """Score files of true labels, and predicted labels or scores.

    Each FILE is CSV, TSV, JSON Lines or a JSON array, gzipped or not, or Parquet; - is standard
    input. All are scored as one stream.
    """
    from streamavg.cli._output import check_targets, present
    from streamavg.cli._score import score_files

    output = _usage.output_options(
        {name: options.pop(name) for name in OutputOptions.__annotations__}
    )
    reading = _usage.read_options(options | {"positive": output.positive})
    _usage.check_scoring(reading, output)
    check_targets(output, files)
    with sole_writer(output.save):
        state = score_files(files, reading, pairs=output.explain or output.save is not None)
        return present(state, output)


@streamavg.command(
    epilog=_examples(
        "streamavg compare old.csv new.csv --fail-if-worse",
        "streamavg compare test.parquet --baseline v1 --pred v2 --metric accuracy",
        "streamavg compare old.csv new.csv --metric recall_binary --positive fraud",
    )
)
@click.argument("files", metavar="[OLD] NEW", nargs=-1, required=True)
@_pair("COL")
@click.option("--baseline", metavar="COL", help="The old model's predictions, in the one file.")
@click.option(
    "--metric",
    metavar="NAME",
    default="f1_macro",
    help="accuracy, or precision, recall or f1 with _macro or _binary. [f1_macro]",
)
@click.option("--positive", metavar="LABEL", help="The class of a binary metric. [1]")
@click.option("--anytime", is_flag=True, help="Allow for looking again as the files grow.")
@_single_label_options
@_file_options
@click.option("--json", is_flag=True, help="Print the result as JSON.")
@click.option("--fail-if-worse", is_flag=True, help="Exit with status 1 if the old model wins.")
def compare(files: tuple[str, ...], **options: Any) -> int:
    """Say which of two models is better on the same samples.

    Give the old model's file and the new one's, with the same rows in the same order. Or give one
    file, with the old model in --baseline and the new one in --pred. Rows must be independent.
    """
    from streamavg.cli._compare import CompareOptions, compare_files

    if len(files) != (2 if options["baseline"] is None else 1):
        raise click.UsageError("give two files, OLD and NEW, or one file and --baseline COL")
    _usage.check_classes(reading := CompareOptions(**options))
    return compare_files(files, reading)


@streamavg.command(epilog=_examples("streamavg merge shards/*.json --save all.json"))
@click.argument("states", metavar="STATE...", nargs=-1, required=True)
@click.option("--save", metavar="STATE", required=True, help="Where to save the sum.")
def merge(states: tuple[str, ...], save: str) -> int:
    """Add saved states into one.

    A STATE comes from --save, or from streamavg.save in Python.
    """
    from streamavg.cli._paths import check_save
    from streamavg.cli._states import load_sum, save_state

    check_save(save)
    with sole_writer(save):
        save_state(load_sum(states, replacing=save), save)
    return 0


@streamavg.command(
    epilog=_examples(
        "streamavg report all.json --explain",
        "streamavg report shards/*.json --fail-under recall_macro=0.7",
    )
)
@click.argument("states", metavar="STATE...", nargs=-1, required=True)
@_output_options
def report(states: tuple[str, ...], **options: Any) -> int:
    """Print the report of saved states, added together.

    A STATE comes from --save, or from streamavg.save in Python.
    """
    from streamavg.cli._output import check_targets, present
    from streamavg.cli._states import load_sum

    output = _usage.output_options(options)
    check_targets(output, states)
    return present(load_sum(states), output)


@streamavg.command(
    epilog=_examples(
        "tail -f log.jsonl | streamavg watch --last 10000",
        "tail -f log.jsonl | streamavg watch --within 10m --time ts",
        "tail -n 0 -F log.jsonl | streamavg watch --save live.json --json",
        "tail -f log.jsonl | streamavg watch --by country --alarm --prometheus model.prom",
        "tail -qf predictions.jsonl truths.jsonl | streamavg watch --id request --wait 1h",
    )
)
@_pair("KEY")
@click.option(
    "--score",
    metavar="KEY",
    multiple=True,
    help="Scores, in place of --pred: a number, a list, or a key for each class, repeated or as a "
    "pattern such as 'p_*'.",
)
@click.option("--positive", metavar="LABEL", help="The class of one score, or the class to show.")
@click.option(
    "--by",
    metavar="KEY",
    multiple=True,
    help="Show a row for each value of this key. Can be repeated.",
)
@click.option("--last", metavar="N", type=int, help="Count the last N samples only.")
@click.option(
    "--within",
    metavar="PERIOD",
    type=_parsed(_options.duration),
    help="Count the newest period only, such as 10m, by the times in --time.",
)
@click.option("--id", metavar="KEY", help="Pair predictions and truths by this key.")
@click.option(
    "--wait",
    metavar="PERIOD",
    type=_parsed(_options.duration),
    help="How long an id waits for its other half: by --time, or else by the machine's clock.",
)
@click.option("--time", metavar="KEY", help="Times, for --within and --wait.")
@click.option(
    "--max-ahead",
    metavar="PERIOD",
    type=_parsed(_options.duration),
    help="Pass over a line whose time is further than this ahead of the machine's clock.",
)
@_time_format
@_label_options
@click.option("--alarm", is_flag=True, help="Say on standard error when the model gets worse.")
@click.option("--save", metavar="STATE", help="Checkpoint to this file, and resume from it.")
@click.option("--prometheus", metavar="FILE", help="Keep gauges in this file, for a collector.")
@click.option("--json", is_flag=True, help="Print each refresh as one line of JSON.")
def watch(**options: Any) -> int:
    """Score JSON Lines on standard input, as they come.

    A terminal gets a live table, and a pipe a line for each refresh. A bad line is reported and
    passed over.
    """
    from streamavg.cli.watch.follow import follow
    from streamavg.cli.watch.options import WatchOptions

    own = WatchOptions(**{name: options.pop(name) for name in WatchOptions.__annotations__})
    reading = _usage.read_options(options)
    _usage.refuse(*own.faults(reading))
    follow(reading, own)
    return 0


def dispatch(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        return int(streamavg.main(arguments, "streamavg", standalone_mode=False))
    except click.ClickException as error:
        error.show(shown := io.StringIO())
        for line in shown.getvalue().splitlines():
            say(line)
        return 2
    except SystemExit:  # click answers help on a closed pipe with 1, which here is a missed gate
        return 0
    except click.Abort:
        raise KeyboardInterrupt from None
