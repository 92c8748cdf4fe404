cimport cython


cdef extern from *:
    """
    #if defined(__GNUC__)
    /* Without the asm, gcc drops a function that only prefetches. */
    #define prefetch(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
    /* In a module this large gcc stops inlining, and passing counts through memory is slow. */
    #undef CYTHON_INLINE
    #define CYTHON_INLINE __inline__ __attribute__((always_inline))
    #else
    #define prefetch(address) ((void)0)
    #endif

    #if defined(__linux__)
    #include <sys/mman.h>
    #define use_huge_pages(block, size) madvise((void*)((size_t)(block) & ~4095), size, MADV_HUGEPAGE)
    #else
    #define use_huge_pages(block, size) ((void)0)
    #endif
    """
    void prefetch(const void* address) noexcept nogil
    void use_huge_pages(void* block, size_t size) noexcept nogil


cdef void* zeroed(Py_ssize_t count, size_t size) except NULL
cdef void* resized(void* block, Py_ssize_t count, size_t size) except NULL
cdef void* copied(void* block, Py_ssize_t count, size_t size) except NULL


@cython.final
cdef class View:
    cdef Py_buffer buffer
    cdef void* data
    cdef Py_ssize_t size


cdef View view(array, Py_ssize_t item, Py_ssize_t size=*)
cdef void* memory(array) except? NULL
