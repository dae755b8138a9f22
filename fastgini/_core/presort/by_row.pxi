# A second copy of the ranks and buckets, row by row.
#
# A small node's rows lie far apart, so column by column each of its cells costs a cache line.
# Row by row, one line serves many features, and the node's descendants too.

cdef struct RowLayout:
    Py_ssize_t bucket_bytes, rank_bytes  # in each row of the two blocks; ranks may be left out


cdef RowLayout lay_out(
    const Column* columns, Column* copies, Py_ssize_t n, uint8_t* buckets, uint8_t* ranks,
    RowLayout row,
) noexcept nogil:
    """Point the copies into the two blocks, if those are given. Returns the layout they need."""
    cdef RowLayout used = RowLayout(0, 0)
    cdef Py_ssize_t i
    cdef bint has_own_ranks
    for i in range(n):
        has_own_ranks = columns[i].ranks != columns[i].buckets and columns[i].stored_rows == NULL
        if copies:
            copies[i] = columns[i]
            if columns[i].buckets:
                copies[i].buckets = copies[i].ranks = buckets + used.bucket_bytes
                copies[i].stride = copies[i].bucket_stride = row.bucket_bytes
            if has_own_ranks and row.rank_bytes:
                copies[i].ranks, copies[i].stride = ranks + used.rank_bytes, row.rank_bytes
            elif has_own_ranks:
                copies[i].ranks, copies[i].stride = columns[i].ranks, columns[i].stride
        used.bucket_bytes += columns[i].buckets != NULL
        used.rank_bytes += columns[i].width if has_own_ranks else 0
    return used


cdef void copy_by_row(
    const Column* columns, const Column* copies, const int32_t* dense, Py_ssize_t n,
    Py_ssize_t n_rows,
) noexcept nogil:
    """Fill the copies of the n `dense` features."""
    cdef Py_ssize_t start, end, i, row
    cdef Column source, target
    for start from 0 <= start < n_rows by TILE_ROWS:
        end = min(start + TILE_ROWS, n_rows)
        for i in range(n):
            source, target = columns[dense[i]], copies[dense[i]]
            if source.buckets:
                for row in range(start, end):
                    target.buckets[row * target.bucket_stride] = source.buckets[row]
            if source.ranks != source.buckets and target.ranks != source.ranks:
                for row in range(start, end):
                    store_rank(&target, row, rank_at(&source, row))


cdef void list_stored_by_row(
    const Column* columns, Py_ssize_t n, StoredByRow stored, Py_ssize_t n_rows
) noexcept nogil:
    cdef Py_ssize_t feature, i, row
    memset(stored.start, 0, (n_rows + 1) * sizeof(int64_t))
    for feature in range(n):
        for i in range(columns[feature].n_stored):
            stored.start[columns[feature].stored_rows[i]] += 1
    for row in range(n_rows):
        stored.start[row + 1] += stored.start[row]
    for feature in range(n):
        for i in range(columns[feature].n_stored):
            row = columns[feature].stored_rows[i]
            stored.start[row] -= 1
            stored.features[stored.start[row]] = feature
