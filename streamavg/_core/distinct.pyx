# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""Numbers the distinct values of a column by their bytes, with no Python object for each row.

Each container's loop only says where the values of a block of rows lie. One tight loop then loads
each value's last 32 bytes as masked words, so labels of mixed lengths cost no mispredicted branch.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy, memset

from streamavg._core.memory cimport View, memory, prefetch, view
from streamavg._core.unit_hash cimport FOLD_SHIFT, bytes_hash, mixed
from streamavg._core.vocabulary cimport is_large_float, spelled_with_bools

import numpy as np

from streamavg._errors import in_row
from streamavg._inputs.labels import plain, unhashable

cdef extern from *:
    """
    #ifdef __SIZEOF_INT128__
    static inline uint64_t folded_product(uint64_t a, uint64_t b) {
        __uint128_t product = (__uint128_t)a * b;
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    #else
    #define folded_product(a, b) ((a) * (b) ^ ((a) >> 32) * ((b) << 32 | (b) >> 32))
    #endif
    #define is_plain_text(x) (PyUnicode_CheckExact(x) && PyUnicode_IS_COMPACT(x))
    """
    uint64_t folded_product(uint64_t a, uint64_t b) noexcept nogil
    bint is_plain_text(PyObject* value) noexcept  # whose characters follow its header
    bint unlikely(bint condition) noexcept nogil
    bint PyUnicode_IS_ASCII(PyObject* text) noexcept
    bint PyLong_CheckExact(PyObject* value) noexcept
    void* PyUnicode_DATA(PyObject* text) noexcept
    int PyUnicode_KIND(PyObject* text) noexcept
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject* text) noexcept

cdef enum:
    TAIL = 32  # bytes
    ROWS = 256  # in a block
    CACHED = 16384  # entries that the processor's caches hold
    LETTERS = 16384  # of numpy's text, which are narrowed at a time
    MISSING = 3  # the tag of a missing value, which is in no form and has no bytes
    FIRST = 2  # entry 0 matches nothing and marks a free slot, and entry 1 is the missing value

cdef struct Span:
    const uint8_t* end  # the TAIL bytes before it may be read
    int64_t tag  # four times the number of bytes, plus the form that they are in

cdef struct Block:
    Span spans[ROWS]
    uint8_t copies[ROWS][TAIL]  # of values that lie too near the start of their buffer

cdef struct Entry:
    uint64_t tail[4]
    int64_t tag
    int64_t start  # of a value longer than its tail, in `Table.long_values`
    int64_t row  # where it first came
    uint32_t hash
    int32_t code

cdef struct Table:
    uint32_t* slots  # each holds an entry's number
    Entry* entries
    uint8_t* long_values
    int64_t mask, count, long_size, long_capacity
    bint is_numbering  # or else entry i starts with the code -i, for its owner to replace

cdef struct Buffer:
    const uint8_t* data
    int64_t size

cdef uint8_t[2 * TAIL] masks
memset(masks, 0, TAIL)
memset(masks + TAIL, 255, TAIL)
cdef uint64_t[4] seeds = [mixed(hash(f"seed {i}") & 0x7FFFFFFFFFFFFFFF) for i in range(4)]
cdef uint64_t no_head = folded_product(seeds[0], seeds[1])  # what a short value's first words give
cdef object with_bools = object(), ndarray = np.ndarray


cdef inline uint64_t word(const uint8_t* at) noexcept nogil:
    cdef uint64_t result
    memcpy(&result, at, 8)
    return result


cdef inline int64_t locate(
    Block* block, int64_t i, const uint8_t* buffer, int64_t end, int64_t size, bint is_missing
) noexcept nogil:
    """Put the value that ends at `end` of a buffer in a block's row. Returns its tag."""
    cdef int64_t is_there = <int64_t>is_missing - 1  # all ones or none
    block.spans[i] = Span(buffer + end, (4 * size - MISSING & is_there) + MISSING)
    if unlikely(end < TAIL):
        memset(block.copies[i], 0, TAIL)
        memcpy(block.copies[i] + (TAIL - <size_t>end % TAIL), buffer, <size_t>end % TAIL)
        block.spans[i].end = block.copies[i] + TAIL
    return block.spans[i].tag


