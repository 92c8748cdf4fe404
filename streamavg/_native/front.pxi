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

    def _count_small(self, y_true, y_pred):
        """Count two short int64 arrays, if that is what they are and the window needs no times."""
        cdef Reader true = short_column(y_true), pred = short_column(y_pred)
        if true is None or pred is None or true.held.size != pred.held.size:
            return False
        self._lock.acquire(True)
        try:
            if self._table is None or self._state is not self._table:
                return False
            if self._table.multilabel or self._table.timed:
                return False
            true.index = pred.index = self._table.begin()
            self._table.plan_rows(new_entries(true.held.size, False), true, pred, None).run()
            return True
        finally:
            self._lock.depth -= 1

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


cdef object int64 = np.dtype(np.int64)


cdef Reader short_column(array):
    if type(array) is not ndarray or array.dtype is not int64 or array.ndim != 1 or len(array) > 8191:
        return None
    cdef Reader result = Reader.__new__(Reader)
    try:
        result.held = view(array, 8)
    except ValueError:  # strided
        return None
    result.values = <int64_t*>result.held.data
    return None if <size_t>result.values % 8 else result
