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

include "../../_core/memory.pxi"
include "../../_core/count.pxi"
include "../../_core/instant.pxi"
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
