# From one column's values to its `Column`: ranks, distinct values and buckets.

cdef enum:
    PADDING = 16           # at most this follows an array: 4 bytes to read past it, and alignment
    SHARED_BUCKETS = 255   # for a column with more values than one byte can number
    SAMPLED_ROWS = 4096    # buckets are planned on about this many rows: 16 for each
    BUCKETED_ROWS = 512    # no node of a shorter table would pay for scoring that many buckets
    DENSE_FILL = 8         # a sparse column that stores over 1 row in 8 is kept like a dense one

cdef struct Sorter:
    # One thread's working memory.
    Ranking ranking
    Hashed hashed
    Cells cells
    Rounding rounding
    char* unused      # of the table's memory, which is taken a slab at a time
    Py_ssize_t n_unused, slab_bytes

cdef struct Sample:
    # Some rows' ranks, in order: every `step`th item, each standing for one row or for `sizes`.
    const uint64_t* items
    Py_ssize_t n, step
    const uint32_t* sizes
    Py_ssize_t n_rows


cdef inline int reserve(Table table, Sorter* sorter, Py_ssize_t size) except -1 nogil:
    """Make sure of the memory for one column's arrays, which `take` then hands out."""
    size += 4 * PADDING
    if size > sorter.n_unused:
        size = size if size > sorter.slab_bytes // 8 else sorter.slab_bytes
        sorter.unused, sorter.n_unused = <char*>table.take(size), size
    return 0


cdef inline void* take(Sorter* sorter, Py_ssize_t size) noexcept nogil:
    size = (size + PADDING - 1) & ~7
    sorter.n_unused -= size
    sorter.unused += size
    return sorter.unused - size


cdef inline void store_rank(Column* column, Py_ssize_t i, uint32_t rank) noexcept nogil:
    cdef uint8_t* place = column.ranks + i * column.stride
    if column.width == 1:
        place[0] = <uint8_t>rank
    elif column.width == 2:
        memcpy(place, &rank, 2)
    elif column.width == 3:
        memcpy(place, &rank, 3)
    else:
        memcpy(place, &rank, 4)


cdef int make_arrays(
    Table table, Sorter* sorter, Column* column, Py_ssize_t n, bint has_own_buckets
) except -1 nogil:
    cdef int bits = max(1, bit_length(column.missing + column.has_missing - 1))
    column.stride = column.width = (bits + 7) // 8
    column.mask = 0xFFFFFFFFU >> (32 - 8 * column.width)
    has_own_buckets &= column.width > 1
    cdef Py_ssize_t value_bytes = <Py_ssize_t>column.missing * (8 if column.exact else 4)
    cdef Py_ssize_t top_bytes = (MAX_BUCKETS + 1) * sizeof(int32_t)
    reserve(table, sorter, value_bytes + n * column.width + has_own_buckets * (n + top_bytes))
    column.values = take(sorter, value_bytes)
    column.ranks = <uint8_t*>take(sorter, n * column.width)
    if has_own_buckets:
        column.buckets = <uint8_t*>take(sorter, n)
        column.bucket_tops = <int32_t*>take(sorter, top_bytes)
    return 0


cdef void keep_values(Sorter* sorter, Column* column) noexcept nogil:
    cdef const double* distinct = <double*>sorter.ranking.spare
    cdef Py_ssize_t rank
    if column.exact:
        memcpy(column.values, distinct, column.missing * sizeof(double))
    else:
        for rank in range(column.missing):
            (<float*>column.values)[rank] = <float>distinct[rank]


