"""A state on its way between the workers of one job."""

from collections.abc import Callable

from streamavg._inputs.labels import Label, brief
from streamavg._state.stream import Inside, LiveState


class Parcel:
    """A state, which it pickles as its arrays where it can: far quicker than the stored document.

    That document is sorted, and written to outlive this version. A parcel need be neither.
    """

    def __init__(self, state: LiveState, classes: list[Label] | None = None) -> None:
        self.state = state
        self.classes = classes  # of listed columns of scores, where the truths had to tell them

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
        self.state += other.state

    def result(self) -> LiveState:
        state = self.state
        if state.late:  # a frame's rows have no order of arrival, so none is late
            state = state.copy()  # the engine may have cached the original
            Inside(state).contents.late = 0
        return state

    def __reduce__(self) -> tuple[object, ...]:
        quick = Inside(self.state).reduce_quickly()
        if quick is None:
            return Parcel, (self.state, self.classes)
        return _unpack, (*quick, self.classes)


def _unpack(
    rebuild: Callable[..., LiveState], arguments: tuple[object, ...], classes: list[Label] | None
) -> Parcel:
    return Parcel(rebuild(*arguments), classes)
