"""A state on its way between the workers of one job."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import iadd

from streamavg._errors import collect_warnings, warn
from streamavg._inputs.labels import Label, brief
from streamavg._state.stream import LiveState

_MOST_WARNINGS = 5  # every partition may have its own


class Parcel:
    """A state, and the warnings about its rows, which nobody would see in a worker's log.

    It pickles the state as its arrays where it can, which is far quicker than the stored document.
    That document is sorted, and written to outlive this version. A parcel need be neither.
    """

    def __init__(
        self, state: LiveState, warnings: Iterable[str] = (), classes: list[Label] | None = None
    ) -> None:
        self.state, self.warnings = state, list(warnings)
        self.classes = classes  # of listed columns of scores, where the truths had to tell them

    def note(self, warnings: Iterable[str]) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *warnings]))[:_MOST_WARNINGS]

    def run(self, change: Callable[[], None]) -> None:
        """Change the state, and keep the warnings about its rows."""
        # The other kind says that rows come far behind the clock, but a frame's have no order.
        self.note(str(each) for each in collect_warnings(change) if isinstance(each, UserWarning))

    def name_columns(self, classes: list[Label]) -> None:
        if self.classes not in (None, classes):
            raise ValueError(
                f"the columns of scores read as {brief(classes)} in one part of the frame, and as "
                f"{brief(self.classes or ())} in another: declare the template's classes"
            )
        self.classes = classes

    def add(self, other: "Parcel") -> None:
        if other.classes is not None:
            self.name_columns(other.classes)
        self.note(other.warnings)
        self.run(partial(iadd, self.state, other.state))

    def result(self) -> LiveState:
        """Issue the warnings, and return the state. Call it in the user's process."""
        for message in self.warnings:
            warn(message)
        state = self.state
        if state.late:  # a frame's rows have no order of arrival, so none is late
            state = state.copy()  # the engine may have cached the original
            state._state.late = 0
        return state

    def __reduce__(self) -> tuple[object, ...]:
        quick = self.state._reduce_quickly()
        if quick is None:
            return Parcel, (self.state, self.warnings, self.classes)
        return _unpack, (*quick, self.warnings, self.classes)


def _unpack(
    rebuild: Callable[..., LiveState],
    arguments: tuple[object, ...],
    warnings: list[str],
    classes: list[Label] | None,
) -> Parcel:
    return Parcel(rebuild(*arguments), warnings, classes)
