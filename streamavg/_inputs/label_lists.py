"""Multilabel samples that came as lists, and may be something other than lists of labels."""

from collections.abc import Iterable
from numbers import Real
from typing import NoReturn

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._inputs.labels import plain
from streamavg._inputs.settings import Settings
from streamavg._inputs.twins import meaning

_GAPS = (None, -1, -100)  # what commonly marks an unknown cell, or pads a list


def refuse_indicator_lists(sign: str) -> NoReturn:
    raise RefusedValueError(
        f"{sign}, so these could be 0/1 indicators or lists of labels.",
        "Give indicators as a 2-D array or as {label: bool} dicts, and labels as sets",
        about="indicator_lists",
    )


def check_indicator_rows(
    samples: Iterable[object], name: str, settings: Settings, width: int | None = None
) -> None:
    """Refuse samples that are all of one length above 1, and hold only 0, 1 and gaps.

    They are lists of labels after all if a matrix would have another `width`, which is by default
    the number of declared classes. Lists of bools never are.
    """
    sign = f"the lists in {name} are of one length and hold only 0 and 1"
    length, has_bits = 0, False
    for sample in samples:
        if sample is None or isinstance(sample, float):  # missing
            continue
        if not isinstance(sample, Iterable) or not (
            isinstance(sample, list | tuple) or getattr(sample, "ndim", None) == 1
        ):
            return
        cells = [meaning(plain(cell)) for cell in sample]  # a CSV file gives text
        bits = [cell for cell in cells if cell in (0, 1)]
        if any(cell not in (0, 1, *_GAPS) and cell not in settings.ignore for cell in cells):
            return
        if bits and all(type(plain(cell)) is bool or plain(cell) is None for cell in sample):
            refuse_indicator_lists(f"the lists in {name} hold only bools")
        if len(cells) < 2 or len(cells) != (length := length or len(cells)):
            return
        if any(bits.count(bit) > 1 for bit in (0, 1) if bit not in settings.ignore):
            refuse_indicator_lists(sign)
        has_bits |= bool(bits)
    if has_bits and length == (width or len(settings.declared) or length):
        refuse_indicator_lists(sign)


def pair_values(samples: Iterable[object]) -> set[type]:
    """If all samples are lists of (key, value from 0 to 1), as maps become: the values' types."""
    types: set[type] = set()
    for sample in samples:
        if not isinstance(sample, list | tuple):
            if sample is None or isinstance(sample, float):
                continue
            return set()
        for pair in sample:
            if type(pair) is not tuple or len(pair) != 2:
                return set()
            if pair[1] is not None:
                if not (isinstance(pair[1], Real | np.bool_) and 0 <= float(pair[1]) <= 1):
                    return set()
                types.add(type(pair[1]))
    return types


def refuse_pairs(name: str) -> NoReturn:
    raise ValueError(
        f"the lists in {name} hold (label, value) pairs, as a Parquet map does, which could also "
        "be labels: give dict(pairs) for a map, or a set for labels that are pairs"
    )


def check_sample(y_true: object, y_pred: object, settings: Settings) -> None:
    """The checks of a batch, for the two sides of one sample."""
    for sides in ((y_true, y_pred), (y_pred, y_true)):  # bools show in either side alone
        check_indicator_rows(sides, "this sample", settings)
    if pair_values((y_true,)) or pair_values((y_pred,)):
        refuse_pairs("this sample")
