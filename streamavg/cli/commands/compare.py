"""Comparing two models' predictions for the same rows, in two files or in two columns of one."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from streamavg import Comparison, Difference
from streamavg._families.paired.difference import read_metric
from streamavg._inputs.labels import Label, brief
from streamavg.cli._messages import InputError, say, write
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.decode.labels import Labels
from streamavg.cli.decode.misread import about_labels
from streamavg.cli.decode.rows import Rows
from streamavg.cli.output.warnings import warn_about
from streamavg.cli.sources.cells import coded
from streamavg.cli.sources.chunk import Chunk, placing_errors
from streamavg.cli.sources.names import Wanted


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
        true, pred, *rest = super().columns
        return (
            [true, pred, *rest]
            if self.baseline is None
            else [true, Wanted("baseline", self.baseline), pred, *rest]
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
    warn_about(both)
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


def _count(paths: Sequence[str], options: CompareOptions) -> Comparison:
    models = _models(paths, options)
    settings = models[0].decoder.template(pairs=False).settings
    race = Comparison(settings["classes"], ignore=settings["ignore"])
    with Rows(paths, options) as files:
        for chunk in files.of_models([[path] for path in paths], options.columns):
            views = [model.view(chunk) for model in models]
            batches = []
            for model, view in zip(models, views, strict=True):
                with placing_errors(view):
                    batches.append(model.decoder.samples(view))
            if options.truth is None and paths[1:]:
                _check_truths(models[0].decoder, views[0], views[1])
            with placing_errors(chunk):
                race.update_many(batches[0].true, *(batch.output for batch in batches))
            files.progress.show(race.n)
    for model, counts, path in zip(
        models, (race.baseline, race.candidate), [*paths, *paths], strict=False
    ):
        for fault in about_labels(counts, model.decoder, options):
            raise InputError(f"{path}: {fault}")
    return race


class _Model(NamedTuple):
    decoder: Decoder
    file: int  # its place among the files
    option: str  # that names its column

    def view(self, chunk: Chunk) -> Chunk:
        """The rows as `score` would have them from this model alone."""
        has_truth = any(one.model == self.file for one in chunk.of("true"))
        names = {one: one for one in chunk.of("true") if one.model == self.file or not has_truth}
        for one in chunk.columns:
            if (one.option, one.model) == (self.option, self.file):
                names[one] = one._replace(option="pred")
        return chunk.renamed(names)


def _models(paths: Sequence[str], options: CompareOptions) -> list[_Model]:
    models = [_Model(Decoder(options), i, "pred") for i in range(len(paths))]
    if options.baseline is None:
        return models
    return [_Model(Decoder(replace(options, pred=options.baseline)), 0, "baseline"), *models]


def _check_truths(decoder: Decoder, old: Chunk, new: Chunk) -> None:
    numbers: dict[Label, int] = {}
    first, second = (
        coded(chunk.columns[chunk.of("true")[0]])
        .used()
        .map(lambda cell: numbers.setdefault(decoder.labels.true(cell), len(numbers)))
        .rows(np.int64)
        for chunk in (old, new)
    )
    for row in np.flatnonzero(first != second)[:1]:
        labels = list(numbers)
        raise InputError(
            f"the true label is {brief([labels[first[row]]])} in {old.origin.place(row)}, but "
            f"{brief([labels[second[row]]])} in {new.origin.place(row)}. Both files need the same "
            "samples, in the same order or with --id"
        )
