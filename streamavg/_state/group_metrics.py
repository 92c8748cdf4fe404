"""Every group's metrics by name."""

import math
from collections.abc import Iterable

from streamavg._inputs.labels import Label
from streamavg._state.groups import Groups
from streamavg._state.names import NamedMetrics, named_value, positive_of, read_names
from streamavg._state.protocols import Read
from streamavg._state.separate_groups import SeparateGroups


def group_values(
    groups: Groups | SeparateGroups,
    columns: frozenset[Label],
    names: str | Iterable[str] | None,
    pos_label: Label,
    zero_division: float | None,
) -> tuple[list[Label], dict[str, list[float]]]:
    """The keys in order, and each metric's value for each of them."""
    reads = _reads(groups, columns, names, pos_label, zero_division)
    keys, found, snapshots = groups.values(reads, columns)
    values: dict[str, list[float]] = {
        read.name.text: [] if column is None else column.tolist()
        for read, column in zip(reads, found, strict=True)
    }
    slow = [read for read, column in zip(reads, found, strict=True) if column is None]
    for snapshot in snapshots if slow else ():
        assert isinstance(snapshot, NamedMetrics)
        for name, _, fill in slow:
            values[name.text].append(named_value(snapshot, name, pos_label, fill, True))
    return keys, values


def _reads(
    groups: Groups | SeparateGroups,
    columns: frozenset[Label],
    names: str | Iterable[str] | None,
    pos_label: Label,
    zero_division: float | None,
) -> list[Read]:
    """The groups' total decides the default names, and refuses a name or a `pos_label`.

    It is costly, so names that were asked for are tried on one group first.
    """
    sample = groups.any_snapshot(columns)
    if not isinstance(sample, NamedMetrics):
        raise TypeError("this template has no metrics by name: read each group's snapshot")
    fill = 0.0 if zero_division is None else zero_division
    wanted = None if names is None else list({n.text: n for n in read_names(names)}.values())
    texts = None if wanted is None else [name.text for name in wanted]
    positive = positive_of(sample, pos_label)
    try:
        is_clear = wanted is not None and (
            all(name.average != "binary" for name in wanted)
            or positive in getattr(sample, "classes", ())
        )
        if is_clear:
            sample.metrics(texts, pos_label=pos_label, zero_division=fill)
    except ValueError:
        is_clear = False
    if wanted is None or not is_clear:
        total = groups.total(columns)
        assert isinstance(total, NamedMetrics)
        wanted = read_names(total.metrics(texts, pos_label=pos_label, zero_division=fill))
    undefined = math.nan if zero_division is None else zero_division
    return [Read(n, positive, undefined if n.average == "binary" else fill) for n in wanted]
