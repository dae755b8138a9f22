# From one column's values to its `Column`: ranks, distinct values and buckets.

cdef enum:
    SHARED_BUCKETS = 255   # for a column with more values than one byte can number
    DENSE_FILL = 8         # a sparse column that stores over 1 row in 8 is kept like a dense one

cdef struct Sorter:
    # One thread's working memory.
    Ranking ranking
    Hashed hashed
    uint64_t* codes   # for each hashed value, bucket << 32 | rank
    Rounding rounding


cdef inline void store_rank(Column* column, Py_ssize_t i, uint32_t rank) noexcept nogil:
    cdef uint8_t* place = column.ranks + i * column.width
    if column.width == 1:
        place[0] = <uint8_t>rank
    elif column.width == 2:
        memcpy(place, &rank, 2)
    elif column.width == 3:
        memcpy(place, &rank, 3)
    else:
        memcpy(place, &rank, 4)


cdef int make_ranks(Table table, Column* column, Py_ssize_t n) except -1 nogil:
    cdef int bits = max(1, bit_length(column.missing + column.has_missing - 1))
    column.width = (bits + 7) // 8
    column.mask = 0xFFFFFFFFU >> (32 - 8 * column.width)
    column.ranks = <uint8_t*>table.take(n * column.width + 4)
    return 0


cdef int keep_values(Table table, Column* column, const double* distinct) except -1 nogil:
    cdef Py_ssize_t rank
    column.values = table.take(column.missing * (8 if column.exact else 4))
    if column.exact:
        memcpy(column.values, distinct, column.missing * sizeof(double))
    else:
        for rank in range(column.missing):
            (<float*>column.values)[rank] = <float>distinct[rank]
    return 0


cdef void plan_buckets(
    Column* column, const Ranking* ranking, const uint32_t* sizes, Py_ssize_t n_rows
) noexcept nogil:
    """Share the rows evenly between buckets. A value that fills a bucket gets one to itself."""
    cdef Py_ssize_t i = 0, size, filled = 0, bucket = 0, quota = n_rows // SHARED_BUCKETS + 1
    cdef uint32_t rank
    while i < ranking.n_present and bucket < SHARED_BUCKETS - 1:
        rank, size = key_of(ranking.items[i]), 0
        while i < ranking.n_present and key_of(ranking.items[i]) == rank:
            size += sizes[owner_of(ranking.items[i])] if sizes else 1
            i += 1
        if filled >= quota or (filled and size >= quota):
            column.bucket_tops[bucket] = rank - 1
            bucket += 1
            n_rows -= filled
            filled, quota = 0, n_rows // (SHARED_BUCKETS - bucket) + 1
        filled += size
    column.bucket_tops[bucket] = column.missing - 1
    column.n_buckets = bucket + 1


cdef void write_rows(Column* target, const Ranking* ranking) noexcept nogil:
    """Store the rank and bucket of each row, where the items are the rows."""
    cdef Column column = target[0]  # a copy, which the stores are known not to change
    cdef const uint64_t* items = ranking.items
    cdef Py_ssize_t i, bucket = 0
    for i in range(ranking.n):
        store_rank(&column, owner_of(items[i]), key_of(items[i]))
        if column.bucket_tops:
            bucket += <int32_t>key_of(items[i]) > column.bucket_tops[bucket]
            column.buckets[owner_of(items[i])] = bucket


cdef void write_hashed_rows(Column* target, Sorter* sorter, Py_ssize_t n) noexcept nogil:
    """The same, where the items are the hashed values."""
    cdef Column column = target[0]
    cdef const uint64_t* items = sorter.ranking.items
    cdef const uint16_t* ids = sorter.hashed.ids
    cdef uint64_t* codes = sorter.codes
    cdef Py_ssize_t i, bucket = 0
    for i in range(sorter.ranking.n):
        if column.bucket_tops:
            bucket += <int32_t>key_of(items[i]) > column.bucket_tops[bucket]
        codes[owner_of(items[i])] = item_of(bucket, key_of(items[i]))
    for i in range(n):
        store_rank(&column, i, owner_of(codes[ids[i]]))
        if column.bucket_tops:
            column.buckets[i] = key_of(codes[ids[i]])