cdef inline uint32_t read_tail(Span span, int64_t longest, uint64_t* tail) noexcept nogil:
    """Load a value's tail, and return its hash. `longest` is a constant: 16, TAIL, or 0 for any."""
    cdef int64_t i = 0, size = span.tag >> 2
    cdef const uint8_t* data = span.end - TAIL
    cdef const uint8_t* mask = masks + (size if longest else min(size, <int64_t>TAIL))
    tail[0] = 0 if longest == 16 else word(data) & word(mask)
    tail[1] = 0 if longest == 16 else word(data + 8) & word(mask + 8)
    tail[2], tail[3] = word(data + 16) & word(mask + 16), word(data + 24) & word(mask + 24)
    cdef uint64_t code = no_head
    if longest != 16:
        code = folded_product(tail[0] ^ seeds[0], tail[1] ^ seeds[1])
    while not longest and i < size - TAIL:
        data = span.end - size + i
        code = folded_product(word(data) ^ seeds[0], word(data + 8) ^ code)
        i += 16
    code ^= folded_product(tail[2] ^ seeds[2], tail[3] ^ seeds[3])
    return <uint32_t>(code >> 32) + <uint32_t>code + <uint32_t>span.tag


cdef inline bint holds(
    Table* table, Entry* entry, Span span, int64_t longest, uint64_t* tail
) noexcept nogil:
    cdef int64_t size = span.tag >> 2
    cdef uint64_t other = entry.tail[2] ^ tail[2] | entry.tail[3] ^ tail[3] | entry.tag ^ span.tag
    if longest != 16:
        other |= entry.tail[0] ^ tail[0] | entry.tail[1] ^ tail[1]
    if other or longest or size <= TAIL:
        return not other
    return memcmp(table.long_values + entry.start, span.end - size, size - TAIL) == 0


cdef inline int64_t find_known(
    Table* table, Span* spans, int64_t i, int64_t n, int32_t* out, int64_t longest
) noexcept nogil:
    """Code the rows from `i` on, up to one whose value is new. Returns that row."""
    cdef uint64_t[4] tail
    cdef Entry* entries = table.entries
    cdef Entry* entry
    cdef uint32_t* slots = table.slots
    cdef int64_t slot, mask = table.mask
    while i < n:
        slot = read_tail(spans[i], longest, tail) & mask
        entry = entries + slots[slot]
        while unlikely(not holds(table, entry, spans[i], longest, tail)):
            if entry == entries:
                return i
            slot = (slot + 1) & mask
            entry = entries + slots[slot]
        out[i] = entry.code
        i += 1
    return i


cdef void fetch_ahead(Table* table, Span* spans, int64_t n) noexcept nogil:
    """Start to load a block's slots, and then its entries, so that the waits for memory overlap."""
    cdef uint64_t[4] tail
    cdef uint32_t[ROWS] slots
    cdef int64_t i
    for i in range(n):
        slots[i] = read_tail(spans[i], 0, tail) & table.mask
        prefetch(table.slots + slots[i])
    for i in range(n):
        prefetch(table.entries + table.slots[slots[i]])
        prefetch(&table.entries[table.slots[slots[i]]].code)


cdef bint code_block(
    Table* table, Span* spans, int64_t n, int64_t tags, int32_t* out, int64_t first_row
) noexcept nogil:
    """`tags` is the largest of the spans' tags. Returns False if there is no memory."""
    cdef int64_t i = 0
    cdef Entry* entry
    if table.count > CACHED:
        fetch_ahead(table, spans, n)
    while True:
        if tags >> 2 <= 16:
            i = find_known(table, spans, i, n, out, 16)
        elif tags >> 2 <= TAIL:
            i = find_known(table, spans, i, n, out, TAIL)
        else:
            i = find_known(table, spans, i, n, out, 0)
        if i == n:
            return True
        entry = enter(table, spans[i], first_row + i)
        if entry == NULL:
            return False
        out[i] = entry.code
        i += 1


