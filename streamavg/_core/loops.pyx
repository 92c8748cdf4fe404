# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Compiled loops that keep no state: each takes arrays and returns new ones."""

from libc.math cimport exp2, fabs, isnan

from streamavg._errors import in_row

include "memory.pxi"
include "count.pxi"
include "instant.pxi"
include "bools.pxi"
include "numbers.pxi"
include "columns.pxi"
include "condense.pxi"
include "condense_weights.pxi"
include "margins.pxi"
