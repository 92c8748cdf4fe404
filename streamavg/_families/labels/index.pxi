# Labels to codes.
#
# A code is a slot number times two, plus one where the label was spelled with bools. Slot 0 is no
# class: its code 0 is a missing label, and its code 1 stands for the labels of a weightless sample.

from cpython.list cimport PyList_GET_ITEM

cdef enum:
    MISSING = 0
    WEIGHTLESS = 1
    IGNORED = -1
    UNKNOWN = -3
    UNDECLARED = -4  # under unknown="abstain": it may be predicted, but not be true
    MOST_CLASSES = 250_000_000  # three times this, and some, fits a code of 31 bits
    SMALL = 1 << 30  # an integer from 0 up to here is its own hash

BLANK = object()  # the label whose code is WEIGHTLESS

ctypedef struct Memo:
    int64_t value
    int32_t code  # 0 while it is empty
    int32_t text_code  # of the last text whose hash led here


cdef extern from *:
    """
    #define stored_hash(text) (((PyASCIIObject*)(text))->hash)
    #if PY_VERSION_HEX < 0x030C0000
    #define is_compact(number) ((size_t)(Py_SIZE(number) + 1) < 3)
    #define compact_value(number) (Py_SIZE(number) * ((PyLongObject*)(number))->ob_digit[0])
    #else
    #define is_compact(number) PyUnstable_Long_IsCompact((PyLongObject*)(number))
    #define compact_value(number) PyUnstable_Long_CompactValue((PyLongObject*)(number))
    #endif
    """
    bint is_compact(object number)  # an int below 2**30 in size, whose value takes no call
    Py_ssize_t compact_value(object number)
    Py_hash_t stored_hash(object text)  # -1 until the first call of hash()


cdef inline Py_hash_t text_hash(str label) except -1:
    return hash(label) if stored_hash(label) == -1 else stored_hash(label)


cdef inline uint64_t memo_place(uint64_t value, uint64_t size) noexcept nogil:
    """Neighbouring integers, the usual labels, never collide."""
    return (value + (value >> 20) * 0x1E3779B1) & (size - 1)


cdef inline bint may_spell_another(label) except -1:
    """A quick test that spares most labels a call of `meaning`."""
    if type(label) is not str:
        return type(label) is not int
    cdef Py_UCS4 first = (<str>label)[0] if len(<str>label) else 0
    return "-" <= first < ":" or (4 <= len(<str>label) <= 5 and first in "tTfF")


cdef object too_many_classes(Py_ssize_t limit):
    return ValueError(
        f"more than max_classes={limit:,} classes: is this a column of ids? If not, raise max_classes"
    )


