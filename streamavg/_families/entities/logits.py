"""A token classifier's scores as the ids that it predicts."""

from collections.abc import Mapping, Sequence

import numpy as np

from streamavg._errors import in_row
from streamavg._families.entities.sentences import listed
from streamavg._families.entities.tags import needs_tags
from streamavg._inputs.arrays import Ints, as_array, library
from streamavg._inputs.decisions import first_maxima_along


def best_ids(scores: object, tag_of: Mapping[int, str]) -> Ints | list[Ints]:
    """The id with each token's highest score: of a (B, T, K) array, or of a list of (T, K)."""
    if not tag_of:
        raise needs_tags("scores give each tag as the number of a column.")
    if len(getattr(scores, "shape", ())) > 1:
        return _best(scores, 3, tag_of)
    ids = []
    for row, sentence in enumerate(listed(scores)):
        try:
            if getattr(sentence, "dtype", None) == np.dtype(object):  # as pandas reads Parquet
                sentence = as_array(sentence).tolist()
            is_empty = isinstance(sentence, Sequence) and not sentence
            ids.append(np.empty(0, np.int64) if is_empty else _best(sentence, 2, tag_of))
        except (TypeError, ValueError) as error:
            raise in_row(row, error) from None
    return ids


def _best(scores: object, axes: int, tag_of: Mapping[int, str]) -> Ints:
    if library(scores) != "torch":  # a tensor stays on its device
        scores = as_array(scores)
        if scores.dtype.kind not in "fiu":
            raise TypeError("scores must hold numbers: predicted tags go to update_many")
    shape, width = tuple(getattr(scores, "shape", ())), max(tag_of) + 1
    if shape[axes - 1 :] != (width,):
        raise ValueError(
            f"scores has shape {shape}, but needs (sentences, tokens, {width}), with a score for "
            "each of the tags on the last axis. Predicted ids go to update_many"
        )
    if 0 in shape:
        return np.empty(shape[:-1], np.int64)
    best, has_nan = first_maxima_along(scores, axes - 1)
    if has_nan:
        raise ValueError("a score is NaN, so its token has no highest: drop that sentence")
    return best.reshape(shape[:-1])
