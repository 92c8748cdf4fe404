"""The declarations of `score`, `compare`, `merge` and `report`."""

import io
from typing import Any

import click

from streamavg import __version__
from streamavg.cli import _options, _usage
from streamavg.cli._lock import sole_writer
from streamavg.cli._messages import say
from streamavg.cli._options import OutputOptions
from streamavg.cli.commands.options import (
    Command,
    examples,
    file_options,
    files,
    output_options,
    parsed,
    sample_options,
    threshold,
    time_format,
)
from streamavg.cli.watch.command import watch


@click.group(
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples(
        "streamavg score predictions.csv",
        "streamavg score shard-1.parquet --save 1.json",
        "streamavg merge 1.json 2.json --save all.json",
        "streamavg report all.json --fail-under f1_macro=0.8",
        "streamavg compare old.csv new.csv --fail-if-worse",
        "streamavg watch log.jsonl --save live.json",
    ),
)
@click.version_option(__version__, message="streamavg %(version)s")
def streamavg() -> None:
    """Precision, recall and F1 of prediction files and logs, of any size.

    The exit status is 0, 1 for a missed gate, or 2 for bad input or usage.
    """


streamavg.command_class = Command


@streamavg.command(
    epilog=examples(
        "streamavg score logs/*.csv.gz --true label --pred guess",
        "streamavg score submission.csv --truth gold.csv --id id",
        "streamavg score pred.txt --truth gold.txt --no-header",
        "streamavg score test.parquet --by country --worst f1_macro --html report.html",
        "streamavg score output.conll --entities --conll --intervals",
        "streamavg score test.csv --score p_fraud --positive fraud --fail-over log_loss=0.3",
        "streamavg score llm.jsonl --pred reply.label --classes yes,no --loose --unknown abstain",
        "streamavg score log.jsonl --time ts --every 1h --plot f1.png",
        "streamavg score test.csv --json --fail-under f1_macro=0.8",
    )
)
@files("paths", "FILE...")
@sample_options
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
    type=parsed(_options.duration),
    help="Print a row for each period, such as 10m, 1h or 1d.",
)
@time_format
@click.option("--many-classes", is_flag=True, help="Accept a column that looks like ids.")
@file_options
@click.option("--save", metavar="STATE", help="Save the counts, for merge and report.")
@output_options
def score(paths: tuple[str, ...], **options: Any) -> int:
    """Score files of true labels, and predicted labels or scores.

    Each FILE is Parquet, .xlsx, or CSV, TSV or JSON, compressed or not; - is standard input. All
    are scored as one stream.
    """
    from streamavg.cli.commands.score import score_files
    from streamavg.cli.output.present import check_targets, present

    output = _usage.output_options(
        {name: options.pop(name) for name in OutputOptions.__annotations__}
    )
    reading = _usage.read_options(options | {"positive": output.positive})
    _usage.check_scoring(reading, output)
    check_targets(output, [*paths, *filter(None, [reading.truth])])
    state = score_files(paths, reading, output)
    return present(state, output, paths)


@streamavg.command(
    epilog=examples(
        "streamavg compare old.csv new.csv --fail-if-worse",
        "streamavg compare a.csv b.csv c.csv --truth gold.csv --id id --unit patient",
        "streamavg compare old.csv new.csv --score p --metric roc_auc_binary",
        "streamavg compare test.parquet --baseline v1 --pred v2 --metric accuracy",
        "streamavg compare old.csv new.csv --metric recall_binary --positive fraud",
    )
)
@files("paths", "OLD NEW...")
@sample_options
@click.option("--baseline", metavar="COL", help="The old model's column, in the one file.")
@click.option("--metric", metavar="NAME", default="f1_macro", help="Any metric. [f1_macro]")
@click.option("--positive", metavar="LABEL", help="The class of a binary metric or score. [1]")
@threshold
@click.option("--anytime", is_flag=True, help="Allow for looking again as the files grow.")
@file_options
@click.option("--json", is_flag=True, help="Print the result as JSON.")
@click.option("--fail-if-worse", is_flag=True, help="Exit with status 1 if the old model wins.")
def compare(paths: tuple[str, ...], **options: Any) -> int:
    """Say which model is better on the same samples.

    Give the old model's file and the new one's. More files give a leaderboard, each against the
    first. Or give one file, with the old model in --baseline and the new one in --pred or --score.
    """
    from streamavg.cli.commands.compare import CompareOptions, compare_files

    if (len(paths) == 1) != (options["baseline"] is not None):
        raise click.UsageError("give two files or more, or one file and --baseline COL")
    reading = _usage.checked(CompareOptions(**options))
    _usage.check_join(reading, reading.truth is not None or len(paths) > 1)
    return compare_files(paths, reading)


@streamavg.command(epilog=examples("streamavg merge shards/*.json --save all.json"))
@files("states", "STATE...")
@click.option("--save", metavar="STATE", required=True, help="Where to save the sum.")
def merge(states: tuple[str, ...], save: str) -> int:
    """Add saved states into one.

    A STATE comes from --save, or from streamavg.save in Python.
    """
    from streamavg.cli._paths import check_not_following, check_save
    from streamavg.cli._states import load_sum, save_state

    check_save(save)
    with sole_writer(save):
        check_not_following(save)
        save_state(load_sum(states, replacing=save), save)
    return 0


@streamavg.command(
    epilog=examples(
        "streamavg report all.json --explain",
        "streamavg report shards/*.json --fail-under recall_macro=0.7",
    )
)
@files("states", "STATE...")
@click.option(
    "--by", metavar="NAME", multiple=True, help="Regroup by this part of the key. Can be repeated."
)
@output_options
def report(states: tuple[str, ...], by: tuple[str, ...], **options: Any) -> int:
    """Print the report of saved states, added together.

    A STATE comes from --save, or from streamavg.save in Python.
    """
    from streamavg.cli._states import load_sum, regrouped
    from streamavg.cli.output.present import check_targets, present

    output = _usage.output_options(options)
    check_targets(output, states)
    return present(regrouped(load_sum(states), by), output, states)


streamavg.add_command(watch)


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
