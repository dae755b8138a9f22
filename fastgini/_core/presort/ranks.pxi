# Ranking: sort a list of values, decide how it is rounded, and number its distinct values.

cdef enum Rounding:
    AUTO    # to float32 with scikit-learn's gap, unless the column is fine
    ALWAYS
    NEVER

# A run is a stretch of distinct values with no split allowed inside it. Rounding loses real
# information, and the column is fine, where a run spans this much, or this share of the range,
cdef double FINE_SPAN = 1, FINE_RANGE_SHARE = 1e-4
# or holds this share of the distinct values, and at least this many.
cdef double FINE_VALUE_SHARE = 0.01, FINE_VALUES = 3
# For that count, values closer than this share of the largest are the noise of float64 arithmetic.
cdef double NOISE = 1e-13

cdef enum:
    # `is_plainly_coarse` has this many cells for each row, so that three values seldom meet,
    CELLS_PER_ROW = 256
    MAX_CELLS = 1 << 16  # but no more than stay in the second-level cache,
    CELL_STEPS = 16      # and none so narrow that a few values could make a run across it.
    SPARSE_CELLS = 16    # With more for each row, clearing them one by one is sooner.

cdef struct Ranking:
    uint64_t* items       # once sorted: rank << 32 | position in the list, missing values last
    uint64_t* spare       # as long as `items`; holds the distinct values, as doubles
    Py_ssize_t n, n_present, n_distinct


cdef void sort_doubles(
    const double* values, uint64_t* items, uint64_t* spare, Py_ssize_t n
) noexcept nogil:
    """Sort items by the leading 32 bits of their values' range, then each tie by the rest."""
    cdef uint64_t low = UINT64_MAX, high = 0, bits
    cdef Py_ssize_t i, first = 0
    for i in range(n):
        bits = ordered_bits(values[owner_of(items[i])])
        low, high = min(low, bits), max(high, bits)
    if low >= high:
        return
    cdef int shift = bit_length((high - low) >> 32)
    for i in range(n):
        bits = ordered_bits(values[owner_of(items[i])])
        items[i] = item_of(<uint32_t>((bits - low) >> shift), owner_of(items[i]))
    if sort_items(items, spare, n) == spare:
        memcpy(items, spare, n * sizeof(uint64_t))
    if shift == 0:
        return
    for i in range(1, n + 1):
        if i == n or key_of(items[i]) != key_of(items[first]):
            if i - first > 1:
                sort_doubles(values, items + first, spare, i - first)
            first = i


cdef void sort_values(Ranking* ranking, const value_t* values) noexcept nogil:
    """Order the items, give each the number of its value, and list the distinct values."""
    cdef uint64_t* items = ranking.items
    cdef Py_ssize_t i, n = 0, end = ranking.n, n_distinct = 0
    cdef int32_t bits
    cdef value_t value, previous = NAN
    for i in range(ranking.n):
        if values[i] != values[i]:
            end -= 1
            items[end] = i
        else:
            items[n] = item_of(<uint32_t>ordered_bits(values[i]), i)
            n += 1
    if value_t is double:
        sort_doubles(values, items, ranking.spare, n)
    elif sort_items(items, ranking.spare, n) != items:
        memcpy(ranking.spare + n, items + n, (ranking.n - n) * sizeof(uint64_t))
        ranking.items, ranking.spare = ranking.spare, ranking.items
        items = ranking.items
    for i in range(n):
        if value_t is double:
            value = values[owner_of(items[i])] + 0.0
        else:
            bits = raw_rank(<int32_t>(key_of(items[i]) ^ 0x80000000U))
            memcpy(&value, &bits, 4)
        n_distinct += value != previous
        previous = value
        (<double*>ranking.spare)[n_distinct - 1] = value
        items[i] = item_of(n_distinct - 1, owner_of(items[i]))
    ranking.n_present, ranking.n_distinct = n, n_distinct


cdef struct Runs:
    Py_ssize_t longest  # in distinct values
    bint fine


