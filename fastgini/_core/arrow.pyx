"""Reads a few strings out of an Arrow column, which is how pandas holds strings.

Arrow's own `take` first joins the column's chunks, which copies every string.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastgini._core.buffers cimport address

from bisect import bisect_right
from itertools import accumulate


cdef class Chunk:
    """An array of strings: a bitmap of those that are not null, their offsets, and the text."""

    cdef const uint8_t* present
    cdef const void* offsets
    cdef const char* text
    cdef Py_ssize_t first, start, end  # its first entry in the buffers; its rows in the column

    def __init__(self, array, Py_ssize_t start):
        present, offsets, text = array.buffers()
        self.present = NULL if present is None else <uint8_t*><size_t>present.address
        self.offsets = <void*><size_t>offsets.address
        self.text = NULL if text is None else <char*><size_t>text.address
        self.first, self.start, self.end = array.offset, start, start + len(array)

    cdef object string_at(self, Py_ssize_t row, bint is_large):
        cdef Py_ssize_t i = self.first + row - self.start
        if self.present and not self.present[i >> 3] >> (i & 7) & 1:
            return None
        cdef const int64_t* large = <int64_t*>self.offsets
        cdef const int32_t* small = <int32_t*>self.offsets
        if is_large:
            return self.text[large[i]:large[i + 1]].decode("utf-8")
        return self.text[small[i]:small[i + 1]].decode("utf-8")


def take_strings(list arrays, bint is_large, rows):
    """The strings, or None, at contiguous int32 `rows`, which all lie within the `arrays`."""
    cdef const int32_t* wanted = <int32_t*>address(rows)
    cdef list starts = list(accumulate(map(len, arrays), initial=0))
    cdef list chunks = [None] * len(arrays), strings = []
    cdef Chunk chunk = None
    cdef Py_ssize_t i, place
    for i in range(len(rows)):
        if chunk is None or not chunk.start <= wanted[i] < chunk.end:
            place = bisect_right(starts, wanted[i]) - 1
            if chunks[place] is None:
                chunks[place] = Chunk(arrays[place], starts[place])
            chunk = chunks[place]
        strings.append(chunk.string_at(wanted[i], is_large))
    return strings
