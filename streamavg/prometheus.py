"""A state's metrics as Prometheus gauges."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from streamavg._errors import needs_extra, warn
from streamavg._families.scores.counts import ScoreCounts, with_threshold
from streamavg._inputs.labels import Label
from streamavg._state.grouped import Grouped
from streamavg._state.names import NamedMetrics, read_name, read_names
from streamavg._state.stream import LiveState, Stream

with needs_extra("prometheus"):
    from prometheus_client import registry
    from prometheus_client.core import GaugeMetricFamily

__all__ = ["Collector"]

_Rows = dict[Label, dict[str, float]]  # a state with no groups has the key None
_TAKEN = ("group", "source", "job", "instance")  # by us, by watch, and by Prometheus itself


class Collector(registry.Collector):
    """Gives `prometheus_client` a gauge for each metric, read from `state` at each scrape.

    The gauge of "f1_macro" is `streamavg_f1_macro`. A `Grouped` gives a series for each group, with
    its key as the label `group` and, if `by` names several parts, a label for each. The metrics of
    an empty state read NaN. So does one that the data cannot give at the moment, such as the log
    loss of logits, with a warning, so that the scrape succeeds.

    Args:
        state: An `Accumulator`, a `ScoreAccumulator`, or a `Grouped` of either. Other threads may
            go on counting in it.
        names: One name or several, as in `metrics`. By default, the common ones.
        namespace: The start of each gauge's name. Collectors in one registry each need their own.
        pos_label: The class of the names that end in "_binary".
        threshold: For scores, where the metrics of labels cut them. By default as in `metrics`.
        zero_division: The value of 0 / 0. By default it is NaN for a "_binary" name, and 0 inside
            an average.
        live: Read a time window as of the machine's clock, so that it empties when the stream
            stops. False reads it as of its newest sample, as for a replay.

    >>> from prometheus_client import CollectorRegistry
    >>> from streamavg import Accumulator
    >>> acc, gauges = Accumulator(), CollectorRegistry()
    >>> gauges.register(Collector(acc, ["accuracy", "n"]))
    >>> acc.update_many(["cat", "dog"], ["cat", "cat"])
    >>> gauges.get_sample_value("streamavg_accuracy")
    0.5
    """

    def __init__(
        self,
        state: LiveState,
        names: str | Iterable[str] | None = None,
        *,
        namespace: str = "streamavg",
        pos_label: Label = None,
        threshold: float | None = None,
        zero_division: float | None = None,
        live: bool = True,
    ) -> None:
        self._state, self._pos_label, self._zero_division = state, pos_label, zero_division
        if not (isinstance(state, LiveState) and isinstance(state, NamedMetrics | Grouped)):
            raise TypeError(
                "state must be an Accumulator, a ScoreAccumulator or a Grouped of either, not a "
                f"{type(state).__name__}"
            )
        if not re.fullmatch("([a-zA-Z_][a-zA-Z0-9_]*)?", namespace):
            raise ValueError(
                f"namespace is {namespace!r}, but Prometheus needs ASCII letters, digits and "
                "underscores, with no digit first"
            )
        self._prefix, self._live, self._threshold = namespace and f"{namespace}_", live, threshold
        self._names = None if names is None else [name.text for name in read_names(names)]
        self._labels = _label_names(state)
        # An empty state refuses only what no data could give, so such a mistake shows at once.
        self._possible, _ = self._read(type(state)(**state.settings), self._names)

    def describe(self) -> Iterator[GaugeMetricFamily]:
        """Yield the gauges without values. A registry uses this to refuse a name given twice."""
        return map(self._gauge, self._possible)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield the gauges with their values now, all of one moment. A registry calls this."""
        state = self._state
        if self._live and state.now is not None:
            state = state.copy()  # a scrape must not make the samples of a backlog late
            state.advance(time.time())
        try:
            names, rows = self._read(state, self._names)
        except ValueError:
            names, rows = self._possible, self._read_each(state.copy())
        labels = _label_values(list(rows), len(self._labels))
        for name in names:
            gauge = self._gauge(name)
            for label, row in zip(labels, rows.values(), strict=True):
                gauge.add_metric(label, row.get(name, math.nan))
            yield gauge

    def _gauge(self, name: str) -> GaugeMetricFamily:
        about = f"The classifier's {name}."
        return GaugeMetricFamily(self._prefix + name, about, labels=self._labels)

    def _read(self, state: LiveState, names: list[str] | None) -> tuple[list[str], _Rows]:
        """The names, and their values in each group."""
        if not isinstance(state, Grouped):
            values = self._values(cast(Stream, state).counts(), names)
            return list(values), {None: values}
        if self._threshold is None:
            listed = state.rows(names, pos_label=self._pos_label, zero_division=self._zero_division)
            rows = {row["group"]: row for row in listed}
        names = names or list(self._values(state.total(), None))
        if self._threshold is not None:
            rows = {key: self._values(counts, names) for key, counts in state.items()}
        return names, rows

    def _values(self, counts: Any, names: list[str] | None) -> dict[str, float]:
        label, fill = self._pos_label, self._zero_division
        if self._threshold is not None:
            if not isinstance(counts, ScoreCounts):
                raise TypeError("threshold needs scores: leave it out for a state of labels")
            counts = with_threshold(counts, self._threshold)
        values: dict[str, float] = counts.metrics(names, pos_label=label, zero_division=fill or 0.0)
        if not counts.total_weight:
            values |= {name: math.nan for name in values if not _is_count(name)}
        elif fill is None:
            binary = [name for name in values if name.endswith("_binary")]
            values |= counts.metrics(binary, pos_label=label, zero_division=math.nan)
        return values

    def _read_each(self, state: LiveState) -> _Rows:
        """The values of the names that are not refused."""
        _, rows = self._read(state, ["n"])
        for name in self._possible:
            try:
                for key, row in self._read(state, [name])[1].items():
                    rows[key] |= row
            except ValueError as error:
                warn(f"{self._prefix}{name} reads NaN: {error}", RuntimeWarning)
        return rows


def _is_count(name: str) -> bool:
    return name == "abstained" or read_name(name).metric.needs == "samples"


def _label_names(state: LiveState) -> list[str]:
    """Prometheus takes only ASCII letters, digits and underscores, and no name twice."""
    if not isinstance(state, Grouped):
        return []
    names, parts = ["group"], state.settings.get("by") or ()
    for part in parts if len(parts) > 1 else ():
        name = re.sub("[^a-zA-Z0-9_]", "_", part)
        while name in (*_TAKEN, *names) or not re.match("[a-zA-Z]", name):
            name = f"by_{name}"
        names.append(name)
    return names


def _label_values(keys: Sequence[Label], labels: int) -> list[list[str]]:
    """A series may not repeat, so keys such as 1 and "1" are told apart."""
    seen = Counter(map(str, keys))
    values = []
    for key in keys:
        texts = [str(key) if seen[str(key)] == 1 else repr(key), *(key if labels > 1 else ())]
        values.append([_as_text(text) for text in texts[:labels]])
    return values


def _as_text(value: object) -> str:
    return str(value).encode(errors="backslashreplace").decode()  # for lone surrogates