cdef int write_raw_rows(
    Table table, Column* column, const value_t* values, Py_ssize_t n
) except -1 nogil:
    """The random splitter compares values with a threshold, so it has no use for true ranks."""
    cdef Py_ssize_t i
    cdef int32_t bits, any_missing = 0
    cdef float value
    cdef int32_t* ranks = <int32_t*>table.take(n * 4)
    for i in range(n):
        value = <float>values[i] + <float>0
        memcpy(&bits, &value, 4)
        ranks[i] = RAW_MISSING if value != value else raw_rank(bits)
        any_missing |= value != value
    column.ranks, column.width, column.mask = <uint8_t*>ranks, 4, 0xFFFFFFFFU
    column.raw, column.has_missing = True, any_missing
    column.missing = column.slack = RAW_MISSING
    return 0


cdef Py_ssize_t lowest_rank_rows(const Ranking* ranking, const uint32_t* sizes) noexcept nogil:
    cdef Py_ssize_t i = 0, rows = 0
    while i < ranking.n_present and key_of(ranking.items[i]) == 0:
        rows += sizes[owner_of(ranking.items[i])] if sizes else 1
        i += 1
    return rows


cdef int sort_column(
    Table table, Sorter* sorter, Column* column, const value_t* values, Py_ssize_t n
) except -1 nogil:
    """Fill `column` from all its rows' values, or from a sparse column's list of them."""
    cdef Ranking* ranking = &sorter.ranking
    cdef bint is_dense = column.stored_rows == NULL
    cdef bint may_be_raw = table.for_random and is_dense and not column.categorical
    cdef bint hashed = find_distinct(&sorter.hashed, values, n)
    cdef const uint32_t* sizes = sorter.hashed.sizes if hashed else NULL
    if may_be_raw and not hashed and sorter.rounding == ALWAYS:
        return write_raw_rows(table, column, values, n)
    ranking.n = sorter.hashed.n if hashed else n
    if hashed:
        rank_values(ranking, <const value_t*>sorter.hashed.values, sorter.rounding, column)
    else:
        rank_values(ranking, values, sorter.rounding, column)
    if may_be_raw and not column.exact and column.missing >= MAX_BUCKETS:
        return write_raw_rows(table, column, values, n)

    keep_values(table, column, <double*>ranking.spare)
    make_ranks(table, column, n)
    column.mostly_lowest = 2 * lowest_rank_rows(ranking, sizes) > n
    if is_dense and column.width == 1:
        column.buckets, column.n_buckets = column.ranks, column.missing
    elif is_dense and not table.for_random:
        column.buckets = <uint8_t*>table.take(n)
        column.bucket_tops = <int32_t*>table.take((MAX_BUCKETS + 1) * sizeof(int32_t))
        plan_buckets(column, ranking, sizes, n)
        column.bucket_tops[column.n_buckets] = column.missing
    if hashed:
        write_hashed_rows(column, sorter, n)
    else:
        write_rows(column, ranking)
    return 0


cdef int sort_sparse_column(
    Table table, Sorter* sorter, Column* column, const int32_t* rows, value_t* values, Py_ssize_t n
) except -1 nogil:
    """`values` holds the n stored ones, and has room for the whole column."""
    cdef Py_ssize_t i
    cdef value_t value
    if n * DENSE_FILL > table.n_rows or column.categorical:
        memset(values + n, 0, (table.n_rows - n) * sizeof(value_t))
        for i in range(n - 1, -1, -1):
            value, values[i] = values[i], 0
            values[rows[i]] = value
        return sort_column(table, sorter, column, values, table.n_rows)
    values[n] = 0
    column.n_stored = n
    column.stored_by_rank = <uint64_t*>table.take(n * (sizeof(uint64_t) + sizeof(int32_t)))
    column.stored_rows = <int32_t*>(column.stored_by_rank + n)
    sort_column(table, sorter, column, values, n + 1)
    column.zero = rank_at(column, n)
    memcpy(column.stored_rows, rows, n * sizeof(int32_t))
    cdef uint64_t* items = sorter.ranking.items
    for i in range(n):
        items[i] = item_of(rank_at(column, i), rows[i])
    memcpy(column.stored_by_rank, sort_items(items, sorter.ranking.spare, n), n * sizeof(uint64_t))
    return 0
