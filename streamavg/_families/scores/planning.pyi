from typing import final

from typing_extensions import disjoint_base

from streamavg._core.commit import Plan

@disjoint_base
class Change(Plan): ...

@final
class Counting(Change): ...
