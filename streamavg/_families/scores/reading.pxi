# A user's samples as blocks. Every refusal about a sample is raised here, before anything changes.


cdef inline Layout layout_for(ScoreTable table, Form form, names, Py_ssize_t width):
    cdef Layout layout = table.layout
    if table.live and table.is_column != (form == COLUMN):
        raise table.settings.mixed_forms(table.is_column)
    if layout is not None and layout.form == form and layout.width == width:
        if layout.names is names or layout.names == names:
            return layout
    return new_layout(table, form, names, width)


cdef Layout new_layout(ScoreTable table, Form form, names, Py_ssize_t width):
    cdef Py_ssize_t j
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
    for j, column in enumerate(sort_order(labels)):
        layout.order[<Py_ssize_t>column] = j
    table.layout = layout
    return layout


cdef int32_t truth_of(ScoreTable table, Layout layout, given) except -3:
    cdef bint is_plain = type(given) is int or type(given) is bool or type(given) is str
    label = given if is_plain else plain(given)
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
            table.settings.check_two_classes(list(table.classes()) + others + [label])
            row = table.negative = table.row_of(label)
    elif row < 0:
        row = table.row_of(label)
    return 2 * row + (type(label) is bool)


cdef inline Count in_units(ScoreTable table, Count weight, double factor) noexcept:
    return scaled(as_faded(weight), factor) if table.is_faded else weight


cdef inline double number(score) except? -1:
    cdef double value = score if type(score) is float else read_number(score)
    if value != value:
        raise nan_score()
    return value


cdef inline Block scores_block(ScoreTable table, y_true, score):
    """One sample, all but its weight and a single label's truth."""
    cdef Block block
    cdef Form form = MAPPING
    cdef Py_ssize_t j
    cdef list values
    marks = names = None
    if type(score) is not float and type(score) is not dict:
        score = float(score) if isinstance(score, float) else read_row(score)
        if type(score) is tuple and len(score[1]) == 1 and not table.multilabel:
            score = read_number(score[1][0])
    if type(score) is float and not table.multilabel:
        block = new_block(layout_for(table, COLUMN, None, 1), 1, False)
        (<double*>block.scores)[0] = number(score)
    else:
        if table.multilabel:
            form, (names, values, marks) = MATRIX, multilabel_sample(
                table.settings, y_true, score, table.classes
            )
        elif type(score) is dict:
            names, values = tuple(<dict>score), list((<dict>score).values())
        else:
            form, (names, values) = MATRIX, score
        block = new_block(layout_for(table, form, names, len(values)), 1, table.multilabel)
        for j in range(block.layout.width):
            (<double*>block.scores)[j] = number(values[j])
            if block.marks:
                block.marks[j] = marks[j]
    return block


cdef Block sample_block(ScoreTable table, y_true, score, Count weight, double factor):
    cdef Block block = scores_block(table, y_true, score)
    block.truths[0] = 0 if table.multilabel else truth_of(table, block.layout, y_true)
    block.weights[0], block.factor = in_units(table, weight, factor), factor
    if block.truths[0] >= 0 and is_zero(block.weights[0]):
        block.truths[0] = WEIGHTLESS
    return block


cdef object in_batch(rows, Py_ssize_t i, error):
    return in_row(i if rows is None else rows[i], error)


cdef Block sample_blocks(ScoreTable table, list truths, list scores, weights, factors, rows):
    cdef Block first = None, last = None, block
    cdef View given = None if weights is None else view(weights, sizeof(Count), len(truths))
    cdef Count weight
    cdef Py_ssize_t i
    for i in range(len(truths)):
        weight = exact(1, 0) if given is None else (<Count*>given.data)[i]
        try:
            block = sample_block(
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
    return first


cdef Block matrix_block(ScoreTable table, truths, labels, scores, names, weights, factors, rows):
    """A block that points into a batch's arrays, which are contiguous and aligned.

    `truths` are int64 labels or, with `labels`, positions in that list. In multilabel they are a
    boolean matrix. `scores` are floats of shape (n,) or (n, K), and `names` is a tuple or None.
    `factors` are for a faded table, and `rows` are the numbers to give in a refusal.
    """
    cdef Block block = Block.__new__(Block)
    cdef Py_ssize_t i, n = len(scores), size = scores.itemsize
    cdef Py_ssize_t width = 1 if scores.ndim == 1 else scores.shape[1]
    cdef View values = view(scores, size, n * width), given = None, factor = None
    cdef View true = view(truths, 1, n * width) if table.multilabel else view(truths, 8, n)
    block.n, block.scores, block.is_float32 = n, values.data, size == 4
    if block.is_float32:
        i = first_nan(<float*>values.data, values.size)
    else:
        i = first_nan(<double*>values.data, values.size)
    if i >= 0:
        raise in_batch(rows, i // width, nan_score())
    block.layout = layout_for(table, COLUMN if scores.ndim == 1 else MATRIX, names, width)
    cdef Py_ssize_t own_weights = n if table.is_faded else 0
    block.owned = zeroed(own_weights * sizeof(Count) + n * sizeof(int32_t), 1)
    block.truths = <int32_t*>(<Count*>block.owned + own_weights)
    if table.multilabel:
        block.marks = <uint8_t*>true.data
    else:
        read_truths(table, block, <int64_t*>true.data, labels, rows)
    if weights is not None:
        given = view(weights, sizeof(Count), n)
        block.weights = <Count*>given.data
    if table.is_faded:
        factor = view(np.ones(n) if factors is None else factors, 8, n)
        block.factors = <double*>factor.data
        for i in range(n):
            (<Count*>block.owned)[i] = in_units(table, block.weight(i), block.factors[i])
        block.weights = <Count*>block.owned
    if block.weights:
        for i in range(n):
            if is_zero(block.weights[i]) and block.truths[i] >= 0:
                block.truths[i] = WEIGHTLESS
    block.borrowed = values, true, given, factor
    return block


cdef int read_truths(ScoreTable table, Block block, const int64_t* values, labels, rows) except -1:
    """A small cache stands between the values and the table's dict of labels."""
    cdef int64_t known[1024]
    cdef int32_t truths[1024]
    cdef Py_ssize_t i, at, mask = 1023 if block.n > 256 else 15
    cdef int64_t value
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
        block.truths[i] = truths[at]
    return 0
