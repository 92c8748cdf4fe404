# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The compiled stores of confusion counts. Each included file has one job."""

from libc.math cimport NAN, exp2, fabs, isnan, sqrt

from streamavg._core.commit cimport Lock, Plan, acquire, release
from streamavg._core.guard cimport ClockGuard

from streamavg._errors import in_row
from streamavg._inputs.label_lists import check_sample, refuse_indicator_lists
from streamavg._inputs.labels import label_set, plain, unhashable, without_bools
from streamavg._inputs.rounding import check_large_floats
from streamavg._inputs.times import needless_time
from streamavg._inputs.twins import are_twins, meaning, object_to_twins
from streamavg._core.loops import exact_weights

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from streamavg._core.clock cimport Instant, is_later, read_instant
from streamavg._core.count cimport Count, Increment, MOST_WEIGHT, Margins, as_faded, bump, exact
from streamavg._core.count cimport faded, grow_total, is_one, is_zero, less, minus, negated
from streamavg._core.count cimport read_weight, rounded, scaled, to_double
from streamavg._core.memory cimport View, copied, memory, prefetch, resized, view, zeroed

import numpy as np

include "../../_core/bools.pxi"
include "../../_core/sparse_counts.pxi"
include "index.pxi"
include "entries.pxi"
include "macro.pxi"
include "count_store.pxi"
include "audit.pxi"
include "labelled_store.pxi"
include "store_plan.pxi"
include "last.pxi"
include "fading.pxi"
include "short.pxi"
include "reads.pxi"
include "fast_path.pxi"
include "fast_metric.pxi"
