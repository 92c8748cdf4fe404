# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The compiled stores of confusion counts. Each included file has one job."""

from libc.math cimport NAN, exp2, fabs, isnan, sqrt

from streamavg._native.commit cimport Lock, Plan, acquire, release
from streamavg._native.guard cimport ClockGuard

from streamavg._errors import in_row
from streamavg._inputs.label_lists import check_sample, refuse_indicator_lists
from streamavg._inputs.labels import label_set, plain, unhashable, without_bools
from streamavg._inputs.rounding import check_large_floats
from streamavg._inputs.times import needless_time
from streamavg._inputs.twins import are_twins, meaning, object_to_twins
from streamavg._native.loops import exact_weights

include "_native/memory.pxi"
include "_native/count.pxi"
include "_native/instant.pxi"
include "_native/bools.pxi"
include "_native/sparse_counts.pxi"
include "_native/index.pxi"
include "_native/entries.pxi"
include "_native/macro.pxi"
include "_native/count_store.pxi"
include "_native/audit.pxi"
include "_native/labelled_store.pxi"
include "_native/store_plan.pxi"
include "_native/last.pxi"
include "_native/fading.pxi"
include "_native/short.pxi"
include "_native/reads.pxi"
include "_native/fast_path.pxi"
include "_native/fast_metric.pxi"
