"""A score accumulator's checked arguments, and the rules for labels that follow from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Number, Real
from typing import Any

from streamavg._cached import cached_property
from streamavg._inputs.labels import Label, brief, in_order, plain, refuse_twins
from streamavg._inputs.multilabel import column_labels
from streamavg._inputs.settings import MAX_CLASSES, Settings, read_settings
from streamavg._inputs.windows import positive_int
from streamavg._storage.document import Document, Style, field, load_settings, write_settings

EPS, _LEAST_EPS = 2.0**-52, 1e-300
_MOST_BINS, _FEWEST_BINS, _BINS_IN_ALL = 16_384, 1_024, 2**20
_NOT_TAKEN = ("confusion", "max_classes", "unknown")


@dataclass(frozen=True)
class ScoreSettings(Settings):
    pos_label: Label = None
    max_bins: int | str | None = "auto"
    eps: float = EPS

    def arguments(self) -> dict[str, Any]:
        return {key: value for key, value in super().arguments().items() if key not in _NOT_TAKEN}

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
        share = _BINS_IN_ALL >> max(classes - 1, 0).bit_length()
        return max(min(share, _MOST_BINS), _FEWEST_BINS)

    def admit_class(self, label: Label, known: Collection[Label]) -> Label:
        """Check a plain label that is new beside those that are `known`."""
        if label is None:
            raise ValueError("a score belongs to a missing label (None or NaN), which is no class")
        if self.classes is None and isinstance(label, Number) and not isinstance(label, int):
            raise ValueError(
                f"the label {label!r} is not whole, so it looks like a score: "
                "the truth comes first, and then the scores"
            )
        if len(known) >= self.max_classes:
            raise ValueError(f"more than {self.max_classes:,} classes: is a label an id?")
        refuse_twins([label], known)
        if type(label) is int and str(label) in known:
            refuse_twins([str(label)], [label])
        return self.admit(label)

    def column_class(self) -> Label:
        """`positive`, once it is clear that one column of scores can belong to it."""
        if self.classes is not None and self.positive not in self.declared:
            raise ValueError(
                "one column of scores belongs to the positive class: say which of "
                f"{brief(self.classes)} that is, with pos_label"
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
        """Refuse a truth that has no column, unless it is declared. It then has the score 0."""
        if label not in self.declared:
            raise ValueError(
                f"the truth {label!r} is none of the columns of scores ({brief(in_order(columns))})"
                ": name the columns with classes=, in the truths' own labels, or ignore that truth"
            )

    def check_two_classes(self, labels: Collection[Label]) -> None:
        """Refuse truths that one column of scores cannot tell apart."""
        others = in_order(set(labels) - {self.positive})
        refuse_twins(others, [self.positive])
        refuse_twins([self.positive], others)
        if self.pos_label is None and others not in ([], [0], [-1]):
            raise ValueError(
                "one column of scores needs the truths 0 and 1, or -1 and 1, not "
                f"{brief(others)}: name its class with ScoreAccumulator(pos_label=...), or give a "
                "column for each class"
            )
        if len(others) > 1:
            raise ValueError(
                f"one column of scores tells {self.positive!r} from one other class, but the "
                f"truths hold {brief(others)}: check pos_label, or give a column for each class. "
                "If one is a typo, start again with both true classes declared in classes="
            )

    def mixed_forms(self, had_one_column: bool) -> ValueError:
        forms = ["one column of scores", "a score for each class"]
        had, came = forms if had_one_column else reversed(forms)
        return ValueError(
            f"cannot add {came} to a state that has counted {had}: give every sample in one form"
        )


def read_score_settings(
    classes: Any, pos_label: Any, ignore: Any, multilabel: Any, window: Any, max_bins: Any, eps: Any
) -> ScoreSettings:
    shared = read_settings(classes, ignore, multilabel, True, window, MAX_CLASSES)
    if isinstance(max_bins, str) and max_bins != "auto":
        raise ValueError(f'max_bins must be a whole number, "auto" or None, not {max_bins!r}')
    if not (max_bins is None or isinstance(max_bins, str)):
        max_bins = positive_int(max_bins, "max_bins")
    if not isinstance(eps, Real) or not _LEAST_EPS <= float(eps) < 0.5:
        raise ValueError(f"eps must be a number from {_LEAST_EPS} to under 0.5, not {eps!r}")
    positive = plain(pos_label)
    if positive in shared.ignore:
        raise ValueError(f"pos_label={positive!r} is also ignored: take it out of ignore")
    if positive is not None and shared.classes is not None:
        if positive not in shared.declared:
            raise ValueError(
                f"pos_label={positive!r} is none of the declared classes ({brief(shared.classes)})"
            )
        positive = shared.classes[shared.declared[positive]]
    return ScoreSettings(
        shared.classes,
        shared.ignore,
        shared.multilabel,
        window=shared.window,
        pos_label=positive,
        max_bins=max_bins,
        eps=float(eps),
    )


def write_score_settings(settings: ScoreSettings, style: Style) -> Document:
    shared, positive = write_settings(settings, style), settings.pos_label
    return {key: value for key, value in shared.items() if key not in _NOT_TAKEN} | {
        "pos_label": None if positive is None else style.write(positive),
        "max_bins": settings.max_bins,
        "eps": settings.eps,
    }


def load_score_settings(parent: Document, style: Style) -> ScoreSettings:
    document = field(parent, "settings", dict)
    fixed = {"confusion": True, "max_classes": MAX_CLASSES}
    shared = load_settings({"settings": document | fixed}, style)
    positive = document.get("pos_label", {})
    return read_score_settings(
        shared.classes,
        None if positive is None else style.read(positive),
        shared.ignore,
        shared.multilabel,
        shared.window,
        document.get("max_bins", "missing"),
        field(document, "eps", float),
    )
