# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Compiled loops that keep no state: each takes arrays and returns new ones."""

from libc.math cimport exp2, fabs, isnan

from streamavg._errors import in_row

cimport cython
from libc.stdint cimport INT64_MAX, int16_t, int32_t, int64_t, int8_t, uint32_t, uint64_t, uint8_t

from streamavg._core.clock cimport Instant, earliest_seconds, from_seconds, is_later, latest_seconds
from streamavg._core.clock cimport read_instant
from streamavg._core.count cimport Count, Increment, MOST_WEIGHT, Margins, bad_weight, bump, exact
from streamavg._core.count cimport is_one, is_zero, read_weight, rounded, scaled, to_double
from streamavg._core.memory cimport View, memory, prefetch, view

import numpy as np

include "bools.pxi"
include "numbers.pxi"
include "columns.pxi"
include "condense.pxi"
include "condense_weights.pxi"
include "margins.pxi"