@cython.final
@cython.internal
cdef class LabelIndex:
    cdef object settings
    cdef list labels
    cdef dict codes
    cdef dict texts  # the codes of text, apart, since a dict of nothing but str is quicker
    cdef dict spellings  # a value -> the slots of other types that stand for it, as "1" does for 1
    cdef list twins  # pairs of slots that are one label in two types
    cdef bint closed
    cdef bint saw_bools  # until then no code has the bool bit, and no row is a bool
    cdef Py_ssize_t max_classes
    cdef Py_ssize_t most_labels  # that a change may bring before the exact check of max_classes
    cdef int32_t[2] bool_codes  # of False and True, or 0 before they have come
    # Recent labels: quicker than a dict, and an array needs no object per row. A small integer is put
    # in `codes` only when it loses its place here.
    cdef Memo* memo
    cdef Py_ssize_t memo_size, memo_misses
    cdef int64_t* marks  # where each slot came in the multilabel sample that is being read
    cdef int64_t marks_size, marks_used

    def __cinit__(self, settings, list labels):
        self.settings = settings
        self.closed = settings.classes is not None
        self.max_classes = min(settings.max_classes, MOST_CLASSES)
        self.most_labels = 3 * (self.max_classes if settings.window is None else MOST_CLASSES) + 2048
        self.labels = labels
        self.codes, self.texts = {None: MISSING, BLANK: WEIGHTLESS}, {}
        for label in settings.ignore:
            self.home(label)[label] = IGNORED
        self.spellings, self.twins = {}, []
        self.memo, self.memo_size = <Memo*>zeroed(16, sizeof(Memo)), 16
        self.expect(len(labels))
        for slot in range(1, len(labels)):
            self.register(labels[slot], slot)
            self.saw_bools |= spelled_with_bools(labels[slot])

    def __dealloc__(self):
        PyMem_Free(self.memo)
        PyMem_Free(self.marks)

    cdef inline int64_t fresh_marks(self, Py_ssize_t count) except -1:
        """The first of `count` numbers above every mark, so that marks never need clearing."""
        cdef Py_ssize_t slots = len(self.labels)
        if slots > self.marks_size:
            self.marks = <int64_t*>resized(self.marks, 2 * slots, 8)
            self.marks_size = 2 * slots
            memset(self.marks, 0, self.marks_size * 8)
        self.marks_used += count
        return self.marks_used - count + 1

    cdef inline dict home(self, label):
        return self.texts if isinstance(label, str) else self.codes

    cdef int32_t find(self, label) except -2:
        """The code of a label that has come, or UNKNOWN."""
        cdef Py_hash_t value
        cdef Memo* memo
        code = self.home(label).get(label)
        if code is not None:
            return code
        value = hash(label)
        memo = self.memo + memo_place(value, self.memo_size)
        if 0 <= value < SMALL and memo.value == value and memo.code and label == value:
            return memo.code
        return UNKNOWN

    cdef int register(self, label, Py_ssize_t slot) except -1:
        cdef int overflow = 0
        cdef int64_t value = PyLong_AsLongLongAndOverflow(label, &overflow) if type(label) is int else -1
        if not self.closed and (self.spellings or may_spell_another(label)):
            self.find_twins(label, slot)
        if 0 <= value < SMALL:
            return self.memorize(value, 2 * slot)
        self.home(label)[label] = 2 * slot
        return 0

    cdef int find_twins(self, label, Py_ssize_t slot) except -1:
        key = meaning(label) if may_spell_another(label) else label
        for other in self.spellings.get(key, ()):
            if are_twins(label, self.labels[other]):
                self.twins.append((other, slot))
        if key is not label:
            self.spellings.setdefault(key, []).append(slot)
            if self.find(key) > MISSING:
                self.twins.append((slot, self.find(key) >> 1))
        return 0

    cdef int32_t enter(self, label) except -2:
        cdef Py_ssize_t slot = len(self.labels)
        cdef int32_t code
        if self.closed and self.settings.abstains(label):
            return UNDECLARED
        if self.closed or not (type(label) is int or type(label) is str):
            label = self.settings.admit(label)
            code = self.find(label)
            if code != UNKNOWN:
                return code
        if slot > self.most_labels:
            raise too_many_classes(self.max_classes)
        self.labels.append(label)
        self.register(label, slot)
        return 2 * slot

    cdef inline int32_t look_up(self, label) except -2:
        cdef int32_t code = self.find(label)
        return self.enter(label) if code == UNKNOWN else code

    cdef inline int32_t integer(self, int64_t value) except -2:
        cdef Memo* memo = self.memo + memo_place(value, self.memo_size)
        return memo.code if memo.value == value and memo.code else self.remember(value)

    cdef int32_t remember(self, int64_t value) except -2:
        label = value
        known = self.codes.get(label)
        cdef int32_t code = self.enter(label) if known is None else known
        if known is not None or not 0 <= value < SMALL:
            self.memorize(value, code)
        return code

    cdef int memorize(self, int64_t value, int32_t code) except -1:
        if self.memo_size <= value < 32 * (len(self.labels) - 1024):
            self.expect(value + 1)  # many classes that are numbered densely then never collide
        cdef Memo* memo = self.missed(value)
        if memo.code and 0 <= memo.value < SMALL:
            self.codes[memo.value] = memo.code
        memo.value, memo.code = value, code
        return 0

    cdef inline int32_t text(self, str label) except -2:
        cdef uint64_t key = text_hash(label)
        cdef int32_t code = self.memo[memo_place(key, self.memo_size)].text_code
        if code <= MISSING or <str>PyList_GET_ITEM(self.labels, code >> 1) != label:
            code = self.look_up(label)
            self.missed(key).text_code = code
        return code

    cdef Memo* missed(self, uint64_t key) except NULL:
        """The key's place in the memo, which grows while it keeps missing."""
        self.memo_misses += 1
        if len(self.labels) > self.memo_size or (
            self.memo_misses > self.memo_size and self.memo_size < 8 * len(self.labels) + 2048
        ):
            self.expect(2 * self.memo_size)
        return self.memo + memo_place(key, self.memo_size)

    cdef int expect(self, Py_ssize_t labels) except -1:
        """Give the memo at least this many places."""
        cdef Py_ssize_t i, size = self.memo_size
        cdef Memo* larger
        cdef Memo* memo
        if size >= labels:
            return 0
        while size < labels:
            size *= 2
        larger = <Memo*>zeroed(size, sizeof(Memo))
        for i in range(size if self.texts else 0):  # a text in the wrong place only misses
            larger[i].text_code = self.memo[i & (self.memo_size - 1)].text_code
        for i in range(self.memo_size):
            if self.memo[i].code:
                memo = larger + memo_place(self.memo[i].value, size)
                memo.value, memo.code = self.memo[i].value, self.memo[i].code
        PyMem_Free(self.memo)
        self.memo, self.memo_size, self.memo_misses = larger, size, 0
        return 0

    cdef inline int32_t code(self, label) except -2:
        cdef int overflow = 0
        cdef int64_t value
        if type(label) is str:
            return self.text(label)
        if type(label) is int:
            if is_compact(label):
                return self.integer(compact_value(label))
            value = PyLong_AsLongLongAndOverflow(label, &overflow)
            if not overflow:
                return self.integer(value)
        elif label is True or label is False:
            if not self.bool_codes[label is True]:
                self.bool_codes[label is True] = self.other(label)
            return self.bool_codes[label is True]
        return self.other(label)

    cdef int32_t other(self, label) except -2:
        cdef int32_t code
        if isinstance(label, float) and is_large_float(label):
            check_large_floats([label])
        try:
            code = self.look_up(label)
        except TypeError:
            if type(label).__hash__ is not None:
                raise
            if getattr(label, "ndim", None) != 0:
                raise unhashable(label) from None
            label = plain(label)
            code = self.look_up(label)
        if code <= WEIGHTLESS or self.closed or not spelled_with_bools(label):
            return code
        if type(self.labels[code >> 1]) is not bool and not has_bools(self.labels[code >> 1]):
            self.labels[code >> 1] = plain(label)
        self.saw_bools = True
        return code | 1
