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


cdef inline void add_to_bins(
    double* bins, const int32_t* keys, const Entry* entries, Py_ssize_t n
) noexcept nogil:
    # Four keys are read before any bin is written, so that no read waits to learn where a
    # write went.
    cdef Py_ssize_t i, whole = n - n % 4
    cdef int32_t a, b, c, d
    for i in range(0, whole, 4):
        a, b, c, d = keys[i], keys[i + 1], keys[i + 2], keys[i + 3]
        bins[a] += entries[i].weight
        bins[b] += entries[i + 1].weight
        bins[c] += entries[i + 2].weight
        bins[d] += entries[i + 3].weight
    for i in range(whole, n):
        bins[keys[i]] += entries[i].weight


@cython.final
cdef class Cells:
    cdef Cell* cells
    cdef Py_ssize_t size
    cdef Py_ssize_t n_known       # the cells after these hold the missing values
    cdef Py_ssize_t n_known_rows

    cdef Py_ssize_t n_rows, n_places
    cdef const Entry* entries     # the node's
    cdef int32_t* places          # of their classes
    cdef int32_t* ranks
    cdef uint64_t* items
    cdef double* bins             # all 0 between uses

    def __cinit__(self, Rows rows):
        cdef Py_ssize_t n_bins = min(<Py_ssize_t>MAX_BINS, BINS_PER_ROW * rows.n_rows)
        self.items = rows.items  # no fork is opened during a search
        resize(&self.places, rows.n_rows, sizeof(int32_t))
        resize(&self.cells, rows.n_rows + 1, sizeof(Cell))
        resize(&self.ranks, rows.n_rows, sizeof(int32_t))
        resize(&self.bins, n_bins, sizeof(double))
        memset(self.bins, 0, n_bins * sizeof(double))

    def __dealloc__(self):
        free(self.cells)
        free(self.places)
        free(self.ranks)
        free(self.bins)

    cdef void take(self, const Entry* entries, Span node, Tally tally) noexcept nogil:
        cdef Py_ssize_t i
        self.entries, self.n_rows, self.n_places = entries + node.start, length(node), tally.size
        for i in range(self.n_rows):
            self.places[i] = tally.place[self.entries[i].label]

    cdef bint read(self, Column column) noexcept nogil:
        """Make the cells of a column, unless it is constant in the node."""
        cdef int32_t rank, low = column.missing, high = -1, n_missing = 0
        cdef Py_ssize_t i, n = self.n_rows
        cdef int32_t* ranks = self.ranks
        cdef const Entry* entries = self.entries
        for i in range(n):
            ranks[i] = rank_at(&column, entries[i].row)
        for i in range(n):  # apart from the loop above, so that it is vectorised
            rank = ranks[i]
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
        cdef int32_t rank, n_places = self.n_places
        cdef Py_ssize_t i, size = 0
        cdef const int32_t* places = self.places
        cdef int32_t* keys = self.ranks
        cdef double* bins = self.bins
        cdef Cell* cells = self.cells
        for i in range(self.n_rows):
            keys[i] = (min(keys[i], last) - low) * n_places + places[i]
        add_to_bins(bins, keys, self.entries, self.n_rows)
        for rank in range(low, last + 1):
            for i in range(n_places):
                cells[size] = Cell(bins[i], rank, i)
                size += bins[i] > 0
            bins += n_places
        memset(self.bins, 0, (bins - self.bins) * sizeof(double))
        self.size = size

    cdef void sort(self) noexcept nogil:
        cdef Py_ssize_t i, n = self.n_rows
        cdef Py_ssize_t owner
        for i in range(n):
            self.items[i] = item_of(self.ranks[i], i)
        cdef const uint64_t* items = sort_items(self.items, self.items + n, n)
        for i in range(n):
            owner = owner_of(items[i])
            self.cells[i] = Cell(self.entries[owner].weight, key_of(items[i]), self.places[owner])
        self.size = n
