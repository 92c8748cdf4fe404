from streamavg._families.scores.table cimport Table


cdef bint adds_up(Table table) noexcept
