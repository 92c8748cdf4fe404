# Labels to codes.
#
# A code is a slot number times two, plus one where the label was spelled with bools. Slot 0 is no
# class: its code 0 is a missing label, and its code 1 stands for the labels of a weightless sample.

cdef enum:
    MISSING = 0
    WEIGHTLESS = 1
    IGNORED = -1
    UNKNOWN = -3
    MOST_CLASSES = 250_000_000  # twice this, and some, fits a code of 31 bits

BLANK = object()  # the label whose code is WEIGHTLESS

ctypedef struct Memo:
    int64_t value
    int32_t code  # 0 while it is empty
    int32_t text_code  # of the last text whose hash led here


cdef inline uint64_t memo_place(uint64_t value, uint64_t size) noexcept nogil:
    """Neighbouring integers, the usual labels, never collide."""
    return (value + (value >> 20) * 0x1E3779B1) & (size - 1)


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
    cdef dict numerals  # number -> the slots of text that spells it
    cdef list twins  # (text, number) slots that may not both be classes
    cdef bint closed
    cdef bint saw_bools  # until then no code has the bool bit, and no row is a bool
    cdef Py_ssize_t max_classes
    cdef Memo* memo  # recent labels: quicker than a dict, and an array needs no object per row
    cdef Py_ssize_t memo_size, memo_misses
    cdef int64_t* marks  # where each slot came in the multilabel sample that is being read
    cdef int64_t marks_size, marks_used

    def __cinit__(self, settings, list labels):
        self.settings = settings
        self.closed = settings.classes is not None
        self.max_classes = min(settings.max_classes, MOST_CLASSES)
        self.labels = labels
        self.codes, self.texts = {None: MISSING, BLANK: WEIGHTLESS}, {}
        for label in settings.ignore:
            self.home(label)[label] = IGNORED
        self.numerals, self.twins = {}, []
        self.memo, self.memo_size = <Memo*>zeroed(16, sizeof(Memo)), 16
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

    cdef int register(self, label, Py_ssize_t slot) except -1:
        if type(label) is str:
            number = spelled_number(label) if "-" <= label < ":" else None
            if number is not None:
                self.numerals.setdefault(number, []).append(slot)
                if self.codes.get(number, MISSING) > MISSING:
                    self.twins.append((slot, self.codes[number] >> 1))
        elif self.numerals:
            for text in self.numerals.get(label, ()):
                self.twins.append((text, slot))
        self.home(label)[label] = 2 * slot
        return 0

    cdef int32_t enter(self, label) except -2:
        cdef Py_ssize_t slot = len(self.labels)
        if self.closed or not (type(label) is int or type(label) is str):
            label = self.settings.admit(label)
            code = self.home(label).get(label)
            if code is not None:
                return code
        if slot > 2 * self.max_classes + 1024:  # the exact check comes once the batch is read
            raise too_many_classes(self.max_classes)
        self.labels.append(label)
        self.register(label, slot)
        return 2 * slot

    cdef inline int32_t look_up(self, label) except -2:
        code = self.home(label).get(label)
        return self.enter(label) if code is None else code

    cdef inline int32_t integer(self, int64_t value) except -2:
        cdef Memo* memo = self.memo + memo_place(value, self.memo_size)
        return memo.code if memo.value == value and memo.code else self.remember(value)

    cdef int32_t remember(self, int64_t value) except -2:
        cdef int32_t code = self.look_up(value)
        cdef Memo* memo = self.missed(value)
        memo.value, memo.code = value, code
        return code

    cdef inline int32_t text(self, str label) except -2:
        cdef uint64_t key = hash(label)
        cdef int32_t code = self.memo[memo_place(key, self.memo_size)].text_code
        if code <= MISSING or <str>self.labels[code >> 1] != label:
            code = self.look_up(label)
            self.missed(key).text_code = code
        return code

    cdef Memo* missed(self, uint64_t key) except NULL:
        """The key's place in the memo, which grows while it keeps missing."""
        cdef Memo* larger
        cdef Py_ssize_t i
        self.memo_misses += 1
        if len(self.labels) > self.memo_size or (
            self.memo_misses > self.memo_size and self.memo_size < 8 * len(self.labels) + 2048
        ):
            larger = <Memo*>zeroed(2 * self.memo_size, sizeof(Memo))
            for i in range(self.memo_size):  # an entry in the wrong half only misses
                larger[i] = larger[self.memo_size + i] = self.memo[i]
            PyMem_Free(self.memo)
            self.memo, self.memo_size, self.memo_misses = larger, 2 * self.memo_size, 0
        return self.memo + memo_place(key, self.memo_size)

    cdef inline int32_t code(self, label) except -2:
        cdef int overflow = 0
        cdef int64_t value
        if type(label) is str:
            return self.text(label)
        if type(label) is int:
            value = PyLong_AsLongLongAndOverflow(label, &overflow)
            if not overflow:
                return self.integer(value)
        return self.other(label)

    cdef int32_t other(self, label) except -2:
        cdef int32_t code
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
