# A stable sort of 64-bit items by their high half. The low half says whose key that is.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

cdef enum:
    INSERTION_ITEMS = 20  # up to here, insertion beats clearing and summing a table of digits
    DIGIT_BITS = 11       # 2,048 places to write to still fit the first-level cache


cdef inline uint64_t item_of(uint32_t key, uint32_t owner) noexcept nogil:
    return <uint64_t>key << 32 | owner


cdef inline uint32_t key_of(uint64_t item) noexcept nogil:
    return <uint32_t>(item >> 32)


cdef inline uint32_t owner_of(uint64_t item) noexcept nogil:
    return <uint32_t>item


cdef inline int bit_length(uint64_t value) noexcept nogil:
    cdef int bits = 0
    while value:
        bits += 1
        value >>= 1
    return bits


cdef inline void insertion_sort(uint64_t* items, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef uint64_t item
    for i in range(1, n):
        item = items[i]
        j = i
        while j > 0 and key_of(items[j - 1]) > key_of(item):
            items[j] = items[j - 1]
            j -= 1
        items[j] = item


cdef inline void radix_pass(
    const uint64_t* source, uint64_t* target, Py_ssize_t n, uint64_t low, int shift, int bits
) noexcept nogil:
    cdef uint32_t[2048] place
    cdef uint32_t mask = (1 << bits) - 1, total = 0, digit
    cdef Py_ssize_t i
    memset(place, 0, sizeof(uint32_t) << bits)
    for i in range(n):
        place[((source[i] - low) >> shift) & mask] += 1
    for digit in range(mask + 1):
        place[digit], total = total, total + place[digit]
    for i in range(n):
        digit = ((source[i] - low) >> shift) & mask
        target[place[digit]] = source[i]
        place[digit] += 1


cdef inline uint64_t* sort_items(uint64_t* items, uint64_t* spare, Py_ssize_t n) noexcept nogil:
    """Sort `items`, with room for as many in `spare`. Returns the one that holds the result."""
    cdef uint32_t low = 0xFFFFFFFFU, high = 0, varying = 0
    cdef int bits, passes, digit_bits, shift = 0
    cdef Py_ssize_t i
    if n <= INSERTION_ITEMS:
        insertion_sort(items, n)
        return items
    for i in range(n):
        low = min(low, key_of(items[i]))
        high = max(high, key_of(items[i]))
        varying |= key_of(items[i]) ^ key_of(items[0])
    if not varying:
        return items
    while not (varying >> shift) & 1:
        shift += 1
    bits = bit_length(high - low) - shift
    digit_bits = min(<int>DIGIT_BITS, bit_length(n) + 1)
    passes = (bits + digit_bits - 1) // digit_bits
    digit_bits = (bits + passes - 1) // passes
    for i in range(passes):
        radix_pass(items, spare, n, item_of(low, 0), 32 + shift + i * digit_bits, digit_bits)
        items, spare = spare, items
    return items
