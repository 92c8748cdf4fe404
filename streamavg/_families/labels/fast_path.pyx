# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The calls that are too short to afford a Python frame. `Accumulator` inherits them."""

cimport cython
from libc.math cimport isnan

from streamavg._core.commit cimport Lock, acquire, release
from streamavg._core.count cimport to_double
from streamavg._core.guard cimport ClockGuard
from streamavg._families.labels.arithmetic cimport (
    ACCURACY, BALANCED_ACCURACY, BINARY, Factors, KAPPA, MACRO, MCC, MICRO, Read, WEIGHTED,
)
from streamavg._families.labels.labelled_store cimport LabelledStore
from streamavg._families.labels.short_batches cimport (
    as_short_list, count_labels, count_matrices, count_scores, count_sets, without_tensor,
)
from streamavg._families.labels.store_reads cimport read_live

from numpy import ndarray as array_type

from streamavg._errors import is_refusal
from streamavg._families.labels.arithmetic import factors_of
from streamavg._families.labels.formulas import RATIOS
from streamavg._state.names import default_names
from streamavg._state.small_weights import SMALL_WEIGHT, check_weight


cdef object ndarray = array_type
cdef double small_weight = SMALL_WEIGHT

cdef dict averages = {"macro": MACRO, "micro": MICRO, "weighted": WEIGHTED, "binary": BINARY}



@cython.final
@cython.internal
cdef class Named:
    """A metric that needs no snapshot."""

    cdef Read read
    cdef Factors factors

    def __cinit__(self, Read read, ratio=None):
        self.read, self.factors = read, None if ratio is None else factors_of(ratio)


cdef dict by_name = {
    "accuracy": Named(ACCURACY),
    "balanced_accuracy": Named(BALANCED_ACCURACY, RATIOS["recall"]),
    "mcc": Named(MCC),
    "kappa": Named(KAPPA),
}
for _ratio in RATIOS.values():
    for _average in averages:
        by_name[f"{_ratio.name}_{_average}"] = Named(averages[_average], _ratio)
cdef list usual_names = [  # what `metrics()` gives for single labels, without and with a pos_label
    [name.text for name in default_names(pos_label) if name.metric.needs != "scores"] for pos_label in (None, 1)
]


