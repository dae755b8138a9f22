# Raw access to arrays and memory, for modules whose loops run on pointers.

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdlib cimport realloc


cdef inline void* address(array) except? NULL:
    """The first element of an array that the caller keeps alive, or NULL for None."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef void* first = view.buf
    PyBuffer_Release(&view)
    return first


cdef inline int resize(void* pointer, Py_ssize_t n, Py_ssize_t size) except -1 nogil:
    """Give the pointer at `pointer` room for n items. On failure it keeps what it had."""
    cdef void* moved = realloc((<void**>pointer)[0], n * size + 1)
    if moved == NULL:
        with gil:
            raise MemoryError(f"fastgini could not allocate {n * size:,} bytes")
    (<void**>pointer)[0] = moved
    return 0
