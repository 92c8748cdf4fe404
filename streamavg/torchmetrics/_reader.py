"""How a batch in torchmetrics' form becomes a call of an accumulator."""

from collections.abc import Mapping

import numpy as np
import torch

from streamavg._families.entities.accumulator import EntityAccumulator
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.scores.accumulator import ScoreAccumulator
from streamavg._families.scores.terms import truth_ranks
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import Label
from streamavg._state.names import MetricName
from streamavg.torchmetrics._tally import State, Threshold, each_threshold

_PADDING = -100  # the target that PyTorch's losses ignore
_VOID = 255  # the same in the masks of segmentation data sets
_OF_ORDER = ("roc_auc", "average_precision")  # which a sigmoid does not change, and a softmax does


class Reader:
    """A `Metric`'s arguments, and what follows from them for every batch.

    Args:
        settings: Those of the metric's state.
        is_told: Whether the user gave a template, and so has said what the input is.
    """

    def __init__(
        self,
        names: list[MetricName],
        settings: Mapping[str, object],
        is_told: bool,
        axis: int | None,
        threshold: Threshold,
        pos_label: Label,
        logits: bool | None,
    ) -> None:
        self._is_told, self._axis, self._logits = is_told, axis, logits
        self._threshold, self._cut = threshold, 0.5 if threshold is None else threshold
        self._multilabel = bool(settings.get("multilabel"))
        self._ignored, declared = (_listed(settings.get(key)) for key in ("ignore", "classes"))
        self._named = [*self._ignored, *declared]
        self._two_classes = _negative_and_positive(declared, pos_label)
        self._most_k = max((name.k or 0 for name in names), default=0)
        self._has_labels = any(name.metric.needs == "labels" for name in names)
        self._is_binary = all(x.average == "binary" or x.metric.needs == "samples" for x in names)

        # The names whose value depends on whether scores outside [0, 1] are taken as they are
        of_scores = [x for x in names if x.metric.needs == "scores" and x.k is None]
        of_probabilities = [x for x in of_scores if x.metric.method not in _OF_ORDER]
        cuts = each_threshold(self._cut)
        if logits and (max(cuts) <= 0 or min(cuts) < 0 or max(cuts) > 1):
            raise ValueError(
                f"logits=True applies a sigmoid first, so threshold={threshold!r} would cut "
                "probabilities: give one such as 0.5, or logits=False to cut the logits"
            )
        is_unclear = threshold is None or (logits is None and any(0 < cut < 1 for cut in cuts))
        of_cuts = [x for x in names if x.metric.needs == "labels" and is_unclear]
        self._doubtful_rows = of_scores if logits is None else of_probabilities
        self._doubtful_columns = of_probabilities + of_cuts

    def count(
        self,
        state: State,
        ranks: Accumulator | None,
        preds: torch.Tensor,
        target: torch.Tensor,
        unit: object,
        earlier: State | None = None,
    ) -> None:
        """Count a batch in a tally, whole or not at all. `earlier` holds the batches before it."""
        truths = _as_array(target)
        if type(preds) is not torch.Tensor:
            preds = torch.as_tensor(preds)
        if isinstance(state, EntityAccumulator):
            update = state.update_scores if preds.is_floating_point() else state.update_many
            return update(truths, _as_array(preds), unit=unit)
        if not preds.is_floating_point():
            if isinstance(state, ScoreAccumulator) or ranks is not None:
                raise TypeError(
                    f"preds has the dtype {preds.dtype}, so it holds labels, but this metric "
                    "counts scores: give it the model's probabilities or logits, as floats"
                )
            return self._count_labels(state, _as_array(preds), truths, unit, earlier or state)

        axis, shape = self._axis, preds.shape
        if len(shape) == 1 or (len(shape) == 2 and axis in (1, -1)):
            axis, width = None, shape[1] if len(shape) == 2 else 1
        elif axis is None:
            preds, axis, width = preds[..., None], -1, 1
        else:
            width = shape[axis] if -len(shape) <= axis < len(shape) else 0  # which is refused
        by_column = width == 1 or self._multilabel  # whether each column is a task of its own
        takes_scores = isinstance(state, ScoreAccumulator)
        if self._logits and width and (by_column or takes_scores):
            preds = preds.detach().cpu().double()  # in float32, a logit over 17 would give 1
            preds = preds.sigmoid() if by_column else preds.softmax(-1 if axis is None else axis)
        doubtful = self._doubtful_columns if by_column else self._doubtful_rows
        is_argmax = not (by_column or takes_scores or doubtful or ranks is not None)
        needs_no_copy = is_argmax and (preds.itemsize < 4 or not preds.is_cpu)
        scores = preds if needs_no_copy else _as_array(preds)
        if doubtful and not self._logits and not _are_probabilities(scores):
            self._refuse_logits(doubtful[0], scores, truths, axis, by_column)

        if isinstance(state, ScoreAccumulator):
            if self._threshold is not None:
                self._check_threshold(width, by_column)
            state.update_many(truths, scores, axis=axis, unit=unit)
        elif ranks is not None:
            self._count_ranks(state, ranks, scores, truths, axis, unit)
        else:
            classes = self._two_classes if by_column and not self._multilabel else None
            cut = self._cut if by_column else self._threshold
            state.update_scores(
                truths, scores, classes=classes, threshold=cut, axis=axis, unit=unit
            )

    def _count_labels(
        self, state: Accumulator, preds: Array, truths: Array, unit: object, earlier: State
    ) -> None:
        if self._multilabel:
            if preds.ndim > 2 and preds.shape == truths.shape:
                return state.update_scores(truths, preds, threshold=1, axis=self._axis, unit=unit)
            return state.update_many(truths, preds, unit=unit)
        is_nested = preds.shape[1:] not in ((), (1,))
        if truths.size and truths.item(truths.argmin()) < 0:
            self._refuse_padding(truths)
        if is_nested and truths.size and preds.shape == truths.shape and not self._is_told:
            self._check_masks(preds, truths, earlier)
        state.update_many(truths, preds, flatten=is_nested, unit=unit)

    def _check_masks(self, preds: Array, truths: Array, earlier: State) -> None:
        """Refuse what may not be masks of plain classes, where no template has said so."""
        highest = truths.max()
        if highest == _VOID and preds.max() < _VOID and _VOID not in earlier.classes:
            raise _no_class(_VOID)
        may_have_channels = truths.ndim != 3 and truths.shape[1] > 1 and not self._is_binary
        if (
            may_have_channels
            and highest <= 1
            and preds.max() <= 1
            and set(earlier.classes) <= {0, 1}
        ):
            raise ValueError(
                f"preds and target hold only 0 and 1, in the shape {truths.shape}: give template="
                "Accumulator(multilabel=True) if each column is a label, or template=Accumulator() "
                "if each element is a sample"
            )

    def _check_threshold(self, width: int, by_column: bool) -> None:
        """A state of scores would meet a wrong threshold only when it is read."""
        if self._has_labels and not by_column:
            raise ValueError(
                "preds has a score for each class, where the highest wins and threshold has no "
                "use: leave it out, or give template=ScoreAccumulator(multilabel=True)"
            )
        if isinstance(self._threshold, list | tuple) and len(self._threshold) != width:
            raise ValueError(
                f"threshold has {len(self._threshold)} values for {width} columns of scores: "
                "give one for each column, or one number for all"
            )

    def _refuse_padding(self, truths: Array) -> None:
        found = np.unique(truths).tolist()
        may_be_negative = self._is_told or set(found) <= {-1, 1}
        for label in found:
            is_padding = label == _PADDING or (label < 0 and not may_be_negative)
            if is_padding and label not in self._named:
                raise _no_class(label)

    def _refuse_logits(
        self, name: MetricName, scores: Array, truths: Array, axis: int | None, by_column: bool
    ) -> None:
        """Scores outside [0, 1] do no harm where the target is ignored."""
        ignored = np.isin(truths, self._ignored)
        if not by_column:
            scores = np.moveaxis(scores, -1 if axis is None else axis, -1)
        fits = scores.size == ignored.size * (1 if by_column else scores.shape[-1])
        if fits and _are_probabilities(scores.reshape(ignored.size, -1)[~ignored.ravel()]):
            return
        advice = f"give logits=True to apply {'sigmoid' if by_column else 'softmax'} first"
        if name.metric.needs == "labels":
            advice += ", or logits=False and the threshold at which to cut them as they are"
        elif name.metric.method in _OF_ORDER:
            advice += ", or logits=False to rank them as they are"
        raise ValueError(f"preds has scores outside [0, 1], which matters to {name.text}: {advice}")

    def _count_ranks(
        self,
        state: Accumulator,
        counted_ranks: Accumulator,
        scores: Array,
        truths: Array,
        axis: int | None,
        unit: object,
    ) -> None:
        """Count each row's best class, and the rank of its truth."""
        rows = scores if axis is None else np.moveaxis(scores, axis, -1)
        if rows.ndim < 2 or rows.shape[-1] < 2 or self._threshold is not None:
            raise ValueError("top-k accuracy needs a score for each class, and no threshold")
        shape = rows.shape[:-1]
        if truths.shape not in (shape, (*shape, 1)):
            raise ValueError(
                f"target has shape {truths.shape}, but scores of shape {scores.shape} with "
                f"axis={self._axis} need {shape}"
            )
        flat = np.ascontiguousarray(truths.reshape(-1), np.int64)
        ranks, best = truth_ranks(flat, np.ascontiguousarray(rows).reshape(-1, rows.shape[-1]))
        if self._ignored:
            counted = ~np.isin(flat, self._ignored)
            flat, ranks = flat[counted], ranks[counted]
        if ranks.size and ranks[at := ranks.argmin()] < 0:
            raise _no_class(flat.item(at))
        is_nested = len(shape) > 1
        state.update_many(truths.reshape(shape), best.reshape(shape), flatten=is_nested, unit=unit)
        ranks = np.minimum(ranks, self._most_k)
        counted_ranks.update_many(ranks, ranks)


