"""Multilabel samples that came as lists, and may be something other than lists of labels."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, Literal, NoReturn

import numpy as np

from streamavg._errors import warn
from streamavg._inputs.labels import plain
from streamavg._inputs.settings import Settings

_WAY_OUT = "Give update_many a 2-D array for indicators, or give sets for labels"


def refuse_indicator_lists(sign: str) -> NoReturn:
    raise ValueError(f"{sign}, so these could be 0/1 indicators or lists of labels. {_WAY_OUT}")


def check_indicator_rows(
    samples: Iterable[Any], name: str, settings: Settings, refused: Literal["all", "lists", "none"]
) -> None:
    """Object to samples that are all of one length above 1, and hold only 0, 1 and ignored labels.

    Python lists of 0 and 1, or `all` such lists and arrays, are `refused`. Tuples, and a file's
    column of lists, get a warning: a few of their rows may really have just these labels.
    """
    width, is_plain, has_repeats, has_gaps, has_bits = 0, refused != "none", False, False, False
    for sample in samples:
        is_array = getattr(sample, "ndim", None) == 1
        if not (is_array or isinstance(sample, list | tuple)):
            if sample is not None and not isinstance(sample, float):  # not missing: a set or a dict
                return
            is_plain = False
            continue
        if len(sample) < 2 or len(sample) != (width := width or len(sample)):
            return
        bits: list[int] = []
        for position, label in enumerate(map(plain, sample)):
            if label in ("0", "1"):  # as from a CSV file
                label, is_plain = int(label), False
            if label in (0, 1):
                has_gaps |= len(bits) < position  # so what was ignored is no padding
                bits.append(label)
            elif label not in settings.ignore:
                return
        has_bits |= bool(bits)
        has_repeats |= any(bits.count(bit) > 1 for bit in (0, 1) if bit not in settings.ignore)
        is_plain &= len(bits) == width and (
            refused == "all" if is_array else type(sample) is not tuple
        )
    sign = f"the lists in {name} are of one length and hold only 0 and 1"
    if has_repeats or (has_bits and is_plain):
        refuse_indicator_lists(sign)
    if not has_bits or len(settings.classes or range(width)) != width:
        return
    if has_gaps:
        raise ValueError(
            f"{sign} besides an ignored value, so they look like indicators with cells to leave "
            "out. In multilabel, ignore names labels, not cells: set those cells to 0 on both "
            f"sides. {_WAY_OUT}"
        )
    warn(f"{sign}. They are read as lists of the labels 0 and 1, not as indicators. {_WAY_OUT}")


def pair_values(samples: Iterable[Any]) -> set[type]:
    """If all samples are lists of (key, value from 0 to 1), as maps become: the values' types."""
    types: set[type] = set()
    for sample in samples:
        if type(sample) is not list:
            if sample is None or isinstance(sample, float):
                continue
            return set()
        for pair in sample:
            if type(pair) is not tuple or len(pair) != 2:
                return set()
            if not (isinstance(pair[1], Real | np.bool_) and 0 <= float(pair[1]) <= 1):
                return set()
            types.add(type(pair[1]))
    return types


def warn_of_pairs(name: str) -> None:
    warn(
        f"the lists in {name} hold (label, value) pairs, as a Parquet map does, and each pair is "
        "read as one label. Give dict(pairs) for a map, or a set for labels that are pairs"
    )


def check_sample(y_true: Any, y_pred: Any, settings: Settings) -> None:
    """The checks of a batch, for the two sides of one sample."""
    check_indicator_rows((y_true, y_pred), "this sample", settings, "all")
    if pair_values((y_true, y_pred)):
        warn_of_pairs("this sample")
