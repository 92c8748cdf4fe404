# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""The calls that are too short to afford a Python frame. ScoreAccumulator inherits them."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t, uint8_t

from streamavg._core.commit cimport Lock, Plan, acquire, release
from streamavg._core.count cimport Count, is_one, is_zero, read_weight, to_double
from streamavg._core.memory cimport View, memory, resized, view
from streamavg._families.scores.bins cimport ADD, Bins, Room, fit
from streamavg._families.scores.block cimport COLUMN, UNKNOWN, Block
from streamavg._families.scores.counting cimport count_block
from streamavg._families.scores.reading cimport matrix_block, sample_block
from streamavg._families.scores.running cimport class_roc, running_precision
from streamavg._families.scores.store cimport ScoreTable
from streamavg._families.scores.table cimport COUNTED, IMPROBABLE, LOG_LOSS, TOP, UNLIMITED, WEIGHT
from streamavg._families.scores.table cimport Row, Table, room_in

import numpy as np

from streamavg._state.small_weights import SMALL_WEIGHT

cdef object ndarray = np.ndarray, int64 = np.dtype(np.int64)
cdef object float32 = np.dtype(np.float32), float64 = np.dtype(np.float64)
cdef object boolean = np.dtype(bool), uint8 = np.dtype(np.uint8)
cdef tuple BOOLS_BY_BYTE = (False,) + (True,) * 255
cdef double small_weight = SMALL_WEIGHT  # a smaller one may need a warning
cdef object tensor = None  # torch's class, once one has come

ctypedef fused Cell:
    uint8_t
    int64_t
    float
    double


