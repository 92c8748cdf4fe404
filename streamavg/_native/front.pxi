# The calls that are too short to afford a Python frame. Accumulator inherits them.


cdef class Front:
    cdef readonly Lock _lock
    cdef readonly object _state  # a Table, or the buckets of a time window
    cdef readonly Table _table  # the counts that reads see

    def __cinit__(self):
        self._lock = Lock.__new__(Lock)

    def _hold(self, state, Table table not None):
        self._state, self._table = state, table

    def update(self, y_true, y_pred, w=1, *, t=None):
        """Count one sample of weight `w`. A time window needs its time, `t`."""
        self._lock.acquire(True)
        try:
            if self._table is not None and self._state is self._table:
                self._table.count_one(y_true, y_pred, w, t)
            else:
                self._state.update(y_true, y_pred, w, t)
        finally:
            self._lock.depth -= 1

    def update_many(self, y_true, y_pred, w=None, *, t=None):
        """Count a batch: lists, arrays, tensors, or pandas, polars or Arrow columns.

        Rows pair by position. `w` and `t` are one value, or one for each row.
        """
        cdef Py_ssize_t n = short_length(y_true)
        if n > 0 and t is None and short_length(y_pred) == n and (w is None or short_length(w) == n):
            self._lock.acquire(True)
            try:
                if self._state is self._table and count_short(self._table, y_true, y_pred, w, n):
                    return
            except (TypeError, ValueError) as error:
                if type(error) not in (TypeError, ValueError):
                    raise
                # The long way knows more shapes, and words its refusals for a batch.
            finally:
                self._lock.depth -= 1
        self._update_many(y_true, y_pred, w, t)

    def _average(self, ratio, average, labels, pos_label, zero_division):
        """A macro average costs only the classes that changed since the last one."""
        cdef double fill = zero_division if type(zero_division) in (float, int) else -1
        if labels is None and type(average) is str and average == "macro" and (
            fill == 0 or fill == 1 or isnan(fill)
        ):
            self._lock.acquire(False)
            try:
                value = None if self._table is None else self._table.macro(ratio, fill)
            finally:
                self._lock.depth -= 1
            if value is not None:
                return value
        return self._other_average(ratio, average, labels, pos_label, zero_division)
