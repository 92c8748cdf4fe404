from collections.abc import Callable
from typing import Any, final

from typing_extensions import disjoint_base

from streamavg._core.commit import Lock
from streamavg._inputs.arrays import Ints
from streamavg._inputs.labels import Label

@final
class KeyIndex:
    listed: list[Label]
    update: Callable[[int, object, object], None] | None
    plan_one: Callable[[int, object, object, object], object] | None
    room: int
    @property
    def is_mixed(self) -> bool: ...
    def find(self, key: Label) -> int: ...
    def number(self, key: Label) -> int: ...
    def numbers_of(self, values: Ints, names: list[Label] | None, room: int) -> Ints | None: ...

@disjoint_base
class GroupedPath:
    _state: Any
    @property
    def _lock(self) -> Lock: ...
    def update(self, key: Label, *args: object, **kwargs: object) -> None: ...

def as_rows(names: list[str], columns: list[list[Label]]) -> list[dict[str, Any]]: ...
