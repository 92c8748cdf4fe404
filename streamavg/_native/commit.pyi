from types import TracebackType
from typing import Self, final

from typing_extensions import disjoint_base

@disjoint_base
class Plan: ...

@final
class Assign(Plan):
    def __new__(cls, target: object, name: str, value: object) -> Self: ...

@final
class Together(Plan):
    def __new__(cls, *plans: Plan) -> Self: ...

def commit(*plans: Plan) -> None: ...

@final
class Lock:
    def writing(self) -> Self: ...
    def __enter__(self) -> None: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None: ...
