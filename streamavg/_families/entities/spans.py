"""Entities that are given as they are, each as (type, start, end). They may overlap."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.columns import Column, starts_of
from streamavg._inputs.labels import Label, plain, quoted


class _Span(NamedTuple):
    end: int
    start: int
    type: Label


def is_span(item: object) -> bool:
    """Whether an item of a sentence is meant as an entity, and not as a token's tag."""
    return isinstance(item, tuple | list | Mapping)


def _read_span(item: object) -> _Span:
    parts = item
    if isinstance(item, Mapping):
        parts = item.get("type", item.get("label")), item.get("start"), item.get("end")
    if isinstance(parts, tuple | list) and len(parts) == 3:
        kind, start, end = map(plain, parts)
        if kind is not None and type(start) is int and type(end) is int and start <= end:
            return _Span(end, start, kind)
    raise ValueError(
        f"{quoted(item)} is not an entity: give (type, start, end), with whole numbers for its two "
        "ends, and give entities on both sides or tags on both. Several sentences go to "
        "update_many, and logits to update_scores"
    )


def _read_spans(sentence: object) -> set[_Span]:
    if not isinstance(sentence, Iterable) or isinstance(sentence, str | bytes | Mapping):
        raise TypeError(
            f"a sentence is a set of (type, start, end), not {quoted(sentence)}: "
            "give an empty set where there is no entity"
        )
    return set(map(_read_span, sentence))


def _in_order(true: Collection[_Span], pred: Collection[_Span]) -> list[_Span]:
    """As `find_entities` lists them, so that a stored window does not depend on a set's order."""
    spans = {*true, *pred}
    return sorted(spans, key=lambda x: (x.end, x not in true, x.start, repr(x.type)))


def pair_spans(y_true: Sequence[object], y_pred: Sequence[object]) -> tuple[Column, Column]:
    """Each entity's true type and its predicted type, sentence by sentence."""
    places: dict[Label, int] = {}
    pairs, sizes = [], []
    for row, sentences in enumerate(zip(y_true, y_pred, strict=True)):
        try:
            true, pred = map(_read_spans, sentences)
        except (TypeError, ValueError) as error:
            raise in_row(row, error) from None
        spans = _in_order(true, pred)
        sizes.append(len(spans))
        for span in spans:
            place = places.setdefault(span.type, len(places))
            pairs.append((place if span in true else -1, place if span in pred else -1))
    sides, types = np.array(pairs, np.int64).reshape(-1, 2).T, list(places)
    return Column(sides[0], types, starts_of(sizes)), Column(sides[1], types, starts_of(sizes))