cdef class ScoreFastPath:
    cdef readonly Lock _lock
    cdef object state
    cdef ScoreTable compiled  # the state itself if it is compiled, else None
    cdef bint is_whole_stream  # whether it is compiled and has no window

    def __cinit__(self):
        self._lock = Lock.__new__(Lock)

    @property
    def _state(self):
        if self.compiled is not None and self.compiled.is_unsettled:
            settle(self.compiled)
        return self.state

    @_state.setter
    def _state(self, state):
        self.state, self.compiled = state, state if isinstance(state, ScoreTable) else None
        self.is_whole_stream = self.compiled is not None and self.compiled.settings.window is None

    @cython.final
    cdef inline ScoreTable store(self):
        if self.compiled is None:
            return self.state.store
        if self.compiled.is_unsettled:
            settle(self.compiled)
        return self.compiled

    def update(self, y_true, score, w=1, *, t=None, unit=None):
        """Count one sample.

        Args:
            y_true: The true label. In multilabel, a set of labels.
            score: The positive class's score, a row with one for each class, or a
                `{label: score}` dict, in which a missing class has the score 0.
            w: The sample's weight, from 0 up.
            t: Its time, as a datetime or seconds since the epoch. Only a time window takes it.
            unit: The id of what was sampled independently, such as a patient. It needs `units=True`.

        >>> acc = ScoreAccumulator()
        >>> acc.update("cat", {"cat": 0.8, "dog": 0.2})
        >>> acc.update("dog", {"cat": 0.6, "dog": 0.4})
        >>> acc.roc_auc("macro"), acc.at().accuracy()
        (1.0, 0.5)
        """
        cdef Count weight
        cdef Block block
        cdef ScoreTable table = self.compiled
        cdef bint is_usual = type(w) is int or (isinstance(w, float) and <double>w >= small_weight)
        if table is None or t is not None or unit is not None or not is_usual:
            self._update(y_true, score, w, t, unit)
            return
        acquire(self._lock, True)
        try:
            table = self.compiled  # another thread may have reset it meanwhile
            read_weight(w, &weight)
            table.begin()
            block = sample_block(table, y_true, score, weight, 1)
            if self.is_whole_stream and needs_no_plan(table, block):
                count_block(table, block, 0, 1, ADD, NULL)
            else:
                table.plan_blocks(block).commit()
        finally:
            release(self._lock)

    def update_many(self, y_true, scores, w=None, *, classes=None, axis=None, t=None, unit=None):
        """Count a batch, whole or not at all. Rows pair by position.

        Args:
            y_true: The true labels: a list, array or tensor, or a pandas, polars or Arrow column.
                In multilabel, a set of labels for each row, or a 0/1 matrix, in which NaN or
                an ignored value leaves a cell out.
            scores: Probabilities or logits: the positive class's, of shape (n,), or every
                class's, as an array, tensor or frame of shape (n, K), or a column of lists or dicts.
            w: One weight for all the rows, or one for each.
            classes: The label of each column. By default a frame's column names, else the
                declared classes, else 0…K-1.
            axis: The class axis of scores of any shape. `y_true` has the other axes.
            t: One time for all the rows, or one for each. Only a time window takes it.
            unit: One unit's id for all the rows, or one for each. It needs `units=True`.

        >>> acc = ScoreAccumulator()
        >>> acc.update_many([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
        >>> acc.roc_auc("binary")
        0.75
        """
        if w is None and classes is None and axis is None and t is None and unit is None:
            truths, values = as_plain_array(y_true), as_plain_array(scores)
            if truths is not None and values is not None and self.count_arrays(truths, values):
                return
        self._update_many(y_true, scores, w, classes, axis, t, unit)

    @cython.final
    cdef bint count_arrays(self, truths, scores) except -1:
        """Count plain arrays, or return False and change nothing."""
        cdef ScoreTable table
        cdef Plan plan
        labels = None
        if scores.dtype is not float32 and scores.dtype is not float64:
            return False
        if not (scores.ndim == 1 or (scores.ndim == 2 and scores.shape[1] > 1)):
            return False
        if truths.ndim == 0 or not 0 < len(truths) == len(scores):
            return False
        acquire(self._lock, True)
        try:
            table = self.compiled
            if table is None:
                return False
            if table.multilabel:
                truths = as_marks(table, truths, scores)
            elif truths.ndim != 1:
                return False
            elif truths.dtype is not int64:
                truths, labels = as_codes(truths)
            if truths is None:
                return False
            table.begin()
            block = matrix_block(table, truths, labels, scores, None, None, None, None)
            plan = table.plan_blocks(block)
            if self.is_whole_stream and table.samples[COUNTED] // 4 < table.limit < UNLIMITED:
                table.is_unsettled = True
            elif table.is_unsettled:
                settle(table)
            plan.commit()
            return True
        finally:
            release(self._lock)

    @cython.final
    cdef inline double running_area(self, bint is_roc) except? -1:
        cdef ScoreTable table
        cdef Py_ssize_t row
        acquire(self._lock, False)
        try:
            table = self.store()
            if not (table.is_column and table.live):
                return NAN
            if table.layout is not None and table.layout.form == COLUMN:
                row = table.layout.rows[0]
            else:
                row = table.index[table.settings.positive]
            return class_roc(table, row).value if is_roc else running_precision(table, row)
        finally:
            release(self._lock)


def running_roc_auc(ScoreFastPath acc not None):
    """The ROC AUC of one column of scores as a plain float, or NaN."""
    return acc.running_area(True)


def running_average_precision(ScoreFastPath acc not None):
    """The same for average precision. It is NaN too wherever there is no quick way."""
    return acc.running_area(False)


def running_log_loss(ScoreFastPath acc not None):
    """The log loss of single labels, or NaN if there is none or it must be refused."""
    cdef ScoreTable table
    acquire(acc._lock, False)
    try:
        table = acc.store()
        if table.multilabel or not is_zero(table.totals[IMPROBABLE]):
            return NAN
        return table.loss(LOG_LOSS) / to_double(table.totals[WEIGHT], table.is_faded)
    finally:
        release(acc._lock)