cdef Runs find_runs(const double* distinct, Py_ssize_t n) noexcept nogil:
    if n == 0:
        return Runs(1, False)
    cdef double largest = max(fabs(distinct[0]), fabs(distinct[n - 1])), widest = 0
    cdef Py_ssize_t i, first = 0, longest = 1, n_real = 1, in_run = 1, most_in_run = 1
    cdef double width = distinct[n - 1] - distinct[0]
    cdef bint is_real
    for i in range(1, n):
        is_real = distinct[i] - distinct[i - 1] >= NOISE * largest
        n_real += is_real
        if too_close(<float>distinct[i - 1], <float>distinct[i]):
            in_run += is_real
            most_in_run = max(most_in_run, in_run)
            longest = max(longest, i - first + 1)
            widest = max(widest, distinct[i] - distinct[first])
        else:
            first, in_run = i, 1
    return Runs(
        longest,
        isinf(<float>largest)
        or widest > 0 and widest >= min(FINE_SPAN, FINE_RANGE_SHARE * width)
        or most_in_run >= max(FINE_VALUES, FINE_VALUE_SHARE * n_real),
    )


cdef struct Cells:
    # Counts of a column's values in cells of equal width, with an empty cell at each end.
    uint32_t* counts  # all zeros between two columns; or NULL
    Py_ssize_t most


cdef inline Py_ssize_t cell_of(double value, double low, double scale) noexcept nogil:
    return 1 + <Py_ssize_t>((value - low) * scale)


cdef bint is_plainly_coarse(const value_t* values, Py_ssize_t n, Cells cells) noexcept nogil:
    """Can it be shown, without sorting, that the column is not fine?

    Where no cell has enough values for a run to cross it, a run has no more values than two
    neighbouring cells, and that limits its span too.
    """
    cdef value_t low = INFINITY, high = -INFINITY
    cdef uint32_t* counts = cells.counts
    cdef uint32_t fullest = 0, longest = 0
    cdef Py_ssize_t i, cell, n_filled = 0
    if counts == NULL:
        return False
    for i in range(n):
        low = values[i] if values[i] < low else low
        high = values[i] if values[i] > high else high
    cdef double width = <double>high - low, largest = max(-low, high)
    cdef double step = 1e-7 + largest * 2.0**-22  # the most between neighbours in a run
    if not (largest < FLT_MAX and width > 0):
        return False
    cdef double scale = min(cells.most / width, 1 / (CELL_STEPS * step))
    for i in range(n):
        if values[i] == values[i]:
            cell = cell_of(values[i], low, scale)
            n_filled += counts[cell] == 0
            counts[cell] += 1
            fullest = max(fullest, counts[cell])
            longest = max(longest, counts[cell] + max(counts[cell - 1], counts[cell + 1]))
    if n < cells.most // SPARSE_CELLS:
        for i in range(n):
            counts[cell_of(values[i] if values[i] == values[i] else low, low, scale)] = 0
    else:
        memset(counts, 0, (cells.most + 3) * sizeof(uint32_t))
    # Values in neighbouring cells may differ by noise alone, and then count as one.
    return (
        (fullest + 1) * step < 1 / scale
        and longest < max(FINE_VALUES, FINE_VALUE_SHARE * n_filled / 2)
        and (longest + 1) * step < min(FINE_SPAN, FINE_RANGE_SHARE * width)
    )


cdef void round_to_float32(Ranking* ranking) noexcept nogil:
    """Merge the distinct values that are one as float32."""
    cdef double* distinct = <double*>ranking.spare
    cdef Py_ssize_t i, n_distinct = 0
    cdef float value, previous = NAN
    for i in range(ranking.n_present):
        # Writing never passes reading, and what is written rounds to itself.
        value = <float>distinct[key_of(ranking.items[i])]
        n_distinct += value != previous
        previous = value
        distinct[n_distinct - 1] = value
        ranking.items[i] = item_of(n_distinct - 1, owner_of(ranking.items[i]))
    ranking.n_distinct = n_distinct


cdef void rank_values(
    Ranking* ranking, const value_t* values, Rounding rounding, Column* column
) noexcept nogil:
    """Give the items their ranks, and describe them in `column`."""
    cdef Py_ssize_t i
    cdef Runs runs = Runs(1, True)
    sort_values(ranking, values)
    if rounding != NEVER:
        runs = find_runs(<double*>ranking.spare, ranking.n_distinct)
    column.exact = runs.fine and rounding != ALWAYS
    column.slack = 0 if column.exact else runs.longest - 1
    if value_t is double:
        if column.slack:
            round_to_float32(ranking)
    column.missing = ranking.n_distinct
    column.has_missing = ranking.n_present < ranking.n
    for i in range(ranking.n_present, ranking.n):
        ranking.items[i] = item_of(column.missing, owner_of(ranking.items[i]))
