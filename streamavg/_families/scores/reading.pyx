# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""A user's samples as blocks. Every refusal about a sample is raised here, before any change."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from streamavg._core.count cimport Count, as_faded, exact, faded, is_zero, scaled
from streamavg._core.memory cimport View, resized, view
from streamavg._families.scores.block cimport COLUMN, IGNORED, MAPPING, MATRIX, WEIGHTLESS, Block
from streamavg._families.scores.block cimport Form, Layout, Score, new_block, score_at
from streamavg._families.scores.table cimport COUNTED, Table
from streamavg._families.scores.terms cimport SLACK

import numpy as np

from streamavg._errors import in_row
from streamavg._families.scores.samples import is_float32, missing_truth, multilabel_sample
from streamavg._families.scores.samples import nan_score, read_number, read_row
from streamavg._families.scores.samples import refuse_partial_logits
from streamavg._inputs.labels import plain, sort_order
from streamavg._inputs.rounding import check_not_lost

ctypedef fused Truth:
    uint8_t
    int64_t


cdef inline Layout layout_for(Table table, Form form, names, Py_ssize_t width):
    cdef Layout layout = table.layout
    if table.live and table.is_column != (form == COLUMN):
        raise table.settings.mixed_forms(table.is_column)
    if layout is not None and layout.form == form and layout.width == width:
        if layout.names is names or layout.names == names:
            return layout
    return new_layout(table, form, names, width)


cdef Layout new_layout(Table table, Form form, names, Py_ssize_t width):
    cdef Py_ssize_t j
    if form != COLUMN:
        table.settings.check_size(width)
    if form == COLUMN:
        labels = [table.settings.column_class()]
    elif names is None:
        labels = table.settings.unnamed_columns(width, table.classes())
    else:
        labels = list(map(plain, names))
    cdef Layout layout = Layout.__new__(Layout)
    layout.form, layout.width, layout.names, layout.members = form, width, names, frozenset(labels)
    if len(layout.members) != width or len(labels) != width:
        raise ValueError("two scores of one sample belong to the same class: give each one score")
    layout.rows = <int32_t*>resized(NULL, 2 * width, sizeof(int32_t))
    layout.order = layout.rows + width
    for j in range(width):
        layout.rows[j] = table.row_of(labels[j])
    for j, column in enumerate(sort_order(labels) if width > 1 else range(width)):
        layout.order[<Py_ssize_t>column] = j
    table.layout = layout
    return layout


cdef int32_t truth_of(Table table, Layout layout, given) except -3:
    cdef bint is_plain = type(given) is int or type(given) is bool or type(given) is str
    label = given if is_plain else plain(given)
    if not is_plain and label not in (0, 1):
        check_not_lost(given, table.ignore)
    if label is None:
        raise missing_truth()
    if table.ignore and label in table.ignore:
        return IGNORED
    if layout.form == MATRIX and label not in layout.members:
        table.settings.check_unscored(label, layout.members)
    cdef Py_ssize_t row = table.index.get(label, -1)
    if layout.form == COLUMN and row != layout.rows[0]:
        if row < 0 or not (table.rows[row].mentions or row == table.negative):
            others = [] if table.negative < 0 else [table.labels[table.negative]]
            if others or table.live or label != 0 or table.settings.pos_label is not None:
                table.settings.check_two_classes(list(table.classes()) + others + [label])
            row = table.negative = table.row_of(label)
    elif row < 0:
        table.settings.check_late_truth(label, layout.members)
        row = table.row_of(label)
    return 2 * row + (type(label) is bool)


cdef inline Count in_units(Table table, Count weight, double factor) noexcept:
    return scaled(as_faded(weight), factor) if table.is_faded else weight


cdef inline double number(score) except? -1:
    cdef double value = score if type(score) is float else read_number(score)
    if value != value:
        raise nan_score()
    return value


cdef Block scores_block(Table table, y_true, score):
    """One sample, all but its weight and a single label's truth."""
    cdef Block block
    cdef Form form = MAPPING
    cdef Py_ssize_t j, keys = 0
    cdef list values
    cdef bint was_float32 = False
    marks = names = None
    if type(score) is not float and type(score) is not dict:
        was_float32 = not isinstance(score, float) and is_float32(score)
        score = float(score) if isinstance(score, float) else read_row(score)
        if type(score) is tuple and len(score[1]) == 1 and not table.multilabel:
            score = read_number(score[1][0])
    if type(score) is float and not table.multilabel:
        block = new_block(layout_for(table, COLUMN, None, 1), 1, False)
        (<double*>block.scores)[0] = number(score)
    else:
        if table.multilabel:
            form, (names, values, marks, keys) = MATRIX, multilabel_sample(
                table.settings, y_true, score, table.classes
            )
        elif type(score) is dict:
            names, values = tuple(<dict>score), list((<dict>score).values())
            keys = len(values)
        else:
            form, (names, values) = MATRIX, score
        block = new_block(layout_for(table, form, names, len(values)), 1, table.multilabel)
        for j in range(block.layout.width):
            (<double*>block.scores)[j] = number(values[j])
            if type(values[j]) is not float and not was_float32:
                was_float32 = is_float32(values[j])
            if block.marks:
                block.marks[j] = marks[j]
    block.was_float32, block.keys = was_float32, keys
    return block


