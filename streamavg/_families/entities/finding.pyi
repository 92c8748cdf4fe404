from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from streamavg._inputs.arrays import Ints

_Codes = NDArray[np.int32]

ROLES: tuple[int, int, int, int]
NO_CODE: int
IGNORED_CODE: int
TYPE_STEP: int

def tag_codes(values: Ints, code_of: Callable[[int], int]) -> _Codes: ...
def find_entities(
    true_codes: _Codes, pred_codes: _Codes, lengths: Ints
) -> tuple[_Codes, _Codes, Ints] | None: ...
def listed_codes(
    sentences: Sequence[Sequence[object]], lengths: Ints, code_of: Callable[[object], int]
) -> _Codes: ...
