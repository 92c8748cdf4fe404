"""A state on its way between the workers of one job."""

from typing import Any

from streamavg._state.stream import LiveState


class Parcel:
    """Pickles a state as its arrays where it can, which is far quicker than the stored document.

    That document is sorted, and written to outlive this version. A parcel need be neither.
    """

    def __init__(self, state: LiveState) -> None:
        self.state = state

    def __reduce__(self) -> tuple[Any, ...]:
        quick = self.state._reduce_quickly()
        return (Parcel, (self.state,)) if quick is None else (_unpack, quick)


def _unpack(rebuild: Any, arguments: tuple[Any, ...]) -> Parcel:
    return Parcel(rebuild(*arguments))
