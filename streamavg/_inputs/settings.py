"""An accumulator's checked arguments, and the rules that follow from them."""

import math
import sys
from collections.abc import Iterable, Iterator, Set, Sized
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from itertools import islice
from numbers import Number
from typing import Any, ClassVar, cast

from streamavg._cached import cached_property
from streamavg._errors import RefusedValueError
from streamavg._inputs.arrays import is_array, is_scalar
from streamavg._inputs.labels import (
    Label,
    brief,
    distinct,
    in_order,
    plain,
    quoted,
    refuse_twins,
    without_bools,
)
from streamavg._inputs.rounding import check_not_lost
from streamavg._inputs.times import MICROSECOND
from streamavg._inputs.timing import Timing
from streamavg._inputs.twins import Spellings, check_not_misspelled, is_recounting, kind_of_type
from streamavg._inputs.windows import Fading, Last, Window, Within, positive_int

MAX_CLASSES = 10_000_000


@dataclass(frozen=True)
class Settings:
    classes: tuple[Label, ...] | None = None
    ignore: frozenset[Label] = frozenset()
    multilabel: bool = False
    confusion: bool = True
    window: Window | None = None
    max_classes: int = MAX_CLASSES
    unknown: str = field(default="refuse", kw_only=True)  # of a prediction outside `classes`
    background: frozenset[Label] = field(default=frozenset(), kw_only=True)
    units: bool = field(default=False, kw_only=True)

    itemized: ClassVar[bool] = False  # a multilabel sample lists items whose classes may repeat

    @cached_property
    def timed(self) -> bool:
        if isinstance(self.window, Fading):
            return isinstance(self.window.half_life, timedelta)
        return isinstance(self.window, Within)

    @cached_property
    def window_type(self) -> str | None:
        return None if self.window is None else type(self.window).__name__.lower()

    @cached_property
    def timing(self) -> Timing:
        """For code that knows that the window is `timed`."""
        return Timing(cast(Within | Fading, self.window))

    @cached_property
    def half_life(self) -> float:
        """Under `Fading`, in microseconds or in samples."""
        life = cast(Fading, self.window).half_life
        return life / MICROSECOND if isinstance(life, timedelta) else life

    @cached_property
    def declared(self) -> dict[Label, int]:
        """Each declared class's position."""
        return {label: i for i, label in enumerate(self.classes or ())}

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.classes or ())

    @cached_property
    def unwindowed(self) -> "Settings":
        return replace(self, window=None)

    @property
    def max_ahead(self) -> timedelta | None:
        return self.timing.max_ahead if self.timed else None

    def guarded_like(self, other: "Settings") -> "Settings":
        """These settings with the smaller `max_ahead` of the two, as a merge leaves them."""
        if not (self.timed and other.timed):
            return self
        mine, theirs = _strictness(self.timing), _strictness(other.timing)
        window = replace(self.timing.window, max_ahead=other.timing.window.max_ahead)
        return self if mine <= theirs else replace(self, window=window)

    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments that give these settings."""
        return {f.name: getattr(self, f.name) for f in fields(self)} | {
            "classes": None if self.classes is None else list(self.classes),
            "ignore": in_order(self.ignore) or None,
            "background": in_order(self.background) or None,
        }

    def ignores(self, y_true: object) -> bool:
        """Whether a sample with this truth is left out. In multilabel only the label is."""
        return bool(self.ignore) and not self.multilabel and plain(y_true) in self.ignore

    def admit(self, given: Label) -> Label:
        """The label as results will spell it, or None for a missing one."""
        label = plain(given)
        if label is None or label in self.ignore:
            return label
        if self.classes is not None and label in self.declared:
            return self.classes[self.declared[label]]
        check_not_lost(given, self.ignore)
        check_not_misspelled(label, self.ignore, "ignore")
        check_not_misspelled(label, self.background, "background")
        if _is_fraction(label):
            raise RefusedValueError(
                f"the label {quoted(label)} is not whole, so it looks like a score:",
                "turn scores into labels, as an Accumulator's update_scores does, or declare it "
                "in classes",
                about="label_like_a_score",
            )
        if self.classes is not None:
            raise self.undeclared(label)
        if self.background and not is_recounting():
            self._check_background_is_like(label)
        return label

    def _check_background_is_like(self, label: Label) -> None:
        """A background by name among classes by id, or the reverse, would stay in the averages."""
        kinds = {kind_of_type(type(each)) for each in self.background}
        if (kind := kind_of_type(type(label))) not in kinds and {kind, *kinds} == {str, Number}:
            raise ValueError(
                f"the label {quoted(label)} is of another type than the background "
                f"({brief(in_order(self.background))}): give the background as the labels are, or "
                "declare classes of both types"
            )

    def undeclared(self, label: Label) -> ValueError:
        hint = '. To count such a prediction as a miss, set unknown="abstain"'
        takes_hint = self.arguments().get("unknown") == "refuse"  # not every kind of state has it
        return RefusedValueError(
            f"{quoted(plain(label))} is not one of the declared classes "
            f"({brief(self.classes or ())}):",
            "add it to classes or to ignore, or leave classes out" + (hint if takes_hint else ""),
            about="undeclared",
        )

    def abstains(self, given: Label) -> bool:
        """Whether this label is outside the classes, and so an abstention if it is predicted.

        A likely score is not, and a class in another type is objected to.
        """
        label = plain(given)
        if (
            self.unknown == "refuse"
            or label is None
            or label in self.declared
            or label in self.ignore
            or _is_fraction(label)
        ):
            return False
        self._spellings.check(label)
        check_not_misspelled(label, self.ignore, "ignore")
        return True

    def check_same(self, other: "Settings", names: tuple[str, ...] | None = None) -> None:
        if other is not self:
            if self.window != other.window:  # max_ahead may differ: it guards only what comes
                self, other = self.guarded_like(other), other.guarded_like(self)
            for name in names or [f.name for f in fields(self)]:
                mine, theirs = getattr(self, name), getattr(other, name)
                if mine != theirs or (name == "classes" and _bools(mine) != _bools(theirs)):
                    raise ValueError(
                        f"cannot merge {self._shown(name)} with {other._shown(name)}: "
                        f"count every part with the same {name}"
                    )

    def check_mergeable(self) -> None:
        if self.window is not None and not self.timed:
            raise RefusedValueError(
                f"states with window={self.window!r} cannot merge, since two orders of samples "
                'have no common "last".',
                "Pool snapshots with a.counts() + b.counts(), or use a window in event time",
                about="merge_windows",
            )

    def check_can_have_window(self, call: str) -> None:
        """Refuse a call that needs a time window, if this kind of state cannot be given one."""

    def check_revertible(self) -> None:
        if self.window is not None:
            raise ValueError(
                f"cannot revert with window={self.window!r}, which drops samples itself: "
                "use one or the other"
            )

    def _shown(self, name: str) -> str:
        value = getattr(self, name)
        if isinstance(value, tuple | frozenset):
            return f"{name}=[{brief(value if isinstance(value, tuple) else in_order(value))}]"
        return f"{name}={value!r}"

    def changed(self) -> list[str]:
        """`name=value` for each setting that is not the default."""
        return [self._shown(f.name) for f in fields(self) if getattr(self, f.name) != f.default]


def _strictness(timing: Timing) -> tuple[timedelta, bool]:
    """Of two equal limits "auto" comes first, so that a merge does not depend on its order."""
    limit = timedelta.max if timing.max_ahead is None else timing.max_ahead
    return limit, timing.window.max_ahead != "auto"


def _is_fraction(label: Label) -> bool:
    return isinstance(label, Number) and not isinstance(label, int)


def _bools(classes: tuple[Label, ...] | None) -> list[str]:
    """How the classes that can hold a bool are spelled. Results keep that spelling."""
    return [repr(label) for label in classes or () if type(label) in (bool, tuple)]


def read_settings(
    classes: object,
    ignore: object,
    multilabel: object,
    confusion: object,
    window: object,
    max_classes: object,
    unknown: object = "refuse",
    *,
    background: object = None,
    units: object = False,
) -> Settings:
    for name, flag in (("multilabel", multilabel), ("confusion", confusion), ("units", units)):
        if flag not in (True, False):
            raise TypeError(f"{name} must be True or False, not {flag!r}")
    if window is not None and not isinstance(window, Last | Within | Fading):
        raise TypeError(
            f"window must be Last(n), Within(period) or Fading(half_life), not {window!r}"
        )
    if not isinstance(unknown, str) or unknown not in ("refuse", "abstain"):
        raise ValueError(f'unknown must be "refuse" or "abstain", not {unknown!r}')
    if unknown == "abstain" and classes is None:
        raise ValueError('unknown="abstain" needs classes: without them every label is known')
    limit = positive_int(max_classes, "max_classes")
    declared = None if classes is None else _read_classes(classes, limit)
    if units and not isinstance(window, Within | None):
        raise ValueError(
            f"units=True takes no window but Within, not {window!r}: leave out one of the two"
        )
    ignored, unaveraged = _read_labels(ignore, "ignore"), _read_labels(background, "background")
    if both := ignored & unaveraged:
        raise ValueError(
            f"ignore and background both hold {brief(in_order(both))}, whose mistakes would then "
            "cost nothing: keep it in background alone"
        )
    if declared is not None and (strays := in_order(unaveraged.difference(declared))):
        raise ValueError(
            f"background holds {brief(strays)}, which is none of the classes ({brief(declared)}): "
            "spell it as in classes, or add it there"
        )
    return Settings(
        declared,
        ignored,
        bool(multilabel),
        bool(confusion),
        window,
        limit,
        unknown=str(unknown),
        background=unaveraged,
        units=bool(units),
    )


def _read_classes(classes: object, limit: int) -> tuple[Label, ...]:
    if isinstance(classes, Iterator):
        classes = list(islice(classes, min(limit, sys.maxsize - 1) + 1))
    if isinstance(classes, Sized) and len(classes) > limit:
        raise ValueError(f"classes has more than max_classes={limit:,} labels: raise max_classes")
    declared = distinct(classes, "classes")
    if not declared:
        raise ValueError("classes is empty: leave it out, and classes appear as they come")
    if any(type(label) is float and math.isinf(label) for label in declared):
        raise ValueError("classes holds an infinite number: name that class with text")
    refuse_twins(declared, set(declared))
    return tuple(declared)


def _read_labels(given: object, name: str) -> frozenset[Label]:
    """The argument `ignore` or `background`: one label, or several."""
    if given is None:
        return frozenset()
    if isinstance(given, tuple):
        raise TypeError(
            f"{name}={given!r} could be one label or several: "
            f"write {[given]!r} for one, or {list(given)!r} for several"
        )
    several = isinstance(given, list | Set | range | Iterator) or (
        is_array(given) and not is_scalar(given)
    )
    listed = cast(Iterable[object], given) if several else [given]
    labels = frozenset(without_bools(plain(label)) for label in listed)
    if None in labels:
        raise ValueError(f"{name} holds a missing value: drop the samples that have no true label")
    return labels
