"""The options that several commands share."""

import glob
import os
from collections.abc import Callable
from functools import partial

import click

from streamavg._state.names import read_name
from streamavg.cli import _options
from streamavg.cli.output.gates import read_gate

_Function = Callable[..., int]
Decorator = Callable[[_Function], _Function]


class Command(click.Command):
    """Refuses a second value for an option, where click would keep the last in silence."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in self.params:
            single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if single and given.count(option) > 1:
                raise click.UsageError(f"{option.opts[0]} takes one value: give it once", ctx)
        return super().parse_args(ctx, args)


def together(*options: Decorator) -> Decorator:
    def decorate(command: _Function) -> _Function:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def parsed(read: Callable[[str], object]) -> Callable[[str], object]:
    """An option's type that shows why `read` refuses a value, which click 8.2 would not."""

    def convert(text: str) -> object:
        try:
            return read(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return convert


def files(name: str, metavar: str) -> Decorator:
    """Paths. Windows' shells leave a pattern to the program."""

    def expand(context: object, argument: object, paths: tuple[str, ...]) -> tuple[str, ...]:
        found = (([] if os.path.lexists(x) else sorted(glob.glob(x))) or [x] for x in paths)
        return tuple(path for each in found for path in each)

    return click.argument(name, metavar=metavar, nargs=-1, required=True, callback=expand)


def pair(kind: str) -> Decorator:
    return together(
        click.option("--true", metavar=kind, default="y_true", help="True labels. [y_true]"),
        click.option("--pred", metavar=kind, default="y_pred", help="Predictions. [y_pred]"),
    )


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


time_format = click.option(
    "--time-format",
    metavar="FORMAT",
    help="How times are written, where that is ambiguous: s, ms, us or ns since 1970, or a "
    "pattern such as '%d/%m/%Y %H:%M'.",
)
label_options = together(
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
        type=parsed(_options.names),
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
    click.option("--multilabel", is_flag=True, help="Each sample has a list of labels."),
)
background = click.option(
    "--background",
    metavar="LABEL",
    multiple=True,
    help="Count this class, but leave it out of the averages. Can be repeated.",
)
sample_options = together(
    pair("COL"),
    click.option(
        "--score",
        metavar="COL",
        multiple=True,
        help="Scores, in place of --pred: one column, a list cell, or a column for each class, "
        "repeated or as a pattern such as 'p_*'.",
    ),
    click.option("--weight", metavar="COL", help="Sample weights."),
    click.option(
        "--unit", metavar="COL", help="What was sampled independently, such as a user's id."
    ),
    label_options,
    background,
    click.option(
        "--flatten", is_flag=True, help="Each cell is a list, with an item for each token."
    ),
    click.option("--entities", is_flag=True, help="Each cell is a list of tags: count entities."),
    click.option(
        "--scheme",
        type=click.Choice(["IOB2", "IOE2", "IOBES", "BILOU"], case_sensitive=False),
        metavar="NAME",
        help="Read the tags strictly, as IOB2, IOE2, IOBES or BILOU.",
    ),
    click.option(
        "--conll",
        is_flag=True,
        help="Each line is a token, and ends in its true and predicted tag.",
    ),
)
threshold = click.option(
    "--threshold",
    metavar="X",
    type=parsed(_options.number),
    help="A score at or above this is positive. [0.5, or each row's highest]",
)
file_options = together(
    click.option(
        "--encoding",
        metavar="NAME",
        type=parsed(_options.encoding),
        default="utf-8",
        help="The text encoding of every file. [utf-8]",
    ),
    click.option(
        "--no-quotes", is_flag=True, help="In CSV and TSV, a quote is an ordinary character."
    ),
    click.option("--no-header", is_flag=True, help="The columns have no names, but 1, 2, 3..."),
    click.option("--truth", metavar="FILE", help="The truths are in this file."),
    click.option("--id", metavar="COL", help="Pair the files' rows by this column, not in order."),
    click.option(
        "--missing",
        type=click.Choice(["abstain", "skip"]),
        help="With --id: count a truth with no prediction as a miss, or leave out rows that have "
        "no partner.",
    ),
)
output_options = together(
    click.option("--json", is_flag=True, help="Print the report as JSON."),
    click.option("--csv", is_flag=True, help="Print a row for each class or group as CSV."),
    click.option(
        "--positive",
        metavar="LABEL",
        help="The class of one score column, of binary gates, and of the rows of groups.",
    ),
    threshold,
    click.option("--intervals", is_flag=True, help="Print the averages' 95% intervals."),
    click.option(
        "--worst",
        metavar="NAME",
        type=parsed(lambda text: read_name(text).text),
        help="List the groups that are really worse in this metric, such as recall_macro.",
    ),
    click.option("--explain", is_flag=True, help="Say why macro-F1 and micro-F1 differ."),
    click.option(
        "--plot",
        metavar="FILE",
        help="Draw F1 by class, or over time, to a picture such as f1.png, f1.svg or f1.pdf.",
    ),
    click.option("--html", metavar="FILE", help="Write one page with the tables and the plots."),
    click.option(
        "--fail-under",
        metavar="GATE",
        type=parsed(partial(read_gate, "under")),
        multiple=True,
        help="Exit with status 1 below a value, as in f1_macro=0.8. Can be repeated.",
    ),
    click.option(
        "--fail-over",
        metavar="GATE",
        type=parsed(partial(read_gate, "over")),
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
