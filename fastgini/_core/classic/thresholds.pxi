# Where a threshold may fall, and where it is put.

# C4.5 puts no threshold between values that are closer than this.
cdef double MIN_GAP = 1e-5
# Values below this share of a column's largest are rounding noise around 0.
cdef double NOISE = 1e-13

cdef enum:
    # How many values below a threshold are read to find the one that names it. Only a column
    # with more distinct values than this in a row, each within SMALL of the next, can tell.
    MAX_CHAIN = 256

cdef enum:  # how far apart the values of a numeric column are
    APART  # all neighbours have room for a threshold between them
    CLOSE  # some have not
    TINY   # most values are within SMALL of 0, where fixed tolerances would hide the column


cdef int spacing_of(const Column* column) noexcept nogil:
    cdef double size, largest = 0
    cdef Py_ssize_t rank, tiny_majority = 0
    cdef bint close = False
    for rank in range(column.missing):
        size = fabs(value_of(column, rank))
        largest = max(largest, size if size < INFINITY else 0)
        close |= rank > 0 and not has_room(column, rank - 1, rank)
    if not close:
        return APART
    for rank in range(column.missing):
        size = fabs(value_of(column, rank))
        if size > NOISE * largest:
            tiny_majority += 1 if size < SMALL else -1
    return TINY if tiny_majority > 0 else CLOSE


cdef inline bint has_room(const Column* column, int32_t low, int32_t high) noexcept nogil:
    return value_of(column, low) + MIN_GAP < value_of(column, high)


cdef double midpoint(const Column* column, int32_t low, int32_t high) noexcept nogil:
    """Halfway between two ranks' values, or the lower value where that would not part them."""
    if high == column.missing:
        return INFINITY
    cdef double middle = value_of(column, low) / 2 + value_of(column, high) / 2
    return middle if middle < value_of(column, high) else value_of(column, low)


cdef int32_t last_below(
    const Column* column, int32_t low, int32_t high, double point, double slack
) noexcept nogil:
    """The last rank from `low` and before `high` whose value is at most `point`, within slack."""
    cdef int32_t middle
    while high - low > 1:
        middle = low + (high - low) // 2
        if value_of(column, middle) <= point or value_of(column, middle) - point < slack:
            low = middle
        else:
            high = middle
    return low


@cython.final
cdef class Thresholds:
    """C4.5's thresholds: the highest value of the whole table that is not above the midpoint."""

    cdef Table table
    cdef uint8_t[::1] spacing
    cdef int32_t** first_rows  # for each CLOSE column, the first row that has each rank

    def __cinit__(self, Table table):
        cdef Py_ssize_t feature
        self.table, self.spacing = table, np.empty(table.n_features, np.uint8)
        self.first_rows = <int32_t**>table.take(table.n_features * sizeof(int32_t*))
        with nogil:
            for feature in range(table.n_features):
                self.spacing[feature] = spacing_of(table.columns + feature)
                self.first_rows[feature] = NULL

    cdef int place(self, Test* test, int32_t low, int32_t high) except -1 nogil:
        """Put the test's threshold between two ranks that are neighbours in a node."""
        cdef const Column* column = self.table.columns + test.feature
        cdef double slack = 0 if self.spacing[test.feature] == TINY else SMALL
        test.cut = last_below(column, low, high, midpoint(column, low, high), slack)
        test.threshold = value_of(column, test.cut)
        if self.spacing[test.feature] == TINY:
            return 0
        # J48 lets values less than SMALL above the named one pass, so the threshold takes them in.
        cdef double named = value_of(column, self.first_equal(test.feature, test.cut))
        test.cut = last_below(column, low, high, named, SMALL)
        test.threshold = named + SMALL
        if test.threshold - named >= SMALL:
            test.threshold = nextafter(test.threshold, -INFINITY)
        test.threshold = max(test.threshold, value_of(column, test.cut))
        test.threshold = min(test.threshold, nextafter(value_of(column, test.cut + 1), -INFINITY))
        return 0

    cdef int32_t first_equal(self, Py_ssize_t feature, int32_t top) except -1 nogil:
        """The rank that J48 takes for the highest, of those up to `top`.

        It reads the rows in order, and a value must beat the highest so far by more than SMALL.
        """
        cdef const Column* column = self.table.columns + feature
        cdef int32_t rank, highest = top, low = top
        while low > max(0, top - MAX_CHAIN) and not self.beats(column, low, low - 1):
            low -= 1
        if low == top:
            return top
        cdef const int32_t* first_row = self.first_rows_of(feature)
        while low <= top:
            highest = low
            for rank in range(low, top + 1):
                if first_row[rank] < first_row[highest]:
                    highest = rank
            while low <= top and not self.beats(column, low, highest):
                low += 1
        return highest

    cdef inline bint beats(self, const Column* column, int32_t rank, int32_t other) noexcept nogil:
        return value_of(column, rank) - value_of(column, other) > SMALL

    cdef const int32_t* first_rows_of(self, Py_ssize_t feature) except NULL nogil:
        cdef const Column* column = self.table.columns + feature
        cdef Py_ssize_t row, size = (column.missing + <Py_ssize_t>1) * sizeof(int32_t)
        if self.first_rows[feature] == NULL:
            self.first_rows[feature] = <int32_t*>self.table.take(size)
            for row in range(self.table.n_rows - 1, -1, -1):
                self.first_rows[feature][rank_at(column, row)] = row
        return self.first_rows[feature]