cdef Entry* enter(Table* table, Span span, int64_t row) noexcept nogil:
    cdef uint64_t[4] tail
    cdef uint32_t hashed = read_tail(span, 0, tail)
    cdef int64_t size = span.tag >> 2
    cdef void* larger
    if table.count == INT32_MAX // 4 or (4 * table.count >= table.mask and not grow(table)):
        return NULL
    cdef Entry* entry = table.entries + table.count
    if size > TAIL:
        if table.long_size + size > table.long_capacity:
            larger = realloc(table.long_values, 2 * (table.long_size + size))
            if larger == NULL:
                return NULL
            table.long_values, table.long_capacity = <uint8_t*>larger, 2 * (table.long_size + size)
        memcpy(table.long_values + table.long_size, span.end - size, size)
        entry.start = table.long_size
        table.long_size += size
    memcpy(entry.tail, tail, TAIL)
    entry.tag, entry.row, entry.hash = span.tag, row, hashed
    entry.code = table.count - FIRST if table.is_numbering else -table.count
    place(table, table.count)
    table.count += 1
    return entry


cdef inline void place(Table* table, int64_t number) noexcept nogil:
    cdef int64_t slot = table.entries[number].hash & table.mask
    while table.slots[slot]:
        slot = (slot + 1) & table.mask
    table.slots[slot] = number


