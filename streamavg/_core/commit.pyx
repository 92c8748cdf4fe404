# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""How a state is changed whole or not at all: plans, and the lock that they are made under."""

cimport cython

include "plan.pxi"
include "lock.pxi"
