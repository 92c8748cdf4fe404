"""`--prometheus`: the file that a text-file collector reads."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from streamavg._inputs.labels import Label
from streamavg._state.stream import LiveState
from streamavg._storage.files import write_atomically
from streamavg.cli._messages import InputError, file_errors
from streamavg.cli._paths import check_target, is_same_file, start_of
from streamavg.prometheus import Collector

_ABOUT = {
    "bad": "Lines that were passed over.",
    "late": "Samples and halves that came too late to count.",
    "waiting": "Halves that wait for their other half.",
    "expired": "Halves whose wait ended alone.",
    "repeated": "Halves that were given again.",
    "alarms": "Alarms that were raised.",
}


def check_gauges(path: str, save: str | None, inputs: Sequence[str]) -> None:
    """Refuse to replace anything but our own gauges: the name may be that of the log."""
    check_target("--prometheus", path, inputs)
    if save is not None and is_same_file(save, path):
        raise InputError(f"--save and --prometheus both name {path}")
    if (start := start_of(path)) and not start.startswith(b"# HELP streamavg_"):
        raise InputError(
            f"--prometheus {path} would overwrite a file that does not hold streamavg's gauges: "
            "choose another name"
        )


def write_gauges(
    path: str,
    state: LiveState,
    counts: Mapping[str, int],
    positive: Label,
    threshold: float | None,
    live: bool,
) -> None:
    """Each series has the file's name as `source`, as a collector reads all of a folder as one."""
    metrics = Collector(state, pos_label=positive, threshold=threshold, live=live)
    gauges = _Gauges(metrics, counts, Path(path).stem)
    with file_errors(path):
        write_atomically(path, generate_latest(gauges))


class _Gauges:
    def __init__(self, metrics: Collector, counts: Mapping[str, int], source: str) -> None:
        self._metrics, self._counts = metrics, counts
        self._source = source.encode(errors="backslashreplace").decode()

    def collect(self) -> Iterator[Metric]:
        counts = (
            GaugeMetricFamily(f"streamavg_{name}", about, self._counts.get(name, 0))
            for name, about in _ABOUT.items()
        )
        for gauge in (*self._metrics.collect(), *counts):
            for sample in gauge.samples:
                sample.labels["source"] = self._source
            yield gauge
