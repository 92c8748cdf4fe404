# cython: language_level=3, auto_pickle=False, autotestdict=False
"""`update` and `get` of the river metrics of scores, for which a Python frame costs too much."""


cdef class FastScores:
    cdef object count, read  # methods of the accumulator
    cdef object positive  # the class that is scored against the rest, or None to score them all

    def _bind(self, count, read, positive):
        """Say what `update` and `get` call. `read` gives NaN to leave it to `_from_snapshot`."""
        self.count, self.read, self.positive = count, read, positive

    def update(self, y_true, y_pred, w=1):
        """Count one sample.

        Args:
            y_true: The true label.
            y_pred: A `{label: probability}` dict or, for a binary metric, the positive's score.
            w: The sample's weight, from 0 up.
        """
        try:
            if self.positive is not None:
                if type(y_pred) is not float:
                    score = (<dict>y_pred).get(self.positive) if type(y_pred) is dict else None
                    y_pred = self._score(y_pred) if score is None else score
                if type(y_true) is bool or (type(y_true) is int and 0 <= y_true <= 1):
                    y_true = y_true == self.positive
                else:
                    y_true = self._is_positive(y_true)
            self.count(y_true, y_pred, w)
        except Exception:
            self._after_refusal()
            raise

    def get(self):
        """Return the metric's value now, or 0.0 until it has one."""
        value = self.read()
        if <double>value == <double>value:
            return value
        value = float(self._from_snapshot())
        return value if value == value else 0.0
