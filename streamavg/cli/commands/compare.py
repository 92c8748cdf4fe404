"""Comparing models' predictions for the same rows, in several files or in two columns of one."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

import streamavg
from streamavg import Comparison, Counts, Difference
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import Label, brief, quoted
from streamavg._state.names import MetricName, read_name
from streamavg._state.stream import Stream
from streamavg.cli._messages import InputError, say, write
from streamavg.cli._options import ReadOptions
from streamavg.cli.commands.leaderboard import Leaderboard
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.decode.lists import as_sequence
from streamavg.cli.decode.misread import about_labels
from streamavg.cli.decode.rows import Rows
from streamavg.cli.decode.values import as_text, typed
from streamavg.cli.output.formats import NO_THRESHOLD, with_nulls
from streamavg.cli.output.results import Summary, positive_of, snapshots_of
from streamavg.cli.output.warnings import about_classes
from streamavg.cli.sources.cells import coded
from streamavg.cli.sources.chunk import Chunk, placing_errors
from streamavg.cli.sources.names import SIDES, Wanted


@dataclass(frozen=True)
class CompareOptions(ReadOptions):
    """The options of `compare`. With `baseline`, one file holds both models' predictions."""

    baseline: str | None = None
    metric: str = "f1_macro"
    threshold: float | None = None
    anytime: bool = False
    json: bool = False
    fail_if_worse: bool = False

    @property
    def columns(self) -> list[Wanted]:
        true, *rest = super().columns
        if self.baseline is None:
            return [true, *rest]
        is_pattern = "*" in self.baseline and bool(self.score or self.multilabel)
        return [true, Wanted("baseline", self.baseline, is_pattern), *rest]

    def is_paired(self, metric: MetricName) -> bool:
        """Whether a `Comparison` can count the rows, whose test is sharper than one by folds."""
        shapes = self.score, self.entities, self.multilabel, self.flatten
        methods, averages = ("precision", "recall", "f1"), ("macro", "micro", "binary")
        return not (any(shapes) or self.weight or self.unit) and (
            metric.text == "accuracy"
            or (metric.metric.method in methods and metric.average in averages)
        )


class _Model(NamedTuple):
    name: str
    reading: ReadOptions
    decoder: Decoder
    file: int  # its place among the files
    option: str  # that names its columns

    def view(self, chunk: Chunk) -> Chunk:
        """The rows as `score` would have them from this model alone."""
        truths = [one for one in chunk.of("true") if one.model == self.file] or chunk.of("true")
        output = "score" if self.reading.score else "pred"
        own = (one for one in chunk.of(self.option) if one.model == self.file)
        return chunk.renamed(
            {one: one for one in truths}
            | {one: one._replace(option=output) for one in own}
            | {one: one for one in chunk.columns if one.option not in SIDES}
        )


def compare_files(paths: Sequence[str], options: CompareOptions) -> int:
    """Print the verdict. Returns the exit status."""
    metric = read_name(options.metric)
    _check_metric(metric, options)
    models = _models(paths, options)
    find = _paired if options.is_paired(metric) else _by_folds
    with Rows(paths, options) as files:
        results = find(models, _views(files, paths, models, options), options)
    files.warn()
    if results[1:]:
        board = Leaderboard([model.name for model in models], results, metric)
        text, document, losers = board.text(), board.to_dict(), board.worse()
    else:
        shares = {str(label): share for label, share in results[0].shares.items()}
        text, document = str(results[0]), {**results[0].to_dict(), "shares": shares}
        losers = [models[1].name] * (results[0].winner == "baseline")
    document["metric"] = metric.text
    write(json.dumps(with_nulls(document), indent=2) if options.json else text, sys.stdout)
    if options.fail_if_worse and losers:
        than = f" than {brief(losers)}" if results[1:] else ""
        say(f"Failed: the baseline is better{than} in {metric.text}")
        return 1
    return 0


def _check_metric(metric: MetricName, options: CompareOptions) -> None:
    if metric.metric.higher_is_better is None:
        raise InputError(f"no {metric.text} is better than another: choose another --metric")
    if not options.score and (metric.metric.needs == "scores" or options.threshold is not None):
        what = f"--metric {metric.text}" if options.threshold is None else "--threshold"
        raise InputError(f"{what} needs scores, from --score")
    if options.positive is not None and metric.average != "binary" and not options.score:
        raise InputError("--positive needs a binary --metric, such as f1_binary")
    if options.anytime and not options.is_paired(metric):
        raise InputError(
            "--anytime needs single labels with no weights or units, and accuracy or the macro, "
            "micro or binary precision, recall or f1. Leave it out, for one look"
        )


