# One metric of one accumulator, updated and read with no Python frame. The river metrics inherit this.


cdef class FastMetric:
    cdef FastPath source
    cdef Read read
    cdef Factors factors
    cdef object pos_label

    def _bind(self, FastPath source not None, Read read, Factors factors not None, pos_label):
        """Say what `update` counts in, and what `get` reads."""
        self.source, self.read, self.factors, self.pos_label = source, read, factors, pos_label

    @cython.final
    cdef inline FastPath bound(self):
        if self.source is None:
            raise AttributeError("this metric has no accumulator: its __init__ was not called")
        return self.source

    def update(self, y_true, y_pred, w=1):
        """Count one sample.

        Args:
            y_true: The true label: any hashable value.
            y_pred: The predicted label, or None if the model abstained.
            w: The sample's weight, from 0 up.
        """
        cdef FastPath source = self.bound()
        try:
            source.count(y_true, y_pred, w, None)
        except Exception:
            self._after_refusal()
            raise

    def get(self):
        """Return the metric's value now, or 0.0 if nothing has been counted."""
        value = self.bound().read(self.read, self.factors, self.pos_label, 0, True)
        return self._from_snapshot() if value is None else value
