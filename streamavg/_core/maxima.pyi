from typing import Any

import numpy as np
from numpy.typing import NDArray

def first_maxima(scores: NDArray[Any]) -> tuple[NDArray[np.int64], bool]: ...
def first_maxima_across(scores: NDArray[Any]) -> tuple[NDArray[np.int64], bool]: ...
