# A column with few distinct values is not sorted: a hash table finds them, and they are.

cdef enum:
    MAX_HASHED = 4096  # the table, at a quarter full, then stays near the first-level cache
    SLOTS_PER_VALUE = 4
    # Among n values, 99 times in 100 one repeats within the square root of this times n rows.
    UNREPEATED = 9

cdef struct Hashed:
    uint16_t* ids        # for each row, which of the distinct values it has
    uint64_t* patterns   # their bits
    void* values         # the same, in the column's own type
    uint32_t* sizes      # their rows in a sample
    uint16_t* slots      # id + 1, or 0 where free
    Py_ssize_t n


cdef bint find_distinct(Hashed* hashed, const value_t* values, Py_ssize_t n) noexcept nogil:
    """Fill `hashed`, or return False once it is plain that sorting the rows costs less."""
    cdef Py_ssize_t i, limit = min(<Py_ssize_t>MAX_HASHED, n // 3), n_found = 0
    if limit < INSERTION_ITEMS // 2:
        return False
    cdef int bits = bit_length(limit * SLOTS_PER_VALUE - 1), shift = 64 - bits
    cdef uint64_t pattern = 0, slot, last_slot = (1 << bits) - 1
    cdef uint32_t found, short_pattern
    cdef uint16_t* slots = hashed.slots
    cdef uint16_t* ids = hashed.ids
    cdef uint64_t* patterns = hashed.patterns
    memset(slots, 0, sizeof(uint16_t) << bits)
    for i in range(n):
        if value_t is float:
            memcpy(&short_pattern, values + i, 4)
            pattern = short_pattern
        else:
            memcpy(&pattern, values + i, 8)
        slot = ((pattern ^ (pattern >> 32)) * 0x9E3779B97F4A7C15ULL) >> shift
        found = slots[slot]
        if found and patterns[found - 1] == pattern:
            ids[i] = found - 1
            continue
        while found and patterns[found - 1] != pattern:
            slot = (slot + 1) & last_slot
            found = slots[slot]
        if not found:
            if n_found == limit or (n_found == i and i * i > UNREPEATED * limit):
                return False
            patterns[n_found] = pattern
            (<value_t*>hashed.values)[n_found] = values[i]
            n_found += 1
            found = n_found
            slots[slot] = found
        ids[i] = found - 1
    hashed.n = n_found
    return True