cdef class FastPath:
    cdef readonly Lock _lock
    cdef public ClockGuard _guard
    cdef object state
    cdef object last_ratio  # of the last average that was read
    cdef Factors last_factors
    cdef object known_columns  # the state's columns, when they were found to cover 0…known_width-1
    cdef Py_ssize_t known_width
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

    def update(self, y_true, y_pred, w=1, *, t=None, unit=None):
        """Count one sample.

        Args:
            y_true: The true label: any hashable value. In multilabel, a set of labels.
            y_pred: The predicted label, or None if the model abstained.
            w: The sample's weight, from 0 up.
            t: Its time, as a datetime or seconds since the epoch. Only a time window takes it.
            unit: With `units=True`, the id of what was sampled, such as a user or a patient.

        >>> acc = Accumulator()
        >>> acc.update("cat", "cat")
        >>> acc.update("cat", "dog", w=3)
        >>> acc.accuracy()
        0.25
        """
        if unit is None and (self.compiled is not None or not self._settings.units):
            self.count(y_true, y_pred, w, t)
        else:
            self._update(y_true, y_pred, w, t, unit)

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

    def update_many(self, y_true, y_pred, w=None, *, t=None, flatten=False, unit=None):
        """Count a batch, whole or not at all. Rows pair by position.

        Args:
            y_true: The true labels: a list, array or tensor, or a pandas, polars or Arrow column.
                In multilabel, a set of labels for each row, or a 0/1 matrix.
            y_pred: The predictions, in any of those forms. None or NaN is an abstention.
            w: One weight for all the rows, or one for each.
            t: One time for all the rows, or one for each. Only a time window takes it.
            flatten: Each element is a sample: the sides are masks of one shape, or lists of tokens
                whose rows pair up in length. `w` and `t` may then have that shape too.
            unit: With `units=True`, one id for all the rows, or one for each.

        >>> acc = Accumulator()
        >>> acc.update_many(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"])
        >>> acc.accuracy()
        0.75
        """
        if not (t is None and unit is None and flatten is False and self.count_short(y_true, y_pred, w, None, False)):
            self._update_many(y_true, y_pred, w, t, flatten, unit)

    def update_scores(self, y_true, scores, w=None, *, classes=None, threshold=None, t=None, axis=None, unit=None):
        """Count the decisions that a batch of scores gives.

        Args:
            y_true: The true labels, as in `update_many`.
            scores: Probabilities or logits, of shape (n, K), where the first maximum of each row
                wins. With `threshold`, of shape (n,) for two classes, or (n, K) in multilabel.
            w, t, unit: Weights, times and units, as in `update_many`.
            classes: The label of each column. By default a frame's column names, else the declared
                classes, else 0…K-1. For shape (n,) it is (negative, positive), by default (0, 1).
            threshold: A score at or above this is positive. In multilabel it may also be a list
                with one for each column, or a `{label: threshold}` dict.
            axis: The axis of the classes in scores of any shape, such as 1 for (N, K, H, W) or -1
                for (B, T, K). `y_true` has the other axes, and each of its elements is a sample.

        >>> acc = Accumulator()
        >>> acc.update_scores(["cat", "dog"], [[0.9, 0.1], [0.6, 0.4]], classes=["cat", "dog"])
        >>> acc.accuracy()
        0.5
        """
        cdef bint is_plain = t is None and unit is None and classes is None
        if axis is not None:  # it may only say what two axes mean anyway
            is_plain &= type(axis) is int and axis in (1, -1) and getattr(scores, "ndim", None) == 2
        if not (is_plain and self.count_short(y_true, scores, w, threshold, True)):
            self._update_scores(y_true, scores, w, classes, threshold, t, axis, unit)

    @cython.final
    cdef bint count_short(self, y_true, output, w, threshold, bint is_scored) except -1:
        """Count a short batch and return True, or change nothing."""
        cdef LabelledStore table = self.compiled
        if table is None or table.timed:
            return False
        y_true, output, w = without_tensor(y_true), without_tensor(output), without_tensor(w)
        if not table.multilabel:
            y_true, output = as_short_list(y_true), output if is_scored else as_short_list(output)
        acquire(self._lock, True)
        try:
            if w is not None and not self.has_ordinary_weight():
                return False
            if self.compiled.multilabel:
                if type(y_true) is list and type(output) is list and not is_scored:
                    return count_sets(self.compiled, y_true, output, w)
                if (is_scored and threshold is None) or not self.knows_columns(y_true):
                    return False
                return count_matrices(self.compiled, y_true, output, w, threshold)
            if is_scored:
                return count_scores(self.compiled, y_true, output, w, threshold)
            return count_labels(self.compiled, y_true, output, w)
        except (TypeError, ValueError) as error:
            if not is_refusal(error):
                raise
            return False  # the general path reads more shapes, and its refusals name the row
        finally:
            release(self._lock)

    @cython.final
    cdef bint knows_columns(self, matrix) except -1:
        """Whether this is an array whose columns are declared, or were noted by the general path."""
        if type(matrix) is not ndarray or matrix.ndim != 2:
            return False
        cdef Py_ssize_t width = matrix.shape[1]
        columns = self._columns
        if columns is not self.known_columns or width > self.known_width:
            if self._settings.classes is None and not columns.issuperset(range(width)):
                return False
            self.known_columns, self.known_width = columns, width
        return True

    @cython.final
    cdef inline object read(self, Read read, Factors factors, pos_label, double zero_division):
        """A metric from the live counts, or None if it takes a snapshot."""
        acquire(self._lock, False)
        try:
            return read_live(self.store(), read, factors, pos_label, zero_division)
        finally:
            release(self._lock)

    # These come before the methods of `Reads`, which take a snapshot.

    def _average(self, ratio, average, labels, pos_label, zero_division):
        cdef double fill = as_fill(zero_division)
        read = averages.get(average) if type(average) is str else None
        if labels is None and read is not None and fill != -1:
            if ratio is not self.last_ratio:
                factors = factors_of(ratio)
                self.last_ratio, self.last_factors = ratio, factors
            value = self.read(read, self.last_factors, 1 if pos_label is None else pos_label, fill)
            if value is not None:
                return value
        return super(FastPath, self)._average(ratio, average, labels, pos_label, zero_division)

    def _of_samples(self, name):
        cdef Named metric = by_name[name]
        value = self.read(metric.read, metric.factors, None, 0)
        return super(FastPath, self)._of_samples(name) if value is None else value

    def _live_metrics(self, names, pos_label, zero_division, prefix):
        cdef double fill = as_fill(zero_division)
        cdef LabelledStore store
        cdef Named known
        cdef dict values = {}
        if names is None and not self._settings.multilabel:
            names = usual_names[pos_label is not None]
        elif type(names) is str:
            names = (names,)
        if (type(names) is not list and type(names) is not tuple) or fill == -1:
            return None
        acquire(self._lock, False)
        try:
            store = self.store()
            for name in names:
                known = by_name.get(name) if type(name) is str else None
                if known is not None:
                    value = read_live(store, known.read, known.factors, 1 if pos_label is None else pos_label, fill)
                else:
                    value = float(store.n) if type(name) is str and name == "n" else None
                if value is None:
                    return None
                values[prefix + name] = value
        finally:
            release(self._lock)
        return values


cdef inline double as_fill(zero_division) except? -1:
    """The value of 0 / 0, or -1 for one that is left to the general path."""
    cdef double fill = zero_division if type(zero_division) in (float, int) else -1
    return fill if fill == 0 or fill == 1 or isnan(fill) else -1


cdef class FastMetric:
    """One metric of one accumulator. The river metrics inherit this."""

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
        value = self.bound().read(self.read, self.factors, self.pos_label, 0)
        return self._from_snapshot() if value is None else value
