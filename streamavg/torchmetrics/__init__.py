"""streamavg's metrics as a `torchmetrics.Metric`, for Lightning and `MetricCollection`.

`add_state` is never called. A collection joins metrics whose declared states look alike, and then
updates only one of them, so a placeholder state would lose samples. The methods that torchmetrics
derives from declared states are written out here instead.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from streamavg._errors import needs_extra
from streamavg._inputs.labels import Label, quoted
from streamavg._state.names import read_names
from streamavg._storage.migrations import migrated_metric

with needs_extra("torchmetrics"):
    import torch
    import torchmetrics
    from torchmetrics.utilities.distributed import gather_all_tensors
    from torchmetrics.utilities.exceptions import TorchMetricsUserError

from streamavg.torchmetrics._distributed import Restored, of_all_ranks, wait_until_all_save
from streamavg.torchmetrics._reader import Reader
from streamavg.torchmetrics._tally import (
    State,
    Tally,
    Threshold,
    added,
    emptied,
    from_tensor,
    new_tally,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["Metric"]

_DERIVED = ("_reader", "_blank", "_blank_batch")  # attributes that a pickle leaves out


class Metric(torchmetrics.Metric):  # type: ignore[misc]
    """A torchmetrics metric that counts in one of streamavg's accumulators.

    It logs, resets and syncs across ranks as torchmetrics' own do, and needs no `num_classes`.
    Its attribute `accumulator` holds this rank's counts, for a report or any other metric.

    Args:
        names: One name, such as "f1_macro", which computes a scalar tensor; or a list of names,
            which computes a dict of them.
        template: An accumulator that gives the settings, such as `ignore` and `multilabel`. Its
            counts are not used. By default a `ScoreAccumulator` if a name other than top-k
            accuracy needs scores, else an `Accumulator`.
        axis: The axis of the classes in scores: 1 for (N, K, H, W), -1 for (B, T, K). With None,
            each element is the score of one binary sample. Entities always take (B, T, K).
        threshold: Where binary and multilabel scores are cut for metrics of labels. By default 0.5.
        pos_label: The class of one column of scores, and of the names that end in "_binary".
        logits: True applies softmax or sigmoid first, and False takes scores as they are. With
            None, scores outside [0, 1] are refused wherever that choice changes the value.
        **kwargs: Those of `torchmetrics.Metric`, such as `sync_on_compute` and `process_group`.

    >>> metric = Metric(["accuracy", "roc_auc_macro"], logits=True)
    >>> metric.update(torch.tensor([[2.0, -1.0], [0.6, 0.4]]), torch.tensor([0, 1]))
    >>> metric.compute()
    {'accuracy': tensor(0.5000), 'roc_auc_macro': tensor(1.)}
    """

    is_differentiable = False
    full_state_update = False

    def __init__(
        self,
        names: str | Iterable[str],
        template: State | None = None,
        *,
        axis: int | None = 1,
        threshold: Threshold = None,
        pos_label: Label = None,
        logits: bool | None = None,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs)
        if not (template is None or isinstance(template, State)):
            raise TypeError(
                "template must be an Accumulator, a ScoreAccumulator or an EntityAccumulator, "
                f"not {quoted(template)}"
            )
        if logits not in (None, True, False):
            raise TypeError(f"logits must be True, False or None, not {quoted(logits)}")
        self._names, self._is_scalar = read_names(names), isinstance(names, str)
        self._template = None if template is None else emptied(template)
        self._axis, self._pos_label, self._logits = axis, pos_label, logits
        self._threshold = getattr(
            threshold, "tolist", lambda: threshold
        )()  # of an array or a tensor
        self._is_persistent = False
        self._derive()
        self.reset()
        self._values(self._tally())  # refuses a name that this kind of state cannot give
        if self._is_scalar:  # torchmetrics forbids assigning to these
            metric = self._names[0].metric
            self.__dict__["higher_is_better"] = metric.higher_is_better
            if metric.highest == 1:
                self.__dict__.update(plot_lower_bound=metric.lowest, plot_upper_bound=1.0)

    def _derive(self) -> None:
        names, template, threshold = self._names, self._template, self._threshold
        self._blank = new_tally(names, template, threshold, self._pos_label)
        self._blank_batch = self._blank.emptied(window=None)
        options = self._axis, threshold, self._pos_label, self._logits
        self._reader = Reader(names, self._blank.state.settings, template is not None, *options)

    def _tally(self) -> Tally:
        return Tally(self.accumulator, self._ranks)

    # Counting

    def _wrap_update(self, update: Callable[..., None]) -> Callable[..., None]:
        """`update` keeps torchmetrics' books itself: their wrapper takes longer than a batch."""
        return update

    def update(self, preds: torch.Tensor, target: torch.Tensor, unit: object = None) -> None:
        """Count a batch. As everywhere in torchmetrics, the predictions come first.

        Args:
            preds: Integer labels, shaped as `target` is; or float probabilities or logits, with
                the classes along `axis`, or of shape (N,) for two classes.
            target: The true labels. In multilabel, 0 or 1 for each class.
            unit: Each row's unit, such as its patient, for a template with `units=True`.
        """
        self._reader.count(self.accumulator, self._ranks, preds, target, unit)
        if self._restored is not None:
            self._reader.count(*self._restored.since, preds, target, unit)
        own = self.__dict__  # which spares a Module's slow __setattr__
        own["_computed"] = None
        own["_updates"] += 1
        own["_update_count"] += 1

    @torch.jit.unused  # type: ignore[untyped-decorator]
    def forward(self, preds: torch.Tensor, target: torch.Tensor, unit: Any = None) -> Any:
        """Count a batch as `update` does, and return the value of that batch alone."""
        if self._is_synced:
            raise TorchMetricsUserError("the metric is synced: call unsync() before counting more")
        batch = self._blank_batch.copy()
        self._reader.count(*batch, preds, target, unit, self.accumulator)
        if self.dist_sync_on_step and self.distributed_available_fn():
            batch = of_all_ranks(batch, None, self._gather)
        values = self._values(batch, may_be_absent=True)
        self.update(preds, target, *([] if unit is None else [unit]))
        self._forward_cache = values
        return values

    def reset(self) -> None:
        """Forget every sample. Lightning calls this after each epoch of a metric that it logs."""
        super().reset()
        self.accumulator, self._ranks = self._blank.copy()
        self._restored: Restored | None = None
        self._updates = 0  # beside `_update_count`, which a collection overwrites

    # Reading

    def compute(self) -> torch.Tensor | dict[str, torch.Tensor]:
        """Return the value since the last reset, over all ranks: a scalar tensor, or a dict."""
        if self._updates != self._update_count:
            raise ValueError(
                "this metric missed updates, since a MetricCollection's compute_groups, or a "
                "wrapper such as Running, cannot share its counts. For several metrics from one "
                "count, give one Metric a list of names. For the recent samples, give it "
                "template=Accumulator(window=Last(n))"
            )
        return self._values(self._tally())

    def _values(
        self, tally: Tally, may_be_absent: bool = False
    ) -> torch.Tensor | dict[str, torch.Tensor]:
        values = tally.values(self._names, self._threshold, self._pos_label, may_be_absent)
        dtype = torch.promote_types(self.dtype, torch.float32)
        tensors = {
            name: torch.tensor(x, dtype=dtype, device=self.device) for name, x in values.items()
        }
        return tensors[self._names[0].text] if self._is_scalar else tensors

    def plot(self, val: object = None, ax: "Axes | None" = None) -> "tuple[Figure, Axes]":
        """Plot a result of `compute` or `forward`, or a list of them. By default, `compute()`."""
        return cast("tuple[Figure, Axes]", self._plot(val, ax))

    def extra_repr(self) -> str:
        """Return the names, which a printed model shows."""
        return ", ".join(name.text for name in self._names)

    # Merging

    @property
    def metric_state(self) -> dict[str, State | None]:
        """The counts, in the form that `merge_state` takes."""
        return {"accumulator": self.accumulator, "_ranks": self._ranks}

    def merge_state(self, incoming_state: "Metric | Mapping[str, State | None]") -> None:
        """Add the samples of another `Metric`, or of its `metric_state`, which stays as it is."""
        incoming = getattr(incoming_state, "metric_state", incoming_state)
        if not (isinstance(incoming, dict) and "accumulator" in incoming):
            raise ValueError(
                "merge_state takes a streamavg Metric or its metric_state, not "
                + quoted(incoming_state)
            )
        other = Tally(incoming["accumulator"], incoming.get("_ranks"))
        self._replace(added([self._tally(), other]))
        if (restored := self._restored) is not None:
            self._restored = Restored(restored.saved, added([restored.since, other]))

    def _replace(self, tally: Tally) -> None:
        self.accumulator, self._ranks = tally
        self._computed = None
        self._updates += 1
        self._update_count += 1

    def _gather(
        self, data: torch.Tensor, gather: Callable[..., object] | None = None, group: object = None
    ) -> list[torch.Tensor]:
        gather = gather or self.dist_sync_fn or gather_all_tensors
        parts = gather(data.to(self.device), group=group or self.process_group)
        return cast(list[torch.Tensor], parts)

    def _sync_dist(
        self, dist_sync_fn: Callable[..., object] | None = None, process_group: object = None
    ) -> None:
        self._cache = self.metric_state  # which `unsync` puts back
        gather = partial(self._gather, gather=dist_sync_fn, group=process_group)
        self.accumulator, self._ranks = of_all_ranks(self._tally(), self._restored, gather)

    # Checkpoints and pickles

    def persistent(self, mode: bool = False) -> None:
        """Choose whether `state_dict` holds every rank's counts. Every rank must then call it."""
        self._is_persistent = mode

    def _save_to_state_dict(
        self, destination: dict[str, torch.Tensor], prefix: str, keep_vars: bool
    ) -> None:
        if self._is_persistent:
            tally = self._tally()
            if self.sync_on_compute and not self._is_synced and self.distributed_available_fn():
                wait_until_all_save(self.process_group)
                tally = of_all_ranks(tally, self._restored, self._gather)
            destination[f"{prefix}accumulator"] = tally.as_tensor()

    def _load_from_state_dict(
        self, state_dict: dict[str, torch.Tensor], prefix: str, *args: object
    ) -> None:
        if (saved := state_dict.pop(f"{prefix}accumulator", None)) is not None:
            tally = from_tensor(saved)
            if not self._blank.can_go_on_from(tally):
                raise ValueError(
                    f"the checkpoint has {tally.state!r} for {prefix}accumulator, but this metric "
                    f"counts in {self.accumulator!r}: give it the same template and names"
                )
            self._replace(tally)
            self._restored = Restored(saved.cpu().clone(), tally.emptied())
        super()._load_from_state_dict(state_dict, prefix, *args)

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the arguments and the states, and none of this package's helpers."""
        state = {key: x for key, x in super().__getstate__().items() if key not in _DERIVED}
        restored = self._restored and (self._restored.saved, *self._restored.since)
        return state | {"_names": [name.text for name in self._names], "_restored": restored}

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(migrated_metric(state))
        self._names = read_names(cast(list[str], self._names))
        if (restored := vars(self)["_restored"]) is not None:
            self._restored = Restored(restored[0], Tally(*restored[1:]))
        self._derive()
