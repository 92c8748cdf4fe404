"""The declaration of `watch`. It imports its work when it runs, so that help is quick."""

from typing import Any

import click

from streamavg.cli import _options, _usage
from streamavg.cli.commands.options import (
    Command,
    background,
    examples,
    label_options,
    pair,
    parsed,
    time_format,
)
from streamavg.cli.watch.options import WatchOptions, max_ahead, samples


@click.command(
    cls=Command,
    epilog=examples(
        "streamavg watch log.jsonl --within 10m --time ts --save live.json",
        "streamavg watch log.jsonl --by country --alarm --prometheus model.prom",
        "streamavg watch predictions.jsonl truths.jsonl --id request --wait 1h --time ts",
        "streamavg watch log.jsonl --until-end --save so-far.json --json",
        "kcat -C -t predictions | streamavg watch --last 10000",
    ),
)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--until-end", is_flag=True, help="Stop at the end of the files.")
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
    "--threshold",
    metavar="X",
    type=parsed(_options.number),
    help="A score at or above this is positive. [0.5, or each row's highest]",
)
@click.option("--weight", metavar="KEY", help="Sample weights. Under --id, on the truth's line.")
@click.option("--unit", metavar="KEY", help="What was sampled independently, such as the user.")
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
@click.option("--default", metavar="LABEL", help="The truth of a prediction whose wait is over.")
@click.option("--time", metavar="KEY", help="Times, for --within and --wait.")
@click.option(
    "--max-ahead",
    metavar="PERIOD",
    type=parsed(max_ahead),
    help="Pass over a line whose time is further than this ahead of the machine's clock, or none. "
    "[5m, or half of --within or --wait]",
)
@time_format
@label_options
@background
@click.option("--alarm", is_flag=True, help="Say on standard error when the model gets worse.")
@click.option(
    "--alarm-every",
    metavar="N",
    type=parsed(samples),
    help="Allow one false alarm in N samples. Implies --alarm. [1000000]",
)
@click.option(
    "--min-drop",
    metavar="X",
    type=click.FloatRange(0, 1, max_open=True),
    help="The least fall that is worth an alarm. Implies --alarm. [0]",
)
@click.option("--save", metavar="STATE", help="Checkpoint to this file, and resume from it.")
@click.option("--prometheus", metavar="FILE", help="Keep gauges in this file, for a collector.")
@click.option("--json", is_flag=True, help="Print each refresh as one line of JSON.")
def watch(**options: Any) -> int:
    """Score logs of JSON Lines as they grow.

    Each FILE is followed from its start, through rotation. With --save each line counts once,
    however watch is stopped. With no FILE it reads standard input. A bad line is reported and
    passed over.
    """
    from streamavg.cli.watch.follow import follow

    options["files"] = () if options["files"] == ("-",) else options["files"]
    options["alarm"] |= (options["alarm_every"], options["min_drop"]) != (None, None)
    own = WatchOptions(**{name: options.pop(name) for name in WatchOptions.__annotations__})
    reading = _usage.read_options(options)
    _usage.refuse(*own.faults(reading))
    follow(reading, own)
    return 0