cdef Sample sample_ranks(Sorter* sorter, bint hashed, Py_ssize_t n_rows) noexcept nogil:
    cdef Ranking* ranking = &sorter.ranking
    cdef Py_ssize_t i, step = (n_rows // SAMPLED_ROWS) | 1
    cdef uint32_t* sizes = sorter.hashed.sizes
    if not hashed:
        return Sample(ranking.items, ranking.n_present, step, NULL, n_rows // step)
    memset(sizes, 0, ranking.n * sizeof(uint32_t))
    for i from 0 <= i < n_rows by step:
        sizes[sorter.hashed.ids[i]] += 1
    return Sample(ranking.items, ranking.n_present, 1, sizes, n_rows // step)


cdef inline Py_ssize_t take_rank(Sample* sample) noexcept nogil:
    """Move past the sample's first rank, and return its rows."""
    cdef uint32_t rank = key_of(sample.items[0])
    cdef Py_ssize_t size = 0
    while sample.n > 0 and key_of(sample.items[0]) == rank:
        size += sample.sizes[owner_of(sample.items[0])] if sample.sizes else 1
        sample.items += min(sample.step, sample.n)
        sample.n -= sample.step
    return size


cdef bint is_mostly_lowest(Sample sample) noexcept nogil:
    return sample.n > 0 and 2 * take_rank(&sample) > sample.n_rows


cdef void plan_buckets(Column* column, Sample sample) noexcept nogil:
    """Share the rows evenly between buckets. A value that fills a bucket gets one to itself."""
    cdef Py_ssize_t size, filled = 0, bucket = 0, quota = sample.n_rows // SHARED_BUCKETS + 1
    cdef int32_t rank, previous = 0
    while sample.n > 0 and bucket < SHARED_BUCKETS - 1:
        rank = key_of(sample.items[0])
        size = take_rank(&sample)
        if filled >= quota or (filled and size >= quota):
            column.bucket_tops[bucket] = previous if filled >= 2 * quota else rank - 1
            bucket += 1
            sample.n_rows = max(0, sample.n_rows - filled)
            filled, quota = 0, sample.n_rows // (SHARED_BUCKETS - bucket) + 1
        filled, previous = filled + size, rank
    column.bucket_tops[bucket] = column.missing - 1
    column.bucket_tops[bucket + 1] = column.missing
    column.n_buckets = bucket + 1


cdef void write_rows(Column* target, const Ranking* ranking) noexcept nogil:
    """Store the rank and bucket of each row, where the items are the rows."""
    cdef Column column = target[0]  # a copy, which the stores are known not to change
    cdef const uint64_t* item = ranking.items
    cdef const uint64_t* end = item + ranking.n
    cdef uint32_t top
    cdef Py_ssize_t bucket = 0
    while item < end:
        top = column.bucket_tops[bucket] if column.bucket_tops else column.missing
        while item < end and key_of(item[0]) <= top:
            store_rank(&column, owner_of(item[0]), key_of(item[0]))
            if column.bucket_tops:
                column.buckets[owner_of(item[0])] = bucket
            item += 1
        bucket += 1


cdef void write_hashed_rows(Column* column, Sorter* sorter, Py_ssize_t n) noexcept nogil:
    """The same, where the items are the hashed values."""
    cdef const uint16_t* ids = sorter.hashed.ids
    cdef uint16_t[MAX_HASHED] ranks
    cdef uint8_t[MAX_HASHED] buckets
    cdef Column by_id = column[0]
    cdef uint16_t* wide = <uint16_t*>column.ranks
    cdef uint8_t* narrow = column.ranks if column.width == 1 else column.buckets
    cdef Py_ssize_t i
    by_id.buckets = &buckets[0]
    by_id.ranks = by_id.buckets if column.width == 1 else <uint8_t*>ranks
    write_rows(&by_id, &sorter.ranking)
    for i in range(n if column.width == 2 else 0):
        wide[i] = ranks[ids[i]]
    for i in range(n if narrow else 0):
        narrow[i] = buckets[ids[i]]


cdef int write_raw_rows(
    Table table, Sorter* sorter, Column* column, const value_t* values, Py_ssize_t n
) except -1 nogil:
    """The random splitter compares values with a threshold, so it has no use for true ranks."""
    cdef Py_ssize_t i
    cdef int32_t bits, any_missing = 0
    cdef float value
    reserve(table, sorter, n * 4)
    cdef int32_t* ranks = <int32_t*>take(sorter, n * 4)
    for i in range(n):
        value = <float>values[i] + <float>0
        memcpy(&bits, &value, 4)
        ranks[i] = RAW_MISSING if value != value else raw_rank(bits)
        any_missing |= value != value
    column.ranks, column.width, column.stride, column.mask = <uint8_t*>ranks, 4, 4, 0xFFFFFFFFU
    column.raw, column.has_missing = True, any_missing
    column.missing = column.slack = RAW_MISSING
    return 0


cdef int sort_column(
    Table table, Sorter* sorter, Column* column, const value_t* values, Py_ssize_t n
) except -1 nogil:
    """Fill `column` from all its rows' values, or from a sparse column's list of them.

    Returns True if they were hashed; otherwise the ranking's items are the sorted rows.
    """
    cdef Ranking* ranking = &sorter.ranking
    cdef bint is_dense = column.stored_rows == NULL
    cdef bint may_be_raw = table.for_random and is_dense and not column.categorical
    cdef bint hashed = find_distinct(&sorter.hashed, values, n)
    cdef Cells cells = sorter.cells
    if may_be_raw and not hashed and (
        sorter.rounding == ALWAYS or sorter.rounding == AUTO and is_plainly_coarse(values, n, cells)
    ):
        return write_raw_rows(table, sorter, column, values, n)
    ranking.n = sorter.hashed.n if hashed else n
    if hashed:
        rank_values(ranking, <const value_t*>sorter.hashed.values, sorter.rounding, column)
    else:
        rank_values(ranking, values, sorter.rounding, column)
    if may_be_raw and not column.exact and column.missing + column.has_missing > MAX_BUCKETS:
        return write_raw_rows(table, sorter, column, values, n)

    make_arrays(table, sorter, column, n, is_dense and not table.for_random and n >= BUCKETED_ROWS)
    keep_values(sorter, column)
    cdef Sample sample = sample_ranks(sorter, hashed, n)
    column.mostly_lowest, column.bucket_stride = is_mostly_lowest(sample), 1
    if is_dense and column.width == 1:
        column.buckets, column.n_buckets = column.ranks, column.missing
    elif column.buckets:
        plan_buckets(column, sample)
    if hashed:
        write_hashed_rows(column, sorter, n)
    else:
        write_rows(column, ranking)
    return hashed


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
    reserve(table, sorter, n * (sizeof(uint64_t) + sizeof(int32_t)))
    column.stored_by_rank = <uint64_t*>take(sorter, n * (sizeof(uint64_t) + sizeof(int32_t)))
    column.stored_rows = <int32_t*>(column.stored_by_rank + n)
    cdef bint hashed = sort_column(table, sorter, column, values, n + 1)
    column.zero = rank_at(column, n)
    memcpy(column.stored_rows, rows, n * sizeof(int32_t))
    cdef uint64_t* items = sorter.ranking.items
    if hashed:
        for i in range(n + 1):
            items[i] = item_of(rank_at(column, i), i)
        items = sort_items(items, sorter.ranking.spare, n + 1)
    for i in range(n):
        items += owner_of(items[i]) == n  # past the zero
        column.stored_by_rank[i] = item_of(key_of(items[i]), rows[owner_of(items[i])])
    return 0
