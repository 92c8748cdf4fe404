"""Sentences, from any container, as the entities that the stores of labels count.

A sentence becomes two lists of one length: each entity's true type and its predicted type. A side
that lacks the entity has no label there.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamavg._errors import RefusedValueError, in_row, restated
from streamavg._families.entities.finding import (
    IGNORED_CODE,
    NO_CODE,
    TYPE_STEP,
    find_entities,
    listed_codes,
    tag_codes,
)
from streamavg._families.entities.spans import is_span, pair_spans
from streamavg._families.entities.tags import Scheme, needs_tags, read_tag, unreadable
from streamavg._inputs.arrays import (
    Ints,
    as_array,
    as_sequence,
    check_length,
    contiguous,
    field_names,
    is_array,
    list_column,
    sole_column,
)
from streamavg._inputs.columns import Column, Vocabulary, read_column
from streamavg._inputs.labels import Label, plain
from streamavg._inputs.layout import flattened, naming_rows


class _Tokens(NamedTuple):
    """One side's tokens, end to end."""

    codes: NDArray[np.int32]
    lengths: Ints  # of the sentences
    label: Callable[[int], Label]  # gives a token's tag or id


@dataclass(frozen=True)
class SentenceReader:
    scheme: Scheme | None
    tag_of: Mapping[int, str]
    padding: Set[Label]  # the truths of the tokens to drop

    def read_one(self, y_true: object, y_pred: object) -> tuple[list[Label], list[Label]]:
        try:
            true, pred = self.read([y_true], [y_pred])
        except (TypeError, ValueError) as error:
            raise restated(error) from None
        types = [*(true.labels or ()), None]
        return [types[i] for i in true.values.tolist()], [types[i] for i in pred.values.tolist()]

    def read(self, y_true: object, y_pred: object) -> tuple[Column, Column]:
        y_true, y_pred = _rows(y_true, "y_true"), _rows(y_pred, "y_pred")
        if _holds_spans(y_true) or _holds_spans(y_pred):
            true, pred = listed(y_true), listed(y_pred)
            check_length("y_pred", len(pred), len(true))
            return pair_spans(true, pred)
        places: dict[str, int] = {}  # of the types
        true_tokens = _read_tokens(y_true, "y_true", partial(self._code, places, self.padding))
        pred_tokens = _read_tokens(y_pred, "y_pred", partial(self._code, places, frozenset()))
        _check_lengths(true_tokens.lengths, pred_tokens.lengths)
        found = find_entities(true_tokens.codes, pred_tokens.codes, true_tokens.lengths)
        if found is None:
            raise self._first_refusal(true_tokens, pred_tokens)
        (true_types, pred_types, starts), types = found, list(places)
        return Column(true_types, types, starts), Column(pred_types, types, starts)

    def _code(self, places: dict[str, int], padding: Set[Label], token: object) -> int:
        label = plain(token)
        tag = self.tag_of.get(label, label)
        if label in padding or tag in padding:
            return IGNORED_CODE
        if tag == "O":
            return 0
        if not isinstance(tag, str) or (found := read_tag(tag, self.scheme)) is None:
            return NO_CODE
        return places.setdefault(found[0], len(places)) * TYPE_STEP + found[1]

    def _first_refusal(self, true: _Tokens, pred: _Tokens) -> ValueError:
        is_bad = (true.codes != IGNORED_CODE) & ((true.codes == NO_CODE) | (pred.codes == NO_CODE))
        at = int(is_bad.argmax())
        side, name = (true, "true") if true.codes[at] == NO_CODE else (pred, "predicted")
        row = int(true.lengths.cumsum().searchsorted(at, "right"))
        error = self._refusal(plain(side.label(at)), name)
        return in_row(row, error, f"token {at - true.lengths[:row].sum()}: ")

    def _refusal(self, label: Label, side: str) -> ValueError:
        tag = self.tag_of.get(label, label)
        if tag is None:
            return ValueError(
                f"the {side} tag is missing (None, NaN or null): give O to a token that is in no "
                "entity, and give padding a truth that is ignored"
            )
        if not isinstance(tag, int):
            return unreadable(tag, self.scheme, side)
        if not self.tag_of:
            return needs_tags(f"the {side} tag is the number {tag}, and no number has a tag.")
        return RefusedValueError(
            f"the {side} id {tag} is none of the {len(self.tag_of)} that have a tag.",
            f"If it marks padding, set ignore={tag}; else add it to tags"
            if side == "true"
            else "Add it to tags or, if this token is padding, give it the ignored truth",
            about="entity_id",
        )


def _rows(values: object, name: str) -> object:
    """An array of ids or a typed column of lists as it is, and anything else as a list."""
    if type(values) is list:
        return values
    values = sole_column(values)
    if not is_array(values):
        return as_sequence(values, name)
    is_untyped = str(getattr(values, "dtype", "")) == "object" and len(np.shape(values)) == 1
    return as_array(values).tolist() if is_untyped else values


def listed(rows: object) -> Sequence[object]:
    """Each sentence as a Python object."""
    for method in ("to_pylist", "to_list"):
        if hasattr(rows, method):
            return list(getattr(rows, method)())
    return as_sequence(rows, "a batch")


def _holds_spans(rows: object) -> bool:
    """Whether the first sentence that is not an empty list holds entities, and not tags."""
    if not isinstance(rows, list | tuple):
        lists = list_column(rows)
        return lists is not None and field_names(lists[0]) is not None
    for row in rows:
        if isinstance(row, Set):
            return True
        if not isinstance(row, list | tuple | np.ndarray) or getattr(row, "ndim", 1) != 1:
            return False
        if len(row):
            return is_span(row[0])
    return False


def _read_tokens(rows: object, name: str, code_of: Callable[[object], int]) -> _Tokens:
    if isinstance(rows, list | tuple) and set(map(type, rows)) <= {list, tuple}:
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        codes = listed_codes(rows, lengths, code_of)
        return _Tokens(codes, lengths, lambda at: next(islice(chain.from_iterable(rows), at, None)))
    tokens, layout = flattened(rows, name, tuples=True)
    if len(layout.levels) != 2 and layout.rows:
        found = "a single value" if len(layout.levels) < 2 else "lists of lists"
        raise ValueError(
            f"{name} has {found} where a sentence's list of tags belongs: give one sentence to "
            "update, a list of sentences to update_many, and logits to update_scores"
        )
    column = naming_rows(layout, read_column, tokens, name, Vocabulary())
    values, labels = contiguous(column.values, np.int64), column.labels
    codes = tag_codes(
        values, code_of if labels is None else lambda i: code_of(None if i < 0 else labels[i])
    )
    lengths = np.full(layout.rows, layout.levels[1] if layout.rows else 0, np.int64)
    return _Tokens(codes, lengths, column.label)


def _check_lengths(true: Ints, pred: Ints) -> None:
    check_length("y_pred", len(pred), len(true))
    if true.tobytes() != pred.tobytes():
        row = int((true != pred).argmax())
        reason = (
            f"the truth has {true[row]} tags but the prediction has {pred[row]}: "
            "give one of each for every token"
        )
        raise in_row(row, ValueError(reason))
