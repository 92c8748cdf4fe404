# cython: language_level=3, cdivision=True, auto_pickle=False, autotestdict=False
"""What other libraries export in capsules: Arrow's C interface, and DLPack."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

# These layouts are fixed by the two standards.

cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept nogil
    void* private_data

cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data

cdef struct ArrowStream:
    int (*get_schema)(ArrowStream*, ArrowSchema*) noexcept nogil
    int (*get_next)(ArrowStream*, ArrowArray*) noexcept nogil
    const char* (*get_last_error)(ArrowStream*) noexcept nogil
    void (*release)(ArrowStream*) noexcept nogil
    void* private_data

cdef struct DLTensor:
    void* data
    int32_t device_type
    int32_t device_id
    int32_t ndim
    uint8_t code
    uint8_t bits
    uint16_t lanes

cdef struct DLVersioned:
    uint32_t major
    uint32_t minor
    void* context
    void* deleter
    uint64_t flags
    DLTensor tensor

cdef enum:
    DL_UNSIGNED = 1
    DL_BFLOAT = 4


@cython.final
cdef class Chunk:
    """One Arrow array. Its memory stays for as long as an array from `buffer` does."""

    cdef ArrowArray own
    cdef ArrowArray* array
    cdef object owner  # of `array`, if that is not `own`

    def __dealloc__(self):
        if self.own.release != NULL:
            self.own.release(&self.own)

    @property
    def length(self):
        return self.array.length

    @property
    def offset(self):
        return self.array.offset

    @property
    def n_buffers(self):
        return self.array.n_buffers

    @property
    def may_have_nulls(self):
        return self.array.null_count != 0 and self.array.buffers[0] != NULL

    @property
    def dictionary(self):
        if self.array.dictionary == NULL:
            raise ValueError("the Arrow array has no dictionary")
        return borrowed(self.array.dictionary, self)

    def buffer(self, Py_ssize_t number, dtype, Py_ssize_t items):
        """The first `items` of a buffer, which the array's format says that it has."""
        if items == 0:
            return np.empty(0, dtype)
        if not 0 <= number < self.array.n_buffers or self.array.buffers[number] == NULL:
            raise ValueError(f"the Arrow array lacks its buffer {number}")
        cdef Bytes held = Bytes.__new__(Bytes)
        held.owner, held.data = self, <void*>self.array.buffers[number]
        held.size = items * np.dtype(dtype).itemsize
        result = np.frombuffer(held, dtype)
        return result if result.flags.aligned else result.copy()


cdef Chunk borrowed(ArrowArray* array, owner):
    cdef Chunk chunk = Chunk.__new__(Chunk)
    chunk.array, chunk.owner = array, owner
    return chunk


@cython.final
@cython.internal
cdef class Bytes:
    cdef object owner
    cdef void* data
    cdef Py_ssize_t size

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        PyBuffer_FillInfo(buffer, self, self.data, self.size, True, flags)


@cython.final
cdef class ArrowColumn:
    """The column that an object exports with `__arrow_c_array__` or `__arrow_c_stream__`."""

    cdef readonly str format
    cdef readonly str dictionary_format  # None unless `format` is that of codes
    cdef readonly bint is_extension
    cdef object capsule
    cdef ArrowStream* stream

    def __init__(self, source):
        cdef ArrowSchema schema
        cdef int status
        if hasattr(type(source), "__arrow_c_array__"):
            described, self.capsule = source.__arrow_c_array__()
            self.describe(<ArrowSchema*>PyCapsule_GetPointer(described, "arrow_schema"))
            return
        self.capsule = source.__arrow_c_stream__()
        self.stream = <ArrowStream*>PyCapsule_GetPointer(self.capsule, "arrow_array_stream")
        if self.stream.release == NULL:
            raise ValueError("the Arrow stream has been read already")
        with nogil:
            status = self.stream.get_schema(self.stream, &schema)
        self.check(status)
        try:
            self.describe(&schema)
        finally:
            schema.release(&schema)

    cdef int describe(self, ArrowSchema* schema) except -1:
        self.format, self.is_extension = schema.format.decode(), names_extension(schema)
        if schema.dictionary != NULL:
            self.dictionary_format = schema.dictionary.format.decode()
            self.is_extension |= names_extension(schema.dictionary)
        return 0

    cdef int check(self, int status) except -1:
        cdef const char* message = self.stream.get_last_error(self.stream) if status else NULL
        if status:
            reason = f"error {status}" if message == NULL else message.decode("utf-8", "replace")
            raise OSError(f"the Arrow stream failed: {reason}")
        return 0

    def chunks(self):
        """All its arrays. A stream gives them once."""
        cdef Chunk chunk
        cdef int status
        if self.stream == NULL:
            array = <ArrowArray*>PyCapsule_GetPointer(self.capsule, "arrow_array")
            return [borrowed(array, self.capsule)]
        found = []
        while True:
            chunk = Chunk.__new__(Chunk)
            chunk.array = &chunk.own
            with nogil:
                status = self.stream.get_next(self.stream, chunk.array)
            self.check(status)
            if chunk.own.release == NULL:
                return found
            found.append(chunk)


cdef bint names_extension(ArrowSchema* schema) except -1:
    """Metadata is a number of pairs, and then each key and value after its length."""
    cdef const char* at = schema.metadata
    cdef int32_t pairs = 0, size, i
    if at != NULL:
        memcpy(&pairs, at, 4)
        at += 4
    for i in range(2 * pairs):
        memcpy(&size, at, 4)
        if i % 2 == 0 and at[4 : 4 + size] == b"ARROW:extension:name":
            return True
        at += 4 + size
    return False


def bfloat_as_unsigned(capsule):
    """If a DLPack capsule holds bfloat16, which numpy refuses, call it uint16 and return True."""
    cdef DLTensor* tensor
    if PyCapsule_IsValid(capsule, "dltensor"):
        tensor = <DLTensor*>PyCapsule_GetPointer(capsule, "dltensor")
    elif PyCapsule_IsValid(capsule, "dltensor_versioned"):
        versioned = <DLVersioned*>PyCapsule_GetPointer(capsule, "dltensor_versioned")
        if versioned.major != 1:
            return False
        tensor = &versioned.tensor
    else:
        return False
    if tensor.code != DL_BFLOAT or tensor.bits != 16:
        return False
    tensor.code = DL_UNSIGNED
    return True