def _models(paths: Sequence[str], options: CompareOptions) -> list[_Model]:
    option = "score" if options.score else "pred"
    models = [_Model(path, options, Decoder(options), i, option) for i, path in enumerate(paths)]
    if (name := options.baseline) is not None:
        reading = replace(options, pred=name, score=(name,) * bool(options.score))
        models.insert(0, _Model(paths[0], reading, Decoder(reading), 0, "baseline"))
    return models


def _views(
    files: Rows, paths: Sequence[str], models: list[_Model], options: CompareOptions
) -> Iterator[list[Chunk]]:
    """The same rows, as each model has them."""
    rows = 0
    for chunk in files.of_models([[path] for path in paths], options.columns):
        views = [model.view(chunk) for model in models]
        for view in views[1:] if options.truth is None and paths[1:] else ():
            _check_truths(models[0], views[0], view)
        yield views
        files.progress.show(rows := rows + chunk.size)


def _paired(
    models: list[_Model], rows: Iterator[list[Chunk]], options: CompareOptions
) -> list[Difference]:
    settings = models[0].decoder.template(pairs=False).settings
    shared = {name: settings[name] for name in ("classes", "ignore", "background")}
    races = [Comparison(**shared) for _ in models[1:]]
    for views in rows:
        batches = []
        for model, view in zip(models, views, strict=True):
            with placing_errors(view):
                batches.append(model.decoder.samples(view))
        for race, view, batch in zip(races, views[1:], batches[1:], strict=True):
            with placing_errors(views[0].beside(view)):
                race.update_many(batches[0].true, batches[0].output, batch.output)
    positive = _checked(models, [races[0].baseline, *(race.candidate for race in races)], options)
    return [
        race.difference(options.metric, pos_label=positive, anytime=options.anytime)
        for race in races
    ]


def _by_folds(
    models: list[_Model], rows: Iterator[list[Chunk]], options: CompareOptions
) -> list[Difference]:
    states: list[Stream] = [
        model.decoder.template(False, units=True, threshold=options.threshold) for model in models
    ]
    for views in rows:
        for model, view, state in zip(models, views, states, strict=True):
            with placing_errors(view):
                model.decoder.count(state, view)
    results = [snapshots_of(state, None, options.threshold) for state in states]
    positive = _checked(models, [each.total for each in results], options)
    if read_name(options.metric).metric.needs == "labels":
        for model, each in zip(models, results, strict=True):
            if each.decisions() is None:
                raise InputError(f"{model.name}: {NO_THRESHOLD}")
    first, *others = (each.total for each in results)
    return [streamavg.compare(first, other, options.metric, pos_label=positive) for other in others]


def _checked(models: list[_Model], totals: list[Summary], options: CompareOptions) -> Label:
    """Refuse what was misread, and warn of what may have been. Returns the positive class."""
    if not totals[0].n:
        raise InputError("there are no rows to compare, as every truth is one of --ignore")
    for model, total in zip(models, totals, strict=True):
        if isinstance(total, Counts):
            for fault in about_labels(total, model.decoder, model.reading):
                raise InputError(f"{model.name}: {fault}")
    classes = list(dict.fromkeys(label for total in totals for label in total.classes))
    is_binary = read_name(options.metric).average == "binary"
    if is_binary and options.positive is None and not options.score and 1 not in classes:
        raise InputError(f"1 is none of the classes ({brief(classes)}): name one with --positive")
    positive = positive_of(options.positive, totals[0])
    for warning in about_classes(classes, options.classes is not None):
        say(f"Warning: {warning}")
    return positive


def _check_truths(model: _Model, old: Chunk, new: Chunk) -> None:
    numbers: dict[object, int] = {}
    reading = model.reading

    def number(cell: object, is_flag: bool) -> int:
        if reading.flatten or reading.entities:
            truth = tuple(typed(as_text(token)) for token in as_sequence(cell))
        else:
            truth = typed(as_text(cell)) if is_flag else model.decoder.labels.true(cell)
        return numbers.setdefault(truth, len(numbers))

    def read(chunk: Chunk, one: Wanted) -> Array:
        with placing_errors(chunk.only([one])):
            cells = coded(chunk.columns[one]).used()
            return cells.map(lambda cell: number(cell, one.part is not None)).rows(np.int64)

    theirs = {one.part: one for one in new.of("true")}
    for one in old.of("true"):
        if (other := theirs.get(one.part)) is None:
            raise InputError(f"{new.origin.path}: there is no column {one.title}")
        first, second = read(old, one), read(new, other)
        for row in np.flatnonzero(first != second)[:1]:
            truths = list(numbers)
            raise InputError(
                f"the true label is {quoted(truths[first[row]])} in {old.origin.place(row)}, but "
                f"{quoted(truths[second[row]])} in {new.origin.place(row)}. The files need the "
                "same samples, in the same order or with --id"
            )
