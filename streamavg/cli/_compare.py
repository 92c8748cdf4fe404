"""Comparing two models' predictions for the same rows, in two files or in two columns of one."""

import json
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from streamavg import Comparison, Difference
from streamavg._families.paired.difference import read_metric
from streamavg._inputs.labels import Label, brief
from streamavg.cli._messages import InputError, say, write
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import check_inputs
from streamavg.cli._progress import Progress
from streamavg.cli._warnings import warn_about
from streamavg.cli.cells.column import LabelColumn, for_library
from streamavg.cli.cells.labels import Labels
from streamavg.cli.read.chunk import Chunk, Coded, placing_errors
from streamavg.cli.read.files import open_chunks
from streamavg.cli.read.names import Wanted

_SAME_ROWS = "Both files need the same samples, in the same order"


@dataclass(frozen=True)
class CompareOptions(ReadOptions):
    """The options of `compare`. With `baseline`, one file holds both models' predictions."""

    baseline: str | None = None
    metric: str = "f1_macro"
    anytime: bool = False
    json: bool = False
    fail_if_worse: bool = False

    @property
    def columns(self) -> list[Wanted]:
        true, pred = super().columns
        return (
            [true, pred]
            if self.baseline is None
            else [true, Wanted("baseline", self.baseline), pred]
        )


def compare_files(paths: Sequence[str], options: CompareOptions) -> int:
    """Print the verdict. Returns the exit status."""
    is_binary, labels = read_metric(options.metric).average == "binary", Labels(options)
    if options.positive is not None and not is_binary:
        raise InputError("--positive needs a binary --metric, such as f1_binary")
    positive = 1 if options.positive is None else labels.named("positive", [options.positive])[0]
    race = _count(paths, options).counts()
    if not race.n:
        raise InputError(f"there are no rows to compare in {brief(paths)}")
    models = race.baseline, race.candidate
    both = models[0] + models[1]
    if is_binary and positive not in both.classes:
        raise InputError(
            f"{positive!r} is none of the classes ({brief(both.classes)}): name one with --positive"
        )
    result = race.difference(options.metric, pos_label=positive, anytime=options.anytime)
    write(_as_json(result, options) if options.json else str(result), sys.stdout)
    # A model that is never right was probably misread, and the warnings should be about it alone.
    warn_about(next((model for model in models if not model.accuracy()), both))
    if options.fail_if_worse and result.winner == "baseline":
        say(f"Failed: the baseline is better in {options.metric}")
        return 1
    return 0


def _as_json(result: Difference, options: CompareOptions) -> str:
    fields = {
        "metric": options.metric,
        "n": result._n,
        **dict(zip(("baseline", "candidate"), result._models, strict=True)),
        **{name: getattr(result, name) for name in ("value", "low", "high", "winner")},
        "level": result._level,
        "anytime": options.anytime,
        "shares": {str(label): share for label, share in result.shares.items()},
    }
    return json.dumps(fields, indent=2)


class _Rows(NamedTuple):
    """Some rows of a chunk: the truths, and then each model's predictions."""

    path: str
    chunk: Chunk
    columns: list[Coded]
    start: int = 0  # the first row's place in the chunk

    @property
    def size(self) -> int:
        return len(self.columns[0].codes)

    def place_in_file(self, row: int) -> str:
        return self.chunk.place(self.start + row)

    def place(self, row: int) -> str:
        return f"{self.path}, {self.place_in_file(row)}"

    def part(self, start: int, stop: int | None = None) -> "_Rows":
        columns = [Coded(values, codes[start:stop]) for values, codes in self.columns]
        return self._replace(columns=columns, start=self.start + start)


def _count(paths: Sequence[str], options: CompareOptions) -> Comparison:
    settings = Labels(replace(options, unknown="refuse")).template(pairs=False).settings
    race = Comparison(settings["classes"], ignore=settings["ignore"])
    sizes = check_inputs(paths)
    with (
        Progress({paths[-1]: sizes[paths[-1]]}) as progress,
        closing(_read(paths[-1], options, progress)) as last_file,
        closing(last_file if len(paths) == 1 else _joined(paths, last_file, options)) as parts,
    ):
        for rows in parts:
            with placing_errors(rows.path, rows.place_in_file):
                race.update_many(*map(for_library, rows.columns))
            progress.show(race.n)
    return race


def _read(
    path: str, options: CompareOptions, progress: Progress | None = None
) -> Generator[_Rows, None, None]:
    true, *models = options.columns
    readers = {true: LabelColumn(Labels(options).true)}
    readers |= {one: _predictions(replace(options, pred=one.name)) for one in models}
    advance = (lambda part: None) if progress is None else progress.start(path)
    with open_chunks(path, options, advance) as chunks:
        for chunk in chunks:
            rows = _Rows(path, chunk, [])
            with placing_errors(rows.path, rows.place_in_file):
                rows.columns.extend(readers[one].read(chunk.columns[one]) for one in readers)
            if rows.size:
                yield rows


def _predictions(options: CompareOptions) -> LabelColumn:
    labels = Labels(options)

    def known_or_none(cell: Any) -> Label:
        label = labels.pred(cell)
        return label if label in (labels.known or ()) else None

    return LabelColumn(known_or_none if options.unknown == "abstain" else labels.pred)


def _joined(
    paths: Sequence[str], news: Iterator[_Rows], options: CompareOptions
) -> Generator[_Rows, None, None]:
    """The second file's rows, with the first one's predictions. Their chunks need not line up."""
    with closing(_read(paths[0], options)) as olds:
        old, new = next(olds, None), next(news, None)
        while old is not None and new is not None:
            size = min(old.size, new.size)
            left, right = old.part(0, size), new.part(0, size)
            _check_truths(left, right)
            yield right._replace(columns=[*left.columns, right.columns[1]])
            old = old.part(size) if size < old.size else next(olds, None)
            new = new.part(size) if size < new.size else next(news, None)
    for rest, other in ((old, paths[1]), (new, paths[0])):
        if rest is not None:
            raise InputError(f"{rest.place(0)}: {other} has no more rows. {_SAME_ROWS}")


def _check_truths(old: _Rows, new: _Rows) -> None:
    numbers: dict[Label, int] = {}
    first, second = (
        np.array([numbers.setdefault(label, len(numbers)) for label in values]).take(codes)
        for values, codes in (old.columns[0], new.columns[0])
    )
    if (first != second).any():
        row, labels = int((first != second).argmax()), list(numbers)
        raise InputError(
            f"the true label is {brief([labels[first[row]]])} in {old.place(row)}, but "
            f"{brief([labels[second[row]]])} in {new.place(row)}. {_SAME_ROWS}"
        )
