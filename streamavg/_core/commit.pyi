from contextlib import AbstractContextManager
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
    def reading(self) -> AbstractContextManager[None, None]: ...
    def writing(self) -> AbstractContextManager[None, None]: ...
