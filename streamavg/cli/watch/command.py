"""The declaration of `watch`. It imports its work when it runs, so that help is quick."""

from typing import Any

import click

from streamavg.cli import _options, _usage
from streamavg.cli.commands.options import (
    Command,
    examples,
    label_options,
    pair,
    parsed,
    time_format,
)


@click.command(
    cls=Command,
    epilog=examples(
        "tail -f log.jsonl | streamavg watch --last 10000",
        "tail -f log.jsonl | streamavg watch --within 10m --time ts",
        "tail -n 0 -F log.jsonl | streamavg watch --save live.json --json",
        "tail -f log.jsonl | streamavg watch --by country --alarm --prometheus model.prom",
        "tail -qf predictions.jsonl truths.jsonl | streamavg watch --id request --wait 1h",
    ),
)
@pair("KEY")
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
    type=parsed(_options.duration),
    help="Count the newest period only, such as 10m, by the times in --time.",
)
@click.option("--id", metavar="KEY", help="Pair predictions and truths by this key.")
@click.option(
    "--wait",
    metavar="PERIOD",
    type=parsed(_options.duration),
    help="How long an id waits for its other half: by --time, or else by the machine's clock.",
)
@click.option("--time", metavar="KEY", help="Times, for --within and --wait.")
@click.option(
    "--max-ahead",
    metavar="PERIOD",
    type=parsed(_options.duration),
    help="Pass over a line whose time is further than this ahead of the machine's clock.",
)
@time_format
@label_options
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