cdef bint grow(Table* table) noexcept nogil:
    """At most a quarter of the slots are used, so that few rows need a second probe."""
    cdef int64_t number, size = max(2 * (table.mask + 1), 4096)
    cdef Entry* entries = <Entry*>realloc(table.entries, (size // 4 + 1) * sizeof(Entry))
    if entries == NULL:
        return False
    table.entries = entries
    memset(entries, 255, sizeof(Entry))
    cdef uint32_t* slots = <uint32_t*>calloc(size, 4)
    if slots == NULL:
        return False
    free(table.slots)
    table.slots, table.mask = slots, size - 1
    for number in range(1, table.count):
        place(table, number)
    return True


@cython.final
cdef class Distinct:
    """Gives each of `n` rows the code of its value, or -1 where `missing` is set.

    Rows are added in parts, without the GIL. With `folds`, a row's code is its fold as a unit's id.
    """

    cdef readonly object codes
    cdef Table table
    cdef int32_t* out
    cdef int64_t size, filled
    cdef bint folds

    def __cinit__(self, Py_ssize_t n, bint folds=False):
        self.codes, self.size, self.folds = np.empty(n, np.int32), n, folds
        self.out = <int32_t*>memory(self.codes)
        self.table.count, self.table.is_numbering = 1, True
        if not grow(&self.table) or enter(&self.table, Span(&masks[TAIL], MISSING), 0) == NULL:
            raise MemoryError

    def __dealloc__(self):
        free(self.table.slots)
        free(self.table.entries)
        free(self.table.long_values)

    cdef View begin(self, int64_t n, missing):
        if n > self.size - self.filled:
            raise ValueError("the column changed its length while it was read")
        return view(b"", 1) if missing is None else view(missing, 1, n)

    cdef int add_block(self, Block* block, int64_t n, int64_t tags) except -1 nogil:
        cdef int32_t* out = self.out + self.filled
        cdef int64_t i, size
        if self.folds:
            for i in range(n):
                size = block.spans[i].tag >> 2
                out[i] = bytes_hash(block.spans[i].end - size, size) >> FOLD_SHIFT
                out[i] |= -(block.spans[i].tag == MISSING)
        elif not code_block(&self.table, block.spans, n, tags, out, self.filled):
            with gil:
                raise MemoryError
        self.filled += n
        return 0

    def add_slices(self, data, starts, ends, missing):
        """Rows that are `data[start:end]`. The bounds are int32 or int64."""
        cdef bint is_wide = starts.itemsize == 8
        cdef View held = view(data, 1), first = view(starts, starts.itemsize)
        cdef View last = view(ends, starts.itemsize, first.size)
        cdef View gaps = self.begin(first.size, missing)
        cdef const uint8_t* skip = <uint8_t*>gaps.data if gaps.size else NULL
        cdef const uint8_t* buffer = <uint8_t*>held.data
        cdef void* froms = first.data
        cdef void* tos = last.data
        cdef int64_t i, start, end, tags, row = 0, n = first.size, size = held.size
        cdef Block block
        with nogil:
            while row < n:
                tags = 0
                for i in range(min(<int64_t>ROWS, n - row)):
                    start = (<int64_t*>froms)[row] if is_wide else (<int32_t*>froms)[row]
                    end = (<int64_t*>tos)[row] if is_wide else (<int32_t*>tos)[row]
                    if (start | end - start | size - end) < 0:
                        refuse_bounds()
                    tags = max(tags, locate(&block, i, buffer, end, end - start, is_set(skip, row)))
                    row += 1
                self.add_block(&block, i + 1, tags)

    def add_views(self, views, list buffers, missing):
        """Arrow's views: a length, and then up to 12 bytes or else a buffer's number and a place."""
        cdef View held = view(views, 16), gaps = self.begin(held.size, missing), each
        cdef const uint8_t* skip = <uint8_t*>gaps.data if gaps.size else NULL
        cdef int64_t i, size, number, end, is_apart, tags, row = 0, n = held.size
        cdef int64_t count = len(buffers) + 1
        cdef const uint32_t* fields = <uint32_t*>held.data
        cdef Block block
        kept, space = [view(buffer, 1) for buffer in (views, *buffers)], np.empty(2 * count, np.int64)
        cdef Buffer* places = <Buffer*>memory(space)
        for i, each in enumerate(kept):
            places[i] = Buffer(<uint8_t*>each.data, each.size)
        with nogil:
            while row < n:
                tags = 0
                for i in range(min(<int64_t>ROWS, n - row)):
                    size = fields[4 * row] & <int64_t>is_set(skip, row) - 1
                    is_apart = (12 - size) >> 63  # all ones or none, as a branch would be mispredicted
                    number = (<int64_t>fields[4 * row + 2] + 1) & is_apart
                    end = (fields[4 * row + 3] & is_apart | (16 * row + 4) & ~is_apart) + size
                    if number >= count or end > places[number].size:
                        refuse_bounds()
                    tags = max(tags, locate(&block, i, places[number].data, end, size, is_set(skip, row)))
                    row += 1
                self.add_block(&block, i + 1, tags)

    def add_items(self, items, missing):
        """The items of a contiguous array. numpy's text is narrowed to bytes where it can be."""
        cdef int64_t width = items.itemsize, n = len(items), letters = width // 4
        cdef bint narrows = items.dtype.kind == "U" and 0 < letters <= LETTERS
        cdef View held = view(items.view(np.uint8), 1, n * width), gaps = self.begin(n, missing)
        cdef const uint8_t* skip = <uint8_t*>gaps.data if gaps.size else NULL
        cdef uint8_t[TAIL + LETTERS] narrowed
        cdef const uint8_t* buffer
        cdef int64_t i, size, end, rows, row = 0
        cdef int64_t step = min(<int64_t>ROWS, LETTERS // letters) if narrows else ROWS
        cdef Block block
        memset(narrowed, 0, TAIL)
        with nogil:
            while row < n:
                rows, buffer, end, size = min(step, n - row), <uint8_t*>held.data, row * width, width
                if narrows and narrow(<uint32_t*>(buffer + end), narrowed + TAIL, rows * letters):
                    buffer, end, size = narrowed, TAIL, letters
                for i in range(rows):
                    end += size
                    locate(&block, i, buffer, end, size, is_set(skip, row + i))
                self.add_block(&block, rows, 4 * size)
                row += rows

    def first_rows(self):
        """The row in which each code first came."""
        result = np.empty(self.table.count - FIRST, np.int64)
        cdef int64_t* rows = <int64_t*>memory(result)
        cdef int64_t i
        for i in range(FIRST, self.table.count):
            rows[i - FIRST] = self.table.entries[i].row
        return result

    def values(self, bint as_text):
        """Each code's bytes, or the text that they hold in UTF-8."""
        cdef list result = []
        cdef Entry* entry
        cdef const char* data
        cdef int64_t i, size
        for i in range(FIRST, self.table.count):
            entry = self.table.entries + i
            size = entry.tag >> 2
            if size > TAIL:
                data = <char*>self.table.long_values + entry.start
            else:
                data = <char*>entry.tail + (TAIL - size)
            result.append(PyUnicode_DecodeUTF8(data, size, NULL) if as_text else data[:size])
        return result


cdef inline bint is_set(const uint8_t* flags, int64_t row) noexcept nogil:
    return flags != NULL and flags[row] != 0


cdef int refuse_bounds() except -1 with gil:
    raise ValueError("the Arrow array is not valid: a value lies outside its buffer")


cdef bint narrow(const uint32_t* letters, uint8_t* out, int64_t n) noexcept nogil:
    """Keep the low byte of each letter. Returns whether that lost nothing."""
    cdef uint32_t seen = 0
    cdef int64_t i
    for i in range(n):
        seen |= letters[i]
        out[i] = <uint8_t>letters[i]
    return seen < 256


def factorize(values, list labels, dict codes):
    """Each object's position in `labels`, which grows, or -1 for None and NaN.

    `values` is a list, a tuple or a contiguous array. Two columns that share `labels` and `codes`
    get the same position for the same label.
    """
    cdef int64_t i, width, size, tags, rows, ahead, first = 0, n = len(values)
    cdef View held = view(values, sizeof(PyObject*), n) if type(values) is ndarray else None
    if held is None and type(values) is not list:
        values = tuple(values)
    cdef Distinct texts = Distinct(n)
    cdef PyObject** items = items_of(values, held, n)
    cdef int32_t* out = texts.out
    cdef Entry* entry
    cdef PyObject* item
    cdef Block block
    texts.table.is_numbering = False
    while first < n:
        rows, tags = min(<int64_t>ROWS, n - first), 0
        ahead = min(32, n - first - rows)
        for i in range(rows):
            item = items[first + i]
            prefetch(<char*>items[first + i + ahead] + 32)
            if is_plain_text(item):  # its header is longer than a tail
                width = PyUnicode_KIND(item) if unlikely(not PyUnicode_IS_ASCII(item)) else 1
                size = PyUnicode_GET_LENGTH(item) * width
                block.spans[i] = Span(<uint8_t*>PyUnicode_DATA(item) + size, 4 * size + (width >> 1))
                tags = max(tags, 4 * size)
            else:
                block.spans[i] = Span(&masks[TAIL], MISSING)
        texts.add_block(&block, rows, tags)
        for i in range(first, first + rows):
            if unlikely(out[i] < 0):
                entry = texts.table.entries - out[i]
                out[i] = entry.code
                if entry.code < 0:  # it is no text, or a text that is new here
                    out[i] = position(<object>items[i], i, labels, codes)
                    entry.code = -1 if entry.tag == MISSING else out[i]
                    items = items_of(values, held, n)
        first += rows
    return texts.codes


cdef inline PyObject** items_of(values, View held, int64_t n) except? NULL:
    """A label's own code may have changed the list."""
    if held is not None:
        return <PyObject**>held.data
    if PySequence_Fast_GET_SIZE(values) != n:
        raise ValueError("the column changed its length while it was read")
    return PySequence_Fast_ITEMS(values)


cdef int32_t position(value, Py_ssize_t row, list labels, dict codes) except -2:
    key = value
    if type(value) is not str and type(value) is not int:
        if value is None or (isinstance(value, float) and isnan(value)):
            return -1
        if type(value).__hash__ is None:
            if getattr(value, "ndim", None) != 0:
                raise in_row(row, unhashable(value))
            key = value = plain(value)
        if spelled_with_bools(value):  # kept apart from 0 and 1, so that the spelling is seen
            key = (with_bools, value)
        elif isinstance(value, float) and is_large_float(value):  # likewise from its integer
            key = (float, value)
    code = codes.get(key)
    if code is None:
        code = codes[key] = len(labels)
        labels.append(value)
    return code


def integers(values):
    """A list or tuple as an int64 array, or None unless it holds nothing but such ints."""
    if (type(values) is not list and type(values) is not tuple) or not values:
        return None
    if type(values[0]) is not int:
        return None
    cdef Py_ssize_t i, n = len(values)
    cdef int overflow = 0
    result = np.empty(n, np.int64)
    cdef int64_t* out = <int64_t*>memory(result)
    if PySequence_Fast_GET_SIZE(values) != n:
        return None
    cdef PyObject** items = PySequence_Fast_ITEMS(values)
    for i in range(n):
        if not PyLong_CheckExact(items[i]):
            return None
        out[i] = PyLong_AsLongLongAndOverflow(<object>items[i], &overflow)
        if overflow:
            return None
    return result