def _as_array(values: torch.Tensor) -> Array:
    if type(values) is not torch.Tensor or values.requires_grad or not values.is_cpu:
        values = torch.as_tensor(values).detach().cpu()
    if values.itemsize < 4 and values.is_floating_point():
        values = values.float()
    array: Array = values.numpy()
    return array


def _are_probabilities(scores: Array) -> bool:
    """NaN passes, and is refused when it is counted. On few scores `min` and `max` are slower."""
    if not scores.size:
        return True
    return not (scores.item(scores.argmin()) < 0 or scores.item(scores.argmax()) > 1)


def _no_class(label: Label) -> ValueError:
    return ValueError(
        f"target holds {label}, which looks like padding: give template=Accumulator(ignore="
        f"{label}) to leave it out or, if it is a class, a template that declares the classes"
    )


def _listed(labels: object) -> list[Label]:
    return labels if isinstance(labels, list) else []


def _negative_and_positive(declared: list[Label], pos_label: Label) -> list[Label] | None:
    """The classes of one column of scores. None stands for (0, 1), and refuses other truths."""
    positive = 1 if pos_label is None else pos_label
    if positive == 1 and not declared:
        return None
    both = declared or [positive, int(positive == 0)]
    others = [label for label in both if label != positive]
    return [*others, positive] if len(both) == 2 and len(others) == 1 else None
