# The calls that are too short to afford a Python frame. Accumulator inherits them.

from streamavg._state.small_weights import SMALL_WEIGHT, check_weight

cdef double small_weight = SMALL_WEIGHT
cdef dict averages = {"macro": MACRO, "micro": MICRO, "weighted": WEIGHTED, "binary": BINARY}


cdef class FastPath:
    cdef readonly Lock _lock
    cdef public ClockGuard _guard
    cdef object state
    cdef object last_ratio  # of the last average that was read
    cdef Factors last_factors
    cdef LabelledStore compiled  # the state itself if it is compiled, else None

    def __cinit__(self):
        self._lock = Lock.__new__(Lock)

    @property
    def _state(self):
        return self.state

    @_state.setter
    def _state(self, state):
        self.state, self.compiled = state, state if isinstance(state, LabelledStore) else None

    @property
    def _store(self):
        return self.store()

    @cython.final
    cdef inline LabelledStore store(self):
        return self.state.store if self.compiled is None else self.compiled

    @cython.final
    cdef inline bint has_ordinary_weight(self) noexcept:
        """Whether it is clear that weights too small to count would not matter here."""
        return self.compiled is not None and (
            to_double(self.compiled.weight, self.compiled.is_faded) >= small_weight
        )

    def update(self, y_true, y_pred, w=1, *, t=None):
        """Count one sample.

        Args:
            y_true: The true label: any hashable value. In multilabel, a set of labels.
            y_pred: The predicted label, or None if the model abstained.
            w: The sample's weight, from 0 up.
            t: Its time, as a datetime or seconds since the epoch. Only a time window takes it.

        >>> acc = Accumulator()
        >>> acc.update("cat", "cat")
        >>> acc.update("cat", "dog", w=3)
        >>> acc.accuracy()
        0.25
        """
        self.count(y_true, y_pred, w, t)

    @cython.final
    cdef inline int count(self, y_true, y_pred, w, t) except -1:
        acquire(self._lock, True)
        try:
            if self._guard is not None:
                self._guard.check(t)
            if type(w) is not int and not (isinstance(w, float) and <double>w >= small_weight):
                if not self.has_ordinary_weight():
                    check_weight(self._family, self._settings, self.state, y_true, w)
            if self.compiled is not None:
                self.compiled.count_one(y_true, y_pred, w, t)
            else:
                self.state.update(y_true, y_pred, w, t)
            if self._guard is not None:
                self._guard.accept()
        finally:
            release(self._lock)
        return 0

    def update_many(self, y_true, y_pred, w=None, *, t=None, flatten=False):
        """Count a batch, whole or not at all. Rows pair by position.

        Args:
            y_true: The true labels: a list, array or tensor, or a pandas, polars or Arrow column.
                In multilabel, a set of labels for each row, or a 0/1 matrix.
            y_pred: The predictions, in any of those forms. None or NaN is an abstention.
            w: One weight for all the rows, or one for each.
            t: One time for all the rows, or one for each. Only a time window takes it.
            flatten: Each element is a sample: the sides are masks of one shape, or lists of tokens
                whose rows pair up in length. `w` and `t` may then have that shape too.

        >>> acc = Accumulator()
        >>> acc.update_many(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"])
        >>> acc.accuracy()
        0.75
        """
        true, pred, weights = without_tensor(y_true), without_tensor(y_pred), without_tensor(w)
        cdef Py_ssize_t n = short_length(true) if flatten is False else 0
        if n > 0 and t is None and short_length(pred) == n and (w is None or short_length(weights) == n):
            acquire(self._lock, True)
            try:
                if (w is None or self.has_ordinary_weight()) and count_short(
                    self.compiled, true, pred, weights, n
                ):
                    return
            except (TypeError, ValueError) as error:
                if type(error) not in (TypeError, ValueError):
                    raise
                # The general path reads more shapes, and its refusals name the row.
            finally:
                release(self._lock)
        self._update_many(y_true, y_pred, w, t, flatten)

    @cython.final
    cdef inline object read(
        self, Read read, Factors factors, pos_label, double zero_division, bint may_be_absent
    ):
        """A metric from the live counts, or None if it takes a snapshot. See reads.pxi."""
        acquire(self._lock, False)
        try:
            return read_live(self.store(), read, factors, pos_label, zero_division, may_be_absent)
        finally:
            release(self._lock)

    # These come before the methods of `Reads`, which take a snapshot.

    def _average(self, ratio, average, labels, pos_label, zero_division):
        cdef double fill = zero_division if type(zero_division) in (float, int) else -1
        read = averages.get(average) if type(average) is str else None
        if labels is None and read is not None and (fill == 0 or fill == 1 or isnan(fill)):
            if ratio is not self.last_ratio:
                factors = factors_of(ratio)
                self.last_ratio, self.last_factors = ratio, factors
            value = self.read(read, self.last_factors, pos_label, fill, False)
            if value is not None:
                return value
        return super(FastPath, self)._average(ratio, average, labels, pos_label, zero_division)

    def _accuracy(self):
        value = self.read(ACCURACY, None, None, 0, False)
        return super(FastPath, self)._accuracy() if value is None else value

    def _agreement(self, name):
        value = self.read(MCC if name == "mcc" else KAPPA, None, None, 0, False)
        return super(FastPath, self)._agreement(name) if value is None else value
