# A node's rows as one column sees them: cells of (rank, class, weight), in order of rank.

cdef enum:
    # A histogram with up to this many bins for each row is read sooner than the rows are sorted.
    BINS_PER_ROW = 4
    # And no more bins than fit the second-level cache.
    MAX_BINS = 1 << 16

cdef struct Cell:
    double weight
    int32_t rank
    int32_t place  # of the class, in the node's tally


@cython.final
cdef class Cells:
    cdef Cell* cells
    cdef Py_ssize_t size
    cdef Py_ssize_t n_known       # the cells after these hold the missing values
    cdef Py_ssize_t n_known_rows

    cdef Py_ssize_t n_rows, n_places
    cdef Entry* entries           # the node's, with each class's place for its label
    cdef int32_t* ranks
    cdef uint64_t* items
    cdef double* bins             # all 0 between uses

    def __cinit__(self, Rows rows):
        cdef Py_ssize_t n_bins = min(<Py_ssize_t>MAX_BINS, BINS_PER_ROW * rows.n_rows)
        self.entries, self.items = rows.spare, rows.items  # no fork is opened during a search
        resize(&self.cells, rows.n_rows + 1, sizeof(Cell))
        resize(&self.ranks, rows.n_rows, sizeof(int32_t))
        resize(&self.bins, n_bins, sizeof(double))
        memset(self.bins, 0, n_bins * sizeof(double))

    def __dealloc__(self):
        free(self.cells)
        free(self.ranks)
        free(self.bins)

    cdef void take(self, const Entry* entries, Span node, Tally tally) noexcept nogil:
        cdef Py_ssize_t i
        self.n_rows, self.n_places = length(node), tally.size
        for i in range(self.n_rows):
            self.entries[i] = entries[node.start + i]
            self.entries[i].label = tally.place[self.entries[i].label]

    cdef bint read(self, Column column) noexcept nogil:
        """Make the cells of a column, unless it is constant in the node."""
        cdef int32_t rank, low = column.missing, high = -1
        cdef Py_ssize_t i, n = self.n_rows, n_missing = 0
        cdef int32_t* ranks = self.ranks
        cdef const Entry* entries = self.entries
        for i in range(n):
            rank = ranks[i] = rank_at(&column, entries[i].row)
            low = min(low, rank)
            high = max(high, -1 if rank == column.missing else rank)
            n_missing += rank == column.missing
        cdef Py_ssize_t n_ranks = high - low + 1 + (n_missing > 0)
        if n_ranks < 2:
            return False
        if n_ranks * self.n_places <= min(<Py_ssize_t>MAX_BINS, BINS_PER_ROW * n):
            self.count(low, low + n_ranks - 1)
        else:
            self.sort()
        self.n_known, self.n_known_rows = self.size, n - n_missing
        while self.cells[self.n_known - 1].rank > high:
            self.n_known -= 1
            self.cells[self.n_known].rank = column.missing
        return True

    cdef void count(self, int32_t low, int32_t last) noexcept nogil:
        """Add the rows up in a histogram, whose last rank also takes the missing values."""
        cdef Py_ssize_t i, size = 0, n_places = self.n_places
        cdef const Entry* entries = self.entries
        cdef const int32_t* ranks = self.ranks
        cdef double* bins = self.bins
        cdef Cell* cells = self.cells
        cdef int32_t rank
        for i in range(self.n_rows):
            bins[(min(ranks[i], last) - low) * n_places + entries[i].label] += entries[i].weight
        for rank in range(low, last + 1):
            for i in range(n_places):
                cells[size] = Cell(bins[i], rank, i)
                size += bins[i] > 0
            bins += n_places
        memset(self.bins, 0, (bins - self.bins) * sizeof(double))
        self.size = size

    cdef void sort(self) noexcept nogil:
        cdef Py_ssize_t i, n = self.n_rows
        cdef const Entry* entry
        for i in range(n):
            self.items[i] = item_of(self.ranks[i], i)
        cdef const uint64_t* items = sort_items(self.items, self.items + n, n)
        for i in range(n):
            entry = self.entries + owner_of(items[i])
            self.cells[i] = Cell(entry.weight, key_of(items[i]), entry.label)
        self.size = n