cdef inline Block any_sample_block(Table table, y_true, score, Count weight, double factor):
    cdef Block block = scores_block(table, y_true, score)
    block.truths[0] = 0 if table.multilabel else truth_of(table, block.layout, y_true)
    block.weights[0], block.factor = in_units(table, weight, factor), factor
    if block.truths[0] >= 0 and is_zero(block.weights[0]):
        block.truths[0] = WEIGHTLESS
    return block


cdef Block sample_block(Table table, y_true, score, Count weight, double factor):
    cdef Block block = any_sample_block(table, y_true, score, weight, factor)
    if block.keys:
        check_keys(table, block)
        check_negatives(table, block)
    return block


cdef int check_keys(Table table, Block first) except -1:
    """Refuse dicts whose keys are not in the truths' labels. A model may still meet a class late."""
    cdef Block block = first
    cdef Py_ssize_t j, row
    while block is not None:  # as a rule, the first sample ends this
        if has_true_key(table, block):
            return 0
        block = block.next
    block, truths, keys, are_fixed = first, set(), None, True
    while block is not None:
        own = set()
        for j in range(block.layout.width):
            if j < block.keys or block.marks[j] == 1:
                (own if j < block.keys else truths).add(table.labels[block.layout.rows[j]])
        if block.truths[0] >= 0 and not block.marks:
            truths.add(table.labels[block.truths[0] >> 1])
        are_fixed = are_fixed and keys in (None, own)
        keys, block = keys or own, block.next
    if not (keys and truths):
        return 0
    for label in keys:
        row = table.index[label]
        are_fixed = are_fixed and table.rows[row].mentions == table.samples[COUNTED]
    for row in range(len(table.labels) if are_fixed else 0):
        if not is_zero(table.rows[row].support):
            truths.add(table.labels[row])
    table.settings.check_keys(truths, keys, are_fixed)
    return 0


cdef int check_negatives(Table table, Block first) except -1:
    """Refuse a dict of negative scores unless all have the same classes, as one that lacks is at 0."""
    cdef Block block = first
    cdef Py_ssize_t j, row, met
    cdef bint is_negative, has_truth
    while block is not None:
        is_negative, has_truth, met = False, block.marks != NULL, 0
        for j in range(block.keys if block.truths[0] >= 0 else 0):
            is_negative |= score_at(block, j) < -SLACK
        for j in range(block.keys if is_negative else 0):
            row = block.layout.rows[j]
            has_truth |= row == block.truths[0] >> 1
            met += table.rows[row].mentions != 0
        if is_negative and not (
            has_truth
            and block.keys == block.layout.width
            and (not table.live or met == table.live == block.keys)
            and block.layout.members == first.layout.members
        ):
            refuse_partial_logits()
        block = block.next
    return 0


cdef inline bint has_true_key(Table table, Block block) noexcept:
    """Whether a key of one sample's dict is its truth, or has been another's."""
    cdef Py_ssize_t j, row
    for j in range(block.keys):
        row = block.layout.rows[j]
        if block.marks[j] == 1 if block.marks else row == block.truths[0] >> 1:
            return True
        if not is_zero(table.rows[row].support):
            return True
    return False


cdef object in_batch(rows, Py_ssize_t i, error):
    return in_row(i if rows is None else rows[i], error)


cdef Block sample_blocks(Table table, list truths, list scores, weights, factors, rows):
    cdef Block first = None, last = None, block
    cdef View given = None if weights is None else view(weights, sizeof(Count), len(truths))
    cdef Count weight
    cdef Py_ssize_t i
    for i in range(len(truths)):
        weight = exact(1, 0) if given is None else (<Count*>given.data)[i]
        try:
            block = any_sample_block(
                table, truths[i], scores[i], weight, 1 if factors is None else factors[i]
            )
            if last is not None and (last.layout.form == COLUMN) != (block.layout.form == COLUMN):
                raise table.settings.mixed_forms(last.layout.form == COLUMN)
        except (TypeError, ValueError) as error:
            raise in_batch(rows, i, error) from None
        if last is None:
            first = block
        else:
            last.next = block
        last = block
    check_keys(table, first)
    check_negatives(table, first)
    return first


