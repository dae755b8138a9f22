"""Numbers the distinct values of a column in order of appearance, by hashing."""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject
from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from fastgini._core.buffers cimport address

import numpy as np

cdef enum:
    FIRST_BITS = 8    # 256 slots hold the classes of most labels with few collisions
    MAX_LOAD = 4      # at least this many slots for each value keep probes short
    RECENT_BITS = 8   # the objects remembered by address: a column mostly repeats a few

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15  # 2**64 / golden ratio: spreads bits to the top
cdef double EXACT_INTEGERS = 2.0 ** 53


cdef inline uint64_t hash_of(const uint8_t* item, Py_ssize_t size) noexcept nogil:
    """The hash of an item of up to 8 bytes is different for each item."""
    cdef uint64_t mixed = 0, word
    cdef uint32_t half
    while size >= 8:
        memcpy(&word, item, 8)
        mixed = ((mixed >> 29 | mixed << 35) ^ word) * GOLDEN
        item += 8
        size -= 8
    if size == 0:
        return mixed
    word = 0
    if size >= 4:
        memcpy(&half, item + size - 4, 4)
        word = half
        size -= 4
    while size:
        size -= 1
        word = word << 8 | item[size]
    return ((mixed >> 29 | mixed << 35) ^ word) * GOLDEN


cdef struct Slot:
    uint64_t hash
    int32_t code
    int32_t first_row  # plus one; 0 in an empty slot

cdef struct Items:
    const uint8_t* first
    Py_ssize_t n, size

INT32 = np.dtype(np.int32)
SLOT = np.dtype([("hash", "u8"), ("code", "i4"), ("first_row", "i4")])


cdef Py_ssize_t number_items(
    Items items, int32_t* codes, Py_ssize_t row, Slot* slots, int bits, int32_t* n_codes
) noexcept nogil:
    """Numbers the items from `row` on. Returns the row to go on from with a larger table."""
    cdef Py_ssize_t size = items.size
    cdef size_t place, mask = (<size_t>1 << bits) - 1
    cdef uint64_t hashed
    cdef Slot* slot
    cdef const uint8_t* item
    while row < items.n:
        item = items.first + row * size
        hashed = hash_of(item, size)
        place = hashed >> (64 - bits)
        slot = slots + place
        while slot.first_row and not (
            slot.hash == hashed
            and (size <= 8 or memcmp(items.first + (slot.first_row - 1) * size, item, size) == 0)
        ):
            place = (place + 1) & mask
            slot = slots + place
        if not slot.first_row:
            if <size_t>n_codes[0] * MAX_LOAD > mask:
                break
            slot[0] = Slot(hashed, n_codes[0], <int32_t>(row + 1))
            n_codes[0] += 1
        codes[row] = slot.code
        row += 1
    return row


cdef Slot[::1] doubled(const Slot* slots, int bits):
    cdef Slot[::1] larger = np.zeros(<size_t>2 << bits, SLOT)
    cdef size_t place
    cdef Py_ssize_t i
    for i in range(<Py_ssize_t>1 << bits):
        if slots[i].first_row:
            place = slots[i].hash >> (63 - bits)
            while larger[place].first_row:
                place = (place + 1) & (larger.shape[0] - 1)
            larger[place] = slots[i]
    return larger


def of_bytes(array):
    """(each item's code, each code's first row) of a contiguous array. Only bytes count."""
    cdef Items items = Items(<uint8_t*>address(array.view(np.uint8)), len(array), array.itemsize)
    codes = np.empty(items.n, INT32)
    cdef int32_t* out = <int32_t*>address(codes)
    cdef Slot small[1 << FIRST_BITS]
    cdef Slot* slots = small
    cdef Slot[::1] large
    cdef int bits = FIRST_BITS
    cdef int32_t n_codes = 0
    cdef Py_ssize_t i, row = 0
    memset(small, 0, sizeof(small))
    while True:
        with nogil:
            row = number_items(items, out, row, slots, bits, &n_codes)
        if row == items.n:
            break
        large = doubled(slots, bits)
        slots = &large[0]
        bits += 1
    first_rows = np.empty(n_codes, INT32)
    out = <int32_t*>address(first_rows)
    for i in range(<Py_ssize_t>1 << bits):
        if slots[i].first_row:
            out[slots[i].code] = slots[i].first_row - 1
    return codes, first_rows


def of_objects(list items):
    """(each item's code, the distinct items). None and NaN get the code -1."""
    codes = np.empty(len(items), INT32)
    cdef int32_t* out = <int32_t*>address(codes)
    cdef PyObject* code
    cdef void* recent[1 << RECENT_BITS]
    cdef int32_t recent_codes[1 << RECENT_BITS]
    cdef dict known = {}
    cdef Py_ssize_t i
    cdef size_t place
    memset(recent, 0, sizeof(recent))
    for i in range(len(items)):
        item = items[i]
        place = (<uint64_t><size_t><void*>item * GOLDEN) >> (64 - RECENT_BITS)
        if recent[place] != <void*>item:
            recent[place] = <void*>item
            if item is None or (type(item) is float and <double>item != <double>item):
                recent_codes[place] = -1
            else:
                code = PyDict_GetItemWithError(known, item)
                recent_codes[place] = <object>code if code else known.setdefault(item, len(known))
        out[i] = recent_codes[place]
    return codes, list(known)


def as_floats(list items):
    """The items as doubles, if each is None, a float or an int that a double holds; else None."""
    numbers = np.empty(len(items))
    cdef double* out = <double*>address(numbers)
    cdef Py_ssize_t i
    for i in range(len(items)):
        item = items[i]
        if item is None:
            out[i] = NAN
        elif isinstance(item, float):
            out[i] = item
        elif type(item) is int:
            try:
                out[i] = item
            except OverflowError:
                return None
            if fabs(out[i]) >= EXACT_INTEGERS:
                return None
        else:
            return None
    return numbers


def reorder(codes, order):
    """Changes contiguous int32 codes in place: the code `order[i]` becomes i. `order` is intp."""
    cdef Py_ssize_t i, n = len(codes)
    inverse = np.empty(len(order), INT32)
    cdef int32_t* new = <int32_t*>address(inverse)
    cdef int32_t* out = <int32_t*>address(codes)
    cdef const Py_ssize_t* old = <Py_ssize_t*>address(order)
    for i in range(len(order)):
        new[old[i]] = i
    for i in range(n):
        out[i] = new[out[i]]
