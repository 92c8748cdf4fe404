from collections.abc import Callable
from typing import final

from streamavg._core.commit import Plan
from streamavg._families.scores.settings import ScoreSettings
from streamavg._families.scores.table import Table

@final
class Buffer:
    def to_bytes(self) -> bytes: ...

@final
class Sum(Plan):
    def __init__(self, vocabulary: Table, new_table: Callable[[ScoreSettings], Table]) -> None: ...
