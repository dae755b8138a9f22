# A stable sort of 64-bit items by their high half. The low half says whose key that is.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    INSERTION_ITEMS = 20  # up to here, insertion beats clearing and summing a table of digits
    DIGIT_BITS = 11       # 2,048 places to write to still fit the first-level cache

cdef struct Digits:
    # A key's digits are those of (key - low) >> shift.
    uint32_t low
    int shift, bits


ctypedef fused value_t:
    float
    double


cdef inline uint64_t ordered_bits(value_t value) noexcept nogil:
    """An unsigned number with the order of the value. Both zeros give the same."""
    cdef int32_t short_bits
    cdef int64_t long_bits
    value = value + <value_t>0
    if value_t is float:
        memcpy(&short_bits, &value, 4)
        return <uint32_t>short_bits ^ (<uint32_t>(short_bits >> 31) | 0x80000000U)
    else:
        memcpy(&long_bits, &value, 8)
        return <uint64_t>long_bits ^ (<uint64_t>(long_bits >> 63) | (<uint64_t>1 << 63))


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


cdef inline void count_digits(
    const uint64_t* items, Py_ssize_t n, Digits digits, uint32_t* places, int n_passes
) noexcept nogil:
    cdef uint32_t key, mask = (1 << digits.bits) - 1
    cdef Py_ssize_t i
    cdef int p
    memset(places, 0, n_passes * sizeof(uint32_t) << digits.bits)
    for i in range(n):
        key = (key_of(items[i]) - digits.low) >> digits.shift
        for p in range(n_passes):
            places[(p << digits.bits) + (key & mask)] += 1
            key >>= digits.bits


cdef inline void distribute(
    const uint64_t* source, uint64_t* target, Py_ssize_t n, Digits digits, uint32_t* places
) noexcept nogil:
    cdef uint32_t mask = (1 << digits.bits) - 1, total = 0, digit, place
    cdef Py_ssize_t i
    cdef uint64_t item
    for digit in range(mask + 1):
        places[digit], total = total, total + places[digit]
    for i in range(n):
        item = source[i]
        digit = ((key_of(item) - digits.low) >> digits.shift) & mask
        place = places[digit]
        places[digit], target[place] = place + 1, item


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
    cdef Digits digits = Digits(low, shift, digit_bits)
    cdef uint32_t[4 << 11] places
    if passes == 3:
        count_digits(items, n, digits, places, 3)
    else:
        count_digits(items, n, digits, places, passes)
    for i in range(passes):
        distribute(items, spare, n, digits, places + (i << digit_bits))
        digits.shift += digit_bits
        items, spare = spare, items
    return items
