# Labels whose type matters although they equal an integer. True equals 1, so they are one class, which
# results show as True only if it always came as a bool. A large float may be a rounded integer.

from streamavg._inputs.labels import has_bools

cdef object numpy_bool = np.bool_, numpy_scalar = np.generic


cdef inline bint spelled_with_bools(label) except -1:
    if type(label) is bool or type(label) is numpy_bool:
        return True
    if isinstance(label, (int, float, str, numpy_scalar)):
        return False
    return has_bools(label)  # a tuple, or another library's scalar


cdef inline bint is_large_float(double label) noexcept:
    """Whether it stands for more than one integer: it is finite, and 2**53 or more in size."""
    return (label >= 2.0**53 or label <= -2.0**53) and label - label == 0
