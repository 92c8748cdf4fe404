# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The compiled tables behind `ScoreAccumulator`. docs/scores.md explains the method."""

# Code that an update reaches has no comprehension and no starred list: with those, Cython 3.3 frees
# an object twice if memory runs out.

from cpython.ref cimport Py_REFCNT
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, floor, log1p, nextafter
from libc.stdint cimport INT64_MIN

from streamavg._core.commit cimport Lock, Plan, acquire, release

from streamavg._errors import in_row
from streamavg._families.scores.samples import missing_truth, multilabel_sample, nan_score
from streamavg._families.scores.samples import read_number, read_row
from streamavg._inputs.labels import plain, sort_order, without_bools
from streamavg._state.small_weights import SMALL_WEIGHT

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from streamavg._core.count cimport Count, FADED_OUT, MOST_WEIGHT, TWO_64, as_faded, bump, exact
from streamavg._core.count cimport faded, grow_total, is_one, is_zero, less, minus, negated
from streamavg._core.count cimport read_weight, scaled, to_double
from streamavg._core.memory cimport View, copied, memory, prefetch, resized, view, zeroed

import numpy as np

include "keys.pxi"
include "order.pxi"
include "ranking.pxi"
include "bins.pxi"
include "areas.pxi"
include "block.pxi"
include "table.pxi"
include "reading.pxi"
include "terms.pxi"
include "counting.pxi"
include "unweighted.pxi"
include "planning.pxi"
include "merging.pxi"
include "last.pxi"
include "fast_path.pxi"
