# Presorted columns, as the searches read them.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    MAX_BUCKETS = 256        # a bucket's number is one byte
    RAW_MISSING = 0x7FFFFFFF

cdef struct Column:
    # A value's rank is its place among the column's distinct values. Missing values rank last.
    uint8_t* ranks           # `width` bytes a row, then padding, so that four can always be read
    uint32_t mask            # keeps `width` bytes
    int32_t width, stride    # the stride is the width, except in the copy by rows
    int32_t missing          # the rank of missing values, which is the number of distinct values
    int32_t slack            # ranks further apart than this always have room for a split between
    bint is_sorted
    bint has_missing
    bint exact               # values are doubles with no gap; otherwise they are float32
    bint categorical
    bint mostly_lowest       # rank 0 holds most rows
    bint raw                 # not sorted: a rank is the float32's own bits, made to compare as ints
    void* values             # the distinct values, ascending

    # Buckets are runs of ranks with about equal rows. Missing values are in bucket `n_buckets`.
    uint8_t* buckets         # one for each row
    int32_t* bucket_tops     # each bucket's highest rank; NULL where a bucket is a rank
    int32_t n_buckets, bucket_stride

    # A sparse column has `ranks` for its stored rows only, and no buckets.
    int32_t* stored_rows     # ascending; NULL in a dense column
    uint64_t* stored_by_rank  # rank << 32 | row, ascending
    int32_t n_stored
    int32_t zero             # the rank of all other rows

cdef struct StoredByRow:
    # The sparse columns in which row i has a value: features[start[i]:start[i + 1]].
    int64_t* start
    int32_t* features


cdef class Table:
    cdef Column* columns
    cdef Column* columns_by_row  # the same columns, pointing into the copy by rows; or NULL
    cdef StoredByRow stored_by_row  # comes with that copy
    cdef readonly Py_ssize_t n_rows, n_features, n_bytes
    cdef readonly bint has_sparse, has_categories
    cdef readonly bint has_exact  # among the columns that have been sorted
    cdef readonly object source, rounding, categorical
    cdef readonly bint for_random
    cdef object lock
    cdef list chunks
    cdef char* unused
    cdef Py_ssize_t n_unused

    cdef void* take(self, Py_ssize_t size) except NULL with gil
    cdef Column* by_row(self) except? NULL


cdef inline int32_t rank_at(const Column* column, Py_ssize_t i) noexcept nogil:
    """The rank of row i, or of stored value i in a sparse column."""
    cdef uint32_t word
    memcpy(&word, column.ranks + i * column.stride, 4)
    return <int32_t>(word & column.mask)


cdef inline int32_t rank_of_row(const Column* column, int32_t row) noexcept nogil:
    """The rank of a row in any column."""
    if column.stored_rows == NULL:
        return rank_at(column, row)
    cdef Py_ssize_t first = 0, half, n = column.n_stored
    while n > 1:
        half = n // 2
        first += half if column.stored_rows[first + half] <= row else 0
        n -= half
    return rank_at(column, first) if n and column.stored_rows[first] == row else column.zero


cdef inline int32_t raw_rank(int32_t bits) noexcept nogil:
    """Turns a float32's bits into an int with the same order, and back."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


cdef inline double value_of(const Column* column, int32_t rank) noexcept nogil:
    cdef float value
    if column.exact:
        return (<double*>column.values)[rank]
    if not column.raw:
        return (<float*>column.values)[rank]
    rank = raw_rank(rank)
    memcpy(&value, &rank, 4)
    return value


cdef inline int32_t rank_at_most(
    const Column* column, double value, int32_t low, int32_t high
) noexcept nogil:
    """The highest rank from low to high whose value is at most this one, as low's is."""
    cdef float rounded = <float>value + <float>0
    cdef int32_t half, n = high - low + 1 if not column.raw else 0
    if column.raw:
        memcpy(&low, &rounded, 4)
        low = raw_rank(low) - (rounded > value)
        return low
    while n > 1:
        half = n // 2
        low += half & -<int32_t>(value_of(column, low + half) <= value)
        n -= half
    return low


cdef inline bint too_close(float low, float high) noexcept nogil:
    """scikit-learn allows no split between these values."""
    return high <= <float>(low + <float>1e-7)


cdef inline bint splittable(const Column* column, int32_t low, int32_t high) noexcept nogil:
    """May a split fall between these ranks? `low` is at most `high`."""
    if low == high:
        return False
    if high > <long long>low + column.slack or high == column.missing:
        return True
    return not too_close(<float>value_of(column, low), <float>value_of(column, high))