cdef int settle(Table table) except -1:
    """Bring every class's bins within their limit. Nothing else may see the table before this.

    Just past its limit, each coarser level frees only a few bins. So a young table that takes batch
    after batch is left to fill its spare room, and then skips those levels. The result is the same.
    """
    cdef Py_ssize_t row
    cdef Bins* bins
    cdef Room room
    for row in range(TOP, table.capacity):
        bins = &table.top.bins if row == TOP else &table.rows[row].bins
        room = room_in(table, table.top_limit if row == TOP else table.limit, NULL)
        if bins.count > room.limit:
            room.spare = <char*>resized(NULL, bins.count + 1, bins.stride)
            fit(bins, &room)
            PyMem_Free(room.spare)
    table.is_unsettled = False
    return 0


cdef inline bint has_room(const Bins* bins, Py_ssize_t limit) noexcept:
    return bins.count < min(limit, bins.capacity // 2)


cdef inline bint needs_no_plan(Table table, Block block) noexcept:
    """Whether one sample with the weight 1 finds all its classes, and room for each new bin."""
    cdef Py_ssize_t j
    cdef Row* row
    if block.truths[0] < 0 or block.marks != NULL or not is_one(block.weights[0]):
        return False
    if (max(table.totals[WEIGHT].whole, <uint64_t>table.samples[COUNTED]) + 1) >> 31:
        return False
    for j in range(block.layout.width):
        row = table.rows + block.layout.rows[j]
        if not (row.mentions and has_room(&row.bins, table.limit)):
            return False
    if not table.rows[block.truths[0] >> 1].mentions:
        return False
    return table.is_column or (
        has_room(&table.top.bins, table.top_limit) and has_room(&table.pairs, UNLIMITED)
    )


cdef tuple as_codes(truths):
    """Narrow integers or bools as `matrix_block` takes them, with their labels. Else None twice."""
    kind = truths.dtype.kind
    if kind == "b":
        return truths, BOOLS_BY_BYTE
    if kind not in "iu" or truths.itemsize == 8:
        return None, None
    return truths if kind == "u" and truths.itemsize == 1 else truths.astype(int64), None


cdef object as_marks(Table table, truths, scores):
    """A multilabel truth of the scores' own shape as marks, or None if it needs more care."""
    if truths.ndim != 2 or truths.shape != scores.shape:
        return None
    if table.ignore and not table.ignore.isdisjoint(table.settings.classes or range(scores.shape[1])):
        return None
    dtype = truths.dtype
    if dtype is not int64 and dtype is not float32 and dtype is not float64 and dtype is not boolean:
        if dtype.kind not in "iu" or dtype.itemsize == 8:
            return None
        truths, dtype = truths.astype(int64), int64
    marks = np.empty(truths.shape, uint8)
    cdef View given = view(truths, dtype.itemsize)
    cdef uint8_t* out = <uint8_t*>memory(marks)
    if dtype is boolean:
        is_read = read_marks(table, <uint8_t*>given.data, given.size, out)
    elif dtype is int64:
        is_read = read_marks(table, <int64_t*>given.data, given.size, out)
    elif dtype is float32:
        is_read = read_marks(table, <float*>given.data, given.size, out)
    else:
        is_read = read_marks(table, <double*>given.data, given.size, out)
    return marks if is_read else None


cdef bint read_marks(Table table, const Cell* cells, Py_ssize_t size, uint8_t* marks) except -1:
    cdef Py_ssize_t i
    cdef Cell ignored = 0  # the last value that was found to stand for an unknown cell
    for i in range(size):
        marks[i] = cells[i] == 1
        if cells[i] != marks[i]:
            if cells[i] == cells[i] and cells[i] != ignored:
                ignored = cells[i]
                if Cell is uint8_t or ignored not in table.ignore:
                    return False
            marks[i] = UNKNOWN
    return True


cdef object as_plain_array(values):
    """An array or a CPU tensor as an array that the loops can read in place, or else None."""
    global tensor
    if type(values) is not ndarray:
        if type(values) is not tensor:
            if type(values).__name__ != "Tensor" or type(values).__module__ != "torch":
                return None
            tensor = type(values)
        try:
            values = values.numpy()
        except (TypeError, RuntimeError):  # it has a gradient, another device or an unusual dtype
            return None
    flags = values.flags
    return values if flags.c_contiguous and flags.aligned else None
