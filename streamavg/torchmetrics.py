"""streamavg's metrics as a `torchmetrics.Metric`, for Lightning and `MetricCollection`.

`add_state` is never called. A collection joins metrics whose declared states look alike, and then
updates only one of them, so a placeholder state would lose samples. The methods that torchmetrics
derives from declared states are written out here instead.
"""

from collections.abc import Iterable
from typing import Any

from streamavg._errors import needs_extra
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.scores.accumulator import ScoreAccumulator
from streamavg._inputs.labels import Label
from streamavg._state.merge import merge
from streamavg._state.names import NAMES, read_names
from streamavg._storage.text import dumps, loads

with needs_extra("torchmetrics"):
    import torch
    import torchmetrics
    from torchmetrics.utilities.distributed import gather_all_tensors
    from torchmetrics.utilities.exceptions import TorchMetricsUserError

__all__ = ["Metric"]


class Metric(torchmetrics.Metric):  # type: ignore[misc]
    """A torchmetrics metric that counts in an `Accumulator` or a `ScoreAccumulator`.

    It logs, resets and syncs across ranks as torchmetrics' own do, and needs no `num_classes`.
    Its attribute `accumulator` holds this rank's counts, for a report or any other metric.

    Args:
        names: One name, such as "f1_macro", which computes a scalar tensor; or a list of names,
            which computes a dict of them.
        template: An accumulator that gives the settings, such as `ignore` and `multilabel`. Its
            counts are not used. By default a `ScoreAccumulator` if a name needs scores, else an
            `Accumulator`.
        axis: The axis of the classes in scores: 1 for (N, K, H, W), -1 for (B, T, K). With None,
            each element is the score of one binary sample.
        threshold: Where binary and multilabel scores are cut for metrics of labels: 0.5 for
            probabilities, for example, or 0 for logits.
        pos_label: The class of one column of scores, and of the names that end in "_binary".
        **kwargs: Those of `torchmetrics.Metric`, such as `sync_on_compute` and `process_group`.

    >>> metric = Metric(["accuracy", "roc_auc_macro"])
    >>> metric.update(torch.tensor([[0.9, 0.1], [0.6, 0.4]]), torch.tensor([0, 1]))
    >>> metric.compute()
    {'accuracy': tensor(0.5000), 'roc_auc_macro': tensor(1.)}
    """

    is_differentiable = False
    full_state_update = False

    def __init__(
        self,
        names: str | Iterable[str],
        template: Accumulator | ScoreAccumulator | None = None,
        *,
        axis: int | None = 1,
        threshold: Any = None,
        pos_label: Label = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._names, self._is_scalar = read_names(names), isinstance(names, str)
        self._axis, self._threshold, self._pos_label = axis, threshold, pos_label
        if template is None:
            needs_scores = any(name.metric.needs == "scores" for name in self._names)
            template = ScoreAccumulator() if needs_scores else Accumulator()
        if not isinstance(template, Accumulator | ScoreAccumulator):
            raise TypeError(
                f"template must be an Accumulator or a ScoreAccumulator, not {template!r}"
            )
        if template._settings.timed:
            raise ValueError(
                "a Metric gets no times: use Last, or Fading in samples, as the window"
            )
        if isinstance(template, ScoreAccumulator) and template._settings.pos_label is None:
            template = ScoreAccumulator(**template.settings | {"pos_label": pos_label})
        self.accumulator: Any = template._twin()
        self._values(self.accumulator)  # refuses a name that this kind of state cannot give
        self._updates = 0  # beside `_update_count`, which a collection overwrites
        self._is_persistent = False
        if self._is_scalar:  # torchmetrics forbids assigning to it
            self.__dict__["higher_is_better"] = self._names[0].metric.higher_is_better

    # Counting

    def update(self, preds: Any, target: Any) -> None:
        """Count a batch. As everywhere in torchmetrics, the predictions come first.

        Args:
            preds: Integer labels, shaped as `target` is; or float probabilities or logits, with
                the classes along `axis`, or of shape (N,) for two classes.
            target: The true labels. In multilabel, 0 or 1 for each class.
        """
        self._updates += 1
        self._count(self.accumulator, preds, target)

    def forward(self, preds: Any, target: Any) -> Any:
        """Count a batch as `update` does, and return the value of that batch alone."""
        if self._is_synced:
            raise TorchMetricsUserError("the metric is synced: call unsync() before counting more")
        batch = self.accumulator._twin()
        self._count(batch, preds, target)
        if self.dist_sync_on_step and self.distributed_available_fn():
            batch = self._of_all_ranks(batch, self.dist_sync_fn or gather_all_tensors, None)
        values = self._values(batch, may_be_absent=True)
        self.update(preds, target)
        self._forward_cache = values
        return values

    def _count(self, state: Any, preds: Any, target: Any) -> None:
        preds, target = torch.as_tensor(preds), torch.as_tensor(target)
        if preds.is_floating_point():
            self._count_scores(state, preds, target)
        elif isinstance(state, ScoreAccumulator):
            raise TypeError(
                f"preds has the dtype {preds.dtype}, so it holds labels, but this metric counts "
                "scores: give it the model's probabilities or logits, as floats"
            )
        elif state._settings.multilabel:
            if preds.ndim > 2 and preds.shape == target.shape:
                preds, target = (x.movedim(self._axis, -1).flatten(0, -2) for x in (preds, target))
            state.update_many(target, preds)
        else:
            state.update_many(target, preds, flatten=preds.shape[1:] not in ((), (1,)))

    def _count_scores(self, state: Any, scores: Any, target: Any) -> None:
        axis = self._axis
        if scores.ndim == 1:
            axis = None
        elif axis is None:
            scores, axis = scores[..., None], -1
        if isinstance(state, ScoreAccumulator):
            state.update_many(target, scores, axis=axis)
            return
        one_column = (axis is None or scores.size(axis) == 1) and not state._settings.multilabel
        classes = _negative_and_positive(state, self._pos_label) if one_column else None
        state.update_scores(target, scores, classes=classes, threshold=self._threshold, axis=axis)

    def reset(self) -> None:
        """Forget every sample. Lightning calls this after each epoch of a metric that it logs."""
        super().reset()
        self.accumulator, self._updates = self.accumulator._twin(), 0

    # Reading

    def compute(self) -> Any:
        """Return the value since the last reset, over all ranks: a scalar tensor, or a dict."""
        if self._updates != self._update_count:
            raise ValueError(
                "this metric missed updates, since a MetricCollection's compute_groups, or a "
                "wrapper such as Running, cannot share its counts. For several metrics from one "
                "count, give one Metric a list of names. For the recent samples, give it "
                "template=Accumulator(window=Last(n))"
            )
        return self._values(self.accumulator)

    def _values(self, state: Any, may_be_absent: bool = False) -> Any:
        """With `may_be_absent`, `pos_label` need not occur, as in one batch of many."""
        counts = decisions = state.counts()
        needs_labels = any(name.metric.needs == "labels" for name in self._names)
        if needs_labels and isinstance(state, ScoreAccumulator) and counts.n:
            decisions = _decisions(counts, self._threshold)
        positive = counts._positive() if self._pos_label is None else self._pos_label
        dtype, values = torch.promote_types(self.dtype, torch.float32), {}
        for name in self._names:
            if name.metric.needs == "labels":
                value = decisions._value(name, positive, 0.0, may_be_absent)
            else:
                value = counts._value(name, self._pos_label, 0.0, may_be_absent)
            values[name.text] = torch.tensor(value, dtype=dtype, device=self.device)
        return values[self._names[0].text] if self._is_scalar else values

    def extra_repr(self) -> str:
        """Return the names, which a printed model shows."""
        return ", ".join(name.text for name in self._names)

    # Merging

    @property
    def metric_state(self) -> dict[str, Any]:
        """The counts, in the form that `merge_state` takes."""
        return {"accumulator": self.accumulator}

    def merge_state(self, incoming_state: Any) -> None:
        """Add the samples of another `Metric`, or of its `metric_state`, which stays as it is."""
        incoming = getattr(incoming_state, "metric_state", incoming_state)
        if not (isinstance(incoming, dict) and "accumulator" in incoming):
            raise ValueError(
                f"merge_state takes a streamavg Metric or its metric_state, not {incoming_state!r}"
            )
        self._replace(self.accumulator + incoming["accumulator"])

    def _replace(self, state: Any) -> None:
        self.accumulator, self._computed = state, None
        self._updates += 1
        self._update_count += 1

    def _sync_dist(self, dist_sync_fn: Any = gather_all_tensors, process_group: Any = None) -> None:
        self._cache = self.metric_state  # which `unsync` puts back
        self.accumulator = self._of_all_ranks(self.accumulator, dist_sync_fn, process_group)

    def _of_all_ranks(self, state: Any, gather: Any, group: Any) -> Any:
        parts = gather(_as_tensor(state).to(self.device), group=group or self.process_group)
        return merge(map(_from_tensor, parts))

    # Checkpoints

    def persistent(self, mode: bool = False) -> None:
        """Choose whether `state_dict` holds the counts. By default it does not."""
        self._is_persistent = mode

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if self._is_persistent:
            destination[f"{prefix}accumulator"] = _as_tensor(self.accumulator)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        if (saved := state_dict.pop(f"{prefix}accumulator", None)) is not None:
            state = _from_tensor(saved)
            if state._twin() != self.accumulator._twin():
                raise ValueError(
                    f"the checkpoint has {state!r} for {prefix}accumulator, but this metric counts "
                    f"in {self.accumulator!r}: give it the same template"
                )
            self._replace(state)
        super()._load_from_state_dict(state_dict, prefix, *args)


def _decisions(counts: Any, threshold: Any) -> Any:
    """What gives the metrics of labels for a snapshot of scores."""
    view = counts._view()
    if not (view.one_column or view.settings.multilabel):
        if threshold is not None:
            raise ValueError(
                "preds has a score for each class, where the highest wins and threshold has no "
                "use: leave it out, or give template=ScoreAccumulator(multilabel=True)"
            )
        return counts
    if threshold is None:
        if not counts._has_meaning(NAMES["log_loss"]):
            raise ValueError(
                "preds has scores outside [0, 1], so 0.5 may be the wrong place to cut them: "
                "give a threshold, such as 0 for logits"
            )
        return counts
    if isinstance(threshold, list | tuple):
        if len(threshold) != len(view.columns):
            raise ValueError(
                f"threshold has {len(threshold)} values for {len(view.columns)} classes: "
                "give one for each class, or one number for all"
            )
        threshold = dict(zip(view.columns, threshold, strict=True))
    return counts.at(threshold)


def _negative_and_positive(state: Accumulator, pos_label: Label) -> list[Label] | None:
    """The classes of one column of scores. None stands for (0, 1), and refuses other truths."""
    positive = 1 if pos_label is None else pos_label
    if positive == 1 and state._settings.classes is None:
        return None
    both = state._settings.classes or (positive, int(positive == 0))
    others = [label for label in both if label != positive]
    return [*others, positive] if len(both) == 2 and len(others) == 1 else None


def _as_tensor(state: Any) -> Any:
    """The stored document as bytes, which ranks can gather and `torch.load` accepts."""
    return torch.frombuffer(bytearray(dumps(state), "utf-8"), dtype=torch.uint8)


def _from_tensor(data: Any) -> Any:
    return loads(data.cpu().numpy().tobytes().decode())
