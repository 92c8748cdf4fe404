# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The compiled core: only what must be fast. Each included file has one job."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.datetime cimport datetime, import_datetime, timedelta
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Realloc
from libc.math cimport exp2, fabs, fma, isnan, rint
from libc.stdint cimport INT64_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from datetime import timezone
from operator import index as whole_number
from time import sleep

import numpy as np

from streamavg import _times
from streamavg._labels import has_bools, label_set, plain, spelled_number, unhashable, without_bools
from streamavg._labels import look_like_indicators, refuse_indicator_lists, twins
from streamavg._times import instant, needless_time

import_datetime()

cdef object ndarray = np.ndarray, numpy_bool = np.bool_, numpy_scalar = np.generic

include "_native/memory.pxi"
include "_native/count.pxi"
include "_native/cells.pxi"
include "_native/index.pxi"
include "_native/entries.pxi"
include "_native/instant.pxi"
include "_native/macro.pxi"
include "_native/tally.pxi"
include "_native/audit.pxi"
include "_native/table.pxi"
include "_native/plan.pxi"
include "_native/last.pxi"
include "_native/fading.pxi"
include "_native/columns.pxi"
include "_native/condense.pxi"
include "_native/margins.pxi"
include "_native/short.pxi"
include "_native/lock.pxi"
include "_native/front.pxi"
