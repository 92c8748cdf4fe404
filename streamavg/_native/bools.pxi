# True equals 1, so they are one class. Results show it as True only if it always came as a bool.

from streamavg._inputs.labels import has_bools

cdef object numpy_bool = np.bool_, numpy_scalar = np.generic


cdef inline bint spelled_with_bools(label) except -1:
    if type(label) is bool or type(label) is numpy_bool:
        return True
    if isinstance(label, (int, float, str, numpy_scalar)):
        return False
    return has_bools(label)  # a tuple, or another library's scalar
