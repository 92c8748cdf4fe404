"""A score accumulator's checked arguments, and the rules for labels that follow from them."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number, Real
from os.path import commonprefix
from typing import Any, Literal, cast

from streamavg._cached import cached_property
from streamavg._errors import RefusedValueError
from streamavg._inputs.arrays import is_scalar
from streamavg._inputs.labels import Label, brief, in_order, plain, quoted
from streamavg._inputs.multilabel import column_labels
from streamavg._inputs.settings import MAX_CLASSES, Settings
from streamavg._inputs.twins import Spellings, check_not_misspelled, is_recounting, kind_of_type
from streamavg._inputs.windows import positive_int
from streamavg._storage.document import Document, Style, field, load_settings, write_settings

EPS, _LEAST_EPS = 2.0**-52, 1e-300
FEW_CLASSES = 64  # up to here, "auto" gives each class the most bins
_MOST_BINS, _FEWEST_BINS = 16_384, 1_024
_MOST_CLASSES, _MOST_CUTS = 500_000, 1_000
_PADDING = -100  # the truth that PyTorch's losses leave out
_NOT_TAKEN = ("confusion", "max_classes", "unknown")


def thousandths(threshold: float) -> int | None:
    """1,000 times a threshold in [0, 1] of up to three decimals. None for any other."""
    is_decimal = 0 <= threshold <= 1 and round(threshold * 1000) / 1000 == threshold
    return round(threshold * 1000) if is_decimal else None


@dataclass(frozen=True)
class ScoreSettings(Settings):
    pos_label: Label = None
    max_bins: int | Literal["auto"] | None = "auto"
    eps: float = EPS
    exact_at: tuple[float, ...] = ()  # ascending, and without those that are exact anyway

    def arguments(self) -> dict[str, Any]:
        left_out = _NOT_TAKEN if self.exact_at else (*_NOT_TAKEN, "exact_at")
        return {key: value for key, value in super().arguments().items() if key not in left_out}

    @cached_property
    def positive(self) -> Label:
        """The class that one column of scores belongs to."""
        return 1 if self.pos_label is None else self.pos_label

    def bins_for(self, classes: int) -> int | None:
        """How many bins each of so many classes may have. None is for no limit."""
        if self.window_type == "last":
            return None
        if not isinstance(self.max_bins, str):
            return self.max_bins
        share = _MOST_BINS * FEW_CLASSES >> max(classes - 1, 0).bit_length()
        return max(min(share, _MOST_BINS), _FEWEST_BINS)

    def admit_class(self, label: Label, known: int) -> None:
        """Check a plain label that is new, beside so many others."""
        if label is None:
            raise ValueError("a score belongs to a missing label (None or NaN), which is no class")
        if self.classes is None and not isinstance(label, int | str) and isinstance(label, Number):
            raise ValueError(
                f"the label {quoted(label)} is not whole, so it looks like a score: "
                "the truth comes first, and then the scores"
            )
        self.check_size(known + 1)
        check_not_misspelled(label, self.ignore, "ignore")
        check_not_misspelled(label, self.background, "background")
        self.admit(label)

    @cached_property
    def takes_any_integer(self) -> bool:
        return self.classes is None and not (self.ignore or self.background)

    def check_size(self, classes: int) -> None:
        if classes > _MOST_CLASSES and not is_recounting():
            raise ValueError(
                f"scores are counted for at most {_MOST_CLASSES:,} classes, and this makes "
                f"{classes:,}. Is a label an id, or does each row hold a class and not a sample?"
            )

    def column_class(self) -> Label:
        """`positive`, once it is clear that one column of scores can belong to it."""
        if self.classes is not None and self.positive not in self.declared:
            raise RefusedValueError(
                "one column of scores belongs to the positive class, and it is not known which of "
                f"{brief(self.classes)} that is.",
                "Name it with pos_label",
                about="needs_positive",
            )
        return self.positive

    def unnamed_columns(self, width: int, known: Collection[Label]) -> Sequence[Label]:
        """The classes of columns that came with no names."""
        declared = column_labels(self.classes, width, "scores")
        if declared is None and known and set(known) != set(range(width)):
            raise ValueError(
                f"scores has {width} columns with no names, but the classes so far are "
                f"{brief(in_order(known))}: give a score for each, or name them with classes="
            )
        return range(width) if declared is None else declared

    def check_unscored(self, label: Label, columns: Collection[Label]) -> None:
        """Refuse a truth that has no column, unless the settings name it. Its score is then 0."""
        if label not in self.declared and label not in self.background:
            raise self._unscored(label, columns)

    def _unscored(self, label: Label, columns: Collection[Label]) -> ValueError:
        check_not_misspelled(label, self.ignore, "ignore")
        return RefusedValueError(
            f"the truth {quoted(label)} is none of the columns of scores "
            f"({brief(in_order(columns))}).",
            "Name the columns in the truths' own labels, by classes= or as a dict's keys. Put a "
            "truth that marks padding in ignore=, and declare a class that the model lacks",
            about="truth_without_column",
        )

    def check_keys(self, truths: Collection[Label], keys: Collection[Label], fixed: bool) -> None:
        """Refuse dicts of scores whose keys have never been a truth, if they cannot come to be.

        A model that learns as it goes lacks a class until it meets it, but its keys are the truths
        that it has met. `fixed` says that every dict has had these same keys.
        """
        unnamed = in_order(
            [x for x in truths if x not in self.declared and x not in self.background]
        )
        if not unnamed or is_recounting():
            return
        kinds = {kind_of_type(type(key)) for key in keys}
        if (
            (fixed and len(keys) > 1 and len(unnamed) > 1)
            or all(kind_of_type(type(label)) not in kinds for label in unnamed)
            or _are_column_names(keys, unnamed)
        ):
            raise self._unscored(unnamed[0], keys)

    def check_late_truth(self, label: Label, keys: Collection[Label]) -> None:
        """Refuse a new truth that has no score of its own, if it is no class at all."""
        if label == _PADDING and not is_recounting():
            self.check_unscored(label, keys)

    def check_two_classes(self, labels: Collection[Label]) -> None:
        """Refuse truths that one column of scores cannot tell apart."""
        others = in_order(set(labels) - {self.positive})
        if self.classes is None and others not in ([], [0]):
            for label in others:
                Spellings([self.positive]).check(label)
                check_not_misspelled(label, self.ignore, "ignore")
                self.check_late_truth(label, [self.positive])
        if self.pos_label is None and others not in ([], [0], [-1]):
            raise RefusedValueError(
                f"one column of scores needs the truths 0 and 1, or -1 and 1, not {brief(others)}.",
                "Name its class with ScoreAccumulator(pos_label=...), or give each class a column",
                about="needs_positive",
            )
        if len(others) > 1:
            raise _third_truth(self.positive, others)

    def mixed_forms(self, had_one_column: bool) -> ValueError:
        forms = ["one column of scores", "a score for each class"]
        had, came = forms if had_one_column else reversed(forms)
        return ValueError(
            f"cannot add {came} to a state that has counted {had}: give every sample in one form"
        )


def _third_truth(positive: Label, others: list[Label]) -> ValueError:
    return RefusedValueError(
        f"one column of scores tells {quoted(positive)} from one other class, but the truths hold "
        f"{brief(others)}.",
        "First check pos_label. Put a truth that marks padding in ignore=, or give each class a "
        "column. If one is a typo, start again with both true classes declared in classes=",
        about="third_truth",
    )


def _are_column_names(keys: Collection[Label], truths: Collection[Label]) -> bool:
    """Whether the keys, unlike the truths, are as in `p_cat` or in `LABEL_0`."""
    if len(keys) < 2 or not all(isinstance(key, str) for key in keys):
        return False
    prefix = commonprefix(list(keys)).rstrip("0123456789")  # noqa: RUF071 (no paths)
    if any(str(truth).startswith(prefix) for truth in truths):
        return False
    ends = (f"{mark}{truth}" for truth in truths for mark in "_-.: ")
    return all(key[len(prefix) :].isdigit() for key in keys) or any(
        key.endswith(end) for end in ends for key in keys
    )


def _read_cuts(given: object) -> tuple[float, ...]:
    if given is None:
        return ()
    listed = given.values() if isinstance(given, Mapping) else given
    is_one = is_scalar(listed) or not isinstance(listed, Iterable)
    cuts = [plain(cut) for cut in ([listed] if is_one else cast(Iterable[object], listed))]
    if not all(isinstance(cut, Real) for cut in cuts):
        raise ValueError(f"exact_at must be a threshold, or a list of them, not {quoted(given)}")
    kept = {float(cut) for cut in cuts if thousandths(cut) is None and not math.isinf(cut)}
    if len(kept) > _MOST_CUTS:
        raise ValueError(
            f"exact_at takes at most {_MOST_CUTS:,} thresholds: max_bins=None keeps them all exact"
        )
    return tuple(sorted(kept))


def read_score_settings(
    shared: Settings, pos_label: Label, max_bins: object, eps: object, exact_at: object
) -> ScoreSettings:
    if isinstance(max_bins, str) and max_bins != "auto":
        raise ValueError(f'max_bins must be a whole number, "auto" or None, not {quoted(max_bins)}')
    limit: int | Literal["auto"] | None = None if max_bins is None else "auto"
    if not (max_bins is None or isinstance(max_bins, str)):
        limit = positive_int(max_bins, "max_bins")
    if not isinstance(eps, float | Real) or not _LEAST_EPS <= float(eps) < 0.5:
        raise ValueError(f"eps must be a number from {_LEAST_EPS} to under 0.5, not {quoted(eps)}")
    positive = plain(pos_label)
    if positive in shared.ignore:
        raise RefusedValueError(
            f"the positive class, {quoted(positive)}, is also ignored.",
            "Take pos_label out of ignore",
            about="wrong_positive",
        )
    if positive is not None and shared.classes is not None:
        if positive not in shared.declared:
            raise RefusedValueError(
                f"the positive class, {quoted(positive)}, is none of the declared classes "
                f"({brief(shared.classes)}).",
                "Give one of them as pos_label",
                about="wrong_positive",
            )
        positive = shared.classes[shared.declared[positive]]
    return ScoreSettings(
        shared.classes,
        shared.ignore,
        shared.multilabel,
        window=shared.window,
        pos_label=positive,
        background=shared.background,
        units=shared.units,
        max_bins=limit,
        eps=float(eps),
        exact_at=_read_cuts(exact_at),
    )


def write_score_settings(settings: ScoreSettings, style: Style) -> Document:
    shared, positive = write_settings(settings, style), settings.pos_label
    return {key: value for key, value in shared.items() if key not in _NOT_TAKEN} | {
        "pos_label": None if positive is None else style.write(positive),
        "max_bins": settings.max_bins,
        "eps": settings.eps,
        **({"exact_at": list(settings.exact_at)} if settings.exact_at else {}),
    }


def load_score_settings(parent: Document, style: Style) -> ScoreSettings:
    document = field(parent, "settings", dict)
    fixed = {"confusion": True, "max_classes": MAX_CLASSES}
    shared = load_settings({"settings": document | fixed}, style)
    positive = document.get("pos_label", {})
    return read_score_settings(
        shared,
        None if positive is None else style.read(positive),
        document.get("max_bins", "missing"),
        field(document, "eps", float),
        document.get("exact_at"),
    )
