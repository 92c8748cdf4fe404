"""A state's metrics as Prometheus gauges."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from streamavg._errors import needs_extra, warn
from streamavg._inputs.labels import Label
from streamavg._state.grouped import Grouped
from streamavg._state.names import NamedMetrics, read_names
from streamavg._state.stream import LiveState

with needs_extra("prometheus"):
    from prometheus_client import generate_latest, registry
    from prometheus_client.core import GaugeMetricFamily

__all__ = ["Collector"]


class Collector(registry.Collector):
    """Gives `prometheus_client` a gauge for each metric, read from `state` at each scrape.

    The gauge of "f1_macro" is `streamavg_f1_macro`. A `Grouped` gives a series for each group, with
    its key as the label `group`. A metric that the data cannot give at the moment, such as the
    log loss of logits, reads NaN and warns, so that the scrape succeeds.

    Args:
        state: An `Accumulator`, a `ScoreAccumulator`, or a `Grouped` of either. Other threads may
            go on counting in it.
        names: One name or several, as in `metrics`. By default, the common ones.
        namespace: The start of each gauge's name. Collectors in one registry each need their own.
        pos_label: The class of the names that end in "_binary".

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
        state: Any,
        names: str | Iterable[str] | None = None,
        *,
        namespace: str = "streamavg",
        pos_label: Label = None,
    ) -> None:
        self._state, self._pos_label = state, pos_label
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
        self._prefix = namespace and f"{namespace}_"
        self._names = None if names is None else [name.text for name in read_names(names)]
        # An empty state refuses only what no data could give, so such a mistake shows at once.
        self._possible, _ = self._read(self._state._twin(), self._names)

    def describe(self) -> Iterator[GaugeMetricFamily]:
        """Yield the gauges without values. A registry uses this to refuse a name given twice."""
        return map(self._gauge, self._possible)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield the gauges with their values now, all of one moment. A registry calls this."""
        try:
            names, rows = self._read(self._state, self._names)
        except ValueError:
            names, rows = self._possible, self._read_each(self._state.copy())
        grouped = isinstance(self._state, Grouped)
        labels = [[text] for text in _as_text(list(rows))] if grouped else [[]]
        for name in names:
            gauge = self._gauge(name)
            for label, row in zip(labels, rows.values(), strict=True):
                gauge.add_metric(label, row.get(name, math.nan))
            yield gauge

    def _gauge(self, name: str) -> GaugeMetricFamily:
        labels = ["group"] if isinstance(self._state, Grouped) else []
        return GaugeMetricFamily(self._prefix + name, f"The classifier's {name}.", labels=labels)

    def _read(
        self, state: Any, names: list[str] | None
    ) -> tuple[list[str], dict[Label, dict[str, float]]]:
        """The names, and their values in each group. A state with no groups has the key None."""
        if not isinstance(state, Grouped):
            values = state.metrics(names, pos_label=self._pos_label)
            return list(values), {None: values}
        rows = {row.pop("group"): row for row in state.rows(names, pos_label=self._pos_label)}
        first = next(iter(rows.values()), None)
        return list(first or state.total().metrics(names, pos_label=self._pos_label)), rows

    def _read_each(self, state: Any) -> dict[Label, dict[str, float]]:
        """The values of the names that are not refused."""
        _, rows = self._read(state, ["n"])
        for name in self._possible:
            try:
                for key, row in self._read(state, [name])[1].items():
                    rows[key] |= row
            except ValueError as error:
                warn(f"{self._prefix}{name} reads NaN: {error}", RuntimeWarning)
        return rows


def _as_text(keys: list[Label]) -> list[str]:
    """Keys as label values. A series may not repeat, so keys such as 1 and "1" are told apart."""
    seen = Counter(map(str, keys))
    texts = (str(key) if seen[str(key)] == 1 else repr(key) for key in keys)
    return [text.encode(errors="backslashreplace").decode() for text in texts]  # lone surrogates


def _exposition(
    state: Any, names: str | Iterable[str] | None = None, *, pos_label: Label = None
) -> str:
    """The gauges in Prometheus's text format, as a text-file collector reads them."""
    return generate_latest(Collector(state, names, pos_label=pos_label)).decode()