cdef Block matrix_block(Table table, truths, labels, scores, names, weights, factors, rows):
    """A block that points into a batch's arrays, which are contiguous and aligned.

    `truths` are labels or, with `labels`, positions in that list, as int64 or as single bytes. In
    multilabel they are a matrix of marks. `scores` are floats of shape (n,) or (n, K), and `names`
    is a tuple or None. `factors` are for a faded table, and `rows` are the numbers for a refusal.
    """
    cdef Block block = Block.__new__(Block)
    cdef Py_ssize_t i, n = len(scores), size = scores.itemsize
    cdef Py_ssize_t width = 1 if scores.ndim == 1 else scores.shape[1]
    cdef View values = view(scores, size, n * width), given = None, factor = None
    cdef View true = view(truths, truths.itemsize, n * width if table.multilabel else n)
    assert truths.itemsize == 1 or (truths.itemsize == 8 and not table.multilabel)
    block.n, block.scores, block.is_float32 = n, values.data, size == 4
    block.was_float32 = block.is_float32
    if block.is_float32:
        i = first_nan(<float*>values.data, values.size)
    else:
        i = first_nan(<double*>values.data, values.size)
    if i >= 0:
        raise in_batch(rows, i // width, nan_score())
    block.layout = layout_for(table, COLUMN if scores.ndim == 1 else MATRIX, names, width)
    cdef Py_ssize_t own_weights = n if table.is_faded else 0
    block.owned = resized(NULL, own_weights * sizeof(Count) + n * sizeof(int32_t), 1)
    block.truths = <int32_t*>(<Count*>block.owned + own_weights)
    if table.multilabel:
        block.marks = <uint8_t*>true.data
        memset(block.truths, 0, n * sizeof(int32_t))
    elif truths.itemsize == 1:
        read_truths(table, block, <uint8_t*>true.data, labels, rows)
    else:
        read_truths(table, block, <int64_t*>true.data, labels, rows)
    if weights is not None:
        given = view(weights, sizeof(Count), n)
        block.weights = <Count*>given.data
    if table.is_faded:
        factor = view(np.ones(n) if factors is None else factors, 8, n)
        block.factors = <double*>factor.data
        for i in range(n):
            if block.weights:
                (<Count*>block.owned)[i] = in_units(table, block.weights[i], block.factors[i])
            else:
                (<Count*>block.owned)[i] = faded(block.factors[i])
        block.weights = <Count*>block.owned
    if block.weights:
        for i in range(n):
            if is_zero(block.weights[i]) and block.truths[i] >= 0:
                block.truths[i] = WEIGHTLESS
    block.borrowed = values, true, given, factor
    return block


cdef Py_ssize_t first_nan(const Score* scores, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    cdef int found = 0
    for i in range(size):  # with no early exit, this is vectorized
        found |= scores[i] != scores[i]
    if found:
        for i in range(size):
            if scores[i] != scores[i]:
                return i
    return -1


cdef int read_truths(Table table, Block block, const Truth* values, labels, rows) except -1:
    """A small cache stands between the values and the table's dict of labels."""
    cdef int64_t known[1024]
    cdef int32_t truths[1024]
    cdef Py_ssize_t i, at, mask = 1023 if block.n > 256 else 15
    cdef int64_t value
    cdef bint may_be_bits = True
    for at in range(mask + 1):
        known[at] = at + 1  # no value that belongs in this place
    for i in range(block.n):
        value = values[i]
        at = value & mask
        if known[at] != value:
            try:
                label = value if labels is None else None if value < 0 else labels[value]
                known[at], truths[at] = value, truth_of(table, block.layout, label)
            except (TypeError, ValueError) as error:
                raise in_batch(rows, i, error) from None
            if may_be_bits and known[0] == 0 and known[1] == 1:
                if read_bits(block, values, truths):
                    break
                may_be_bits = False
        block.truths[i] = truths[at]
    return 0


cdef inline bint read_bits(Block block, const Truth* values, const int32_t* truths) noexcept:
    """Read values that are all 0 or 1 with no branch, or return False."""
    cdef int32_t* out = block.truths
    cdef int32_t first = truths[0], other = truths[0] ^ truths[1]
    cdef Py_ssize_t i, n = block.n
    cdef Truth seen = 0
    for i in range(n):
        seen |= values[i]
    if seen != 1:
        return False
    for i in range(n):
        out[i] = first ^ (other & -<int32_t>values[i])
    return True
