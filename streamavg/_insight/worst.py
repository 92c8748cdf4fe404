"""The groups that are really worse than the rest. docs/intervals.md gives the method."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypedDict, cast

import numpy as np

from streamavg._inputs.labels import Label
from streamavg._insight.intervals import FEWEST_FOLDS, Sample, read_metric, value_of
from streamavg._insight.jackknife import (
    Estimate,
    added,
    chance_above,
    errors_for,
    read_level,
    without_each,
)
from streamavg._state.names import MetricName
from streamavg._state.snapshot import Snapshot

_ALWAYS_TESTED = 16  # of the groups that stand out most
_LEAST_ERROR = 2 / 3  # of the usual one: any other is tested only if it could pass with that
_SMALL_SHARE = 0.05  # without a group this small, the rest varies as the total does


class WorstGroup(TypedDict):
    group: Label
    n: int
    value: float
    rest: float
    p_value: float


class _Suspect(NamedTuple):
    key: Label
    value: float
    share: float  # of the samples or, if that is more, of those that the metric rests on
    usual: float  # the standard error of a group with this share
    gap: float  # to the total, in the least errors that it is likely to have


def worst(
    rows: Sequence[Mapping[str, object]],
    pooled: Callable[[Sequence[Label]], Snapshot],
    name: str,
    level: float,
    pos_label: Label,
) -> list[WorstGroup]:
    """`rows` holds each group's key, `n` and metric. `pooled` gives the sum of some groups."""
    metric, alpha = read_metric(name), read_level(level)
    if metric.metric.higher_is_better is None:
        raise ValueError(f"no {name} is worse than another: name a metric such as recall_binary")
    sign = 1 if metric.metric.higher_is_better else -1
    keys = [cast(Label, row["group"]) for row in rows]
    total = Sample(pooled(keys), pos_label)
    [whole] = total.estimates([metric])  # which refuses counts that have no interval
    values = {key: cast(float, row[name]) for key, row in zip(keys, rows, strict=True)}
    values = {key: value for key, value in values.items() if not math.isnan(value)}
    sizes = {key: cast(int, row["n"]) for key, row in zip(keys, rows, strict=True)}
    if len(values) < 2:
        return []

    # A group's jackknife is costly, so it is spent on those that could pass. One that is passed
    # over still counts among the tests, so this can only shorten the list.
    bases, suspects = total.bases(metric), []
    for key, value in values.items():
        if (gap := sign * (whole.value - value)) > 0:
            share = sizes[key] / total.n
            if metric.average == "binary":  # a group may hold more than its share of the rarer side
                side = min(bases, key=bases.__getitem__)
                own = Sample(pooled([key]), total.positive).bases(metric)
                share = max(share, own.get(side, 0.0) / (bases[side] or 1))
            usual = whole.error * math.sqrt(max(1 / share - 1, 0.0))
            least = usual * (1 if sizes[key] < FEWEST_FOLDS else _LEAST_ERROR)
            suspects.append(_Suspect(key, value, share, usual, gap / least if least else math.inf))
    suspects.sort(key=lambda suspect: -suspect.gap)
    ranks = np.arange(1, len(suspects) + 1)
    needed = (errors_for(2 * alpha * rank / len(values)) for rank in ranks.tolist())
    could_pass = [each.gap >= errors for each, errors in zip(suspects, needed, strict=True)]
    del suspects[ranks[could_pass].max(initial=_ALWAYS_TESTED) :]

    samples = [Sample(pooled([suspect.key]), total.positive) for suspect in suspects]
    tested = {suspect.key for suspect in suspects}
    others = [key for key in keys if key not in tested]
    outside = [_plain(Sample(pooled(others), total.positive))] if others else []
    found = []
    rests = without_each(list(map(_plain, samples)), outside)
    for suspect, sample, snapshot in zip(suspects, samples, rests, strict=True):
        if suspect.share > _SMALL_SHARE:
            without = pooled([key for key in keys if key != suspect.key])
            [rest] = Sample(without, total.positive).estimates([metric])
        else:
            error = whole.error / math.sqrt(1 - suspect.share)
            rest = whole._replace(value=value_of(snapshot, metric, total.positive), error=error)
        p_value = _p_value(sample, rest, suspect.usual, metric, sign)
        found.append(
            WorstGroup(
                group=suspect.key, n=sample.n, value=suspect.value, rest=rest.value, p_value=p_value
            )
        )
    p_values = np.sort([entry["p_value"] for entry in found])  # Benjamini and Hochberg's rule
    limit = p_values[p_values <= alpha * ranks[: len(found)] / len(values)].max(initial=-1.0)
    listed = [entry for entry in found if entry["p_value"] <= limit]
    return sorted(listed, key=lambda entry: (sign * entry["value"], entry["p_value"]))


def _plain(sample: Sample) -> Snapshot:
    """The snapshot without its folds, which is quicker to add."""
    return added(sample.parts or [cast(Snapshot, sample.snapshot)])


def _p_value(group: Sample, rest: Estimate, usual: float, name: MetricName, sign: int) -> float:
    """The chance of a group this much worse than the rest, if it is really no worse."""
    [own] = group.estimates([name])
    evidence, metric = group.evidence(name), name.metric
    best, worst = (metric.highest, metric.lowest)[::sign]
    # A small group reads low even if it is no worse, above all where it has few of some class.
    bias = evidence.scarce * min(abs(worst - rest.value), 1.0)
    gap = sign * (rest.value - own.value) - max(sign * (rest.bias - own.bias), bias)
    if not gap > 0 or math.inf in (own.error, rest.error):
        return 1.0
    least = 0.0 if evidence.is_enough else usual  # few samples may agree by chance
    error = math.hypot(max(own.error, least), rest.error)
    freedom = own.freedom if own.error >= rest.error else min(own.freedom, rest.freedom)
    p_value = chance_above(gap / error, freedom) if error else 0.0
    if own.error:
        return p_value
    # All the group's parts are equally bad. Markov's inequality bounds the chance of each.
    return max(p_value, math.pow(1 - gap / abs(best - own.value), evidence.parts))
