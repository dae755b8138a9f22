# The rows of the open nodes, and how a test hands them to a node's children.
#
# All rows lie in one array, in which a node is a range. A fork groups the range by child. Rows
# that the children share are parked, and leave a gap that moves along the range: each child finds
# its own scaled copy of them just before its group.
#
#     opened          [ . . | a a a | b b ]       parked: m m
#     first child     [ m m   a a a ] b b
#     second child      a a a [ m m   b b ]
#     closed          [ a a a   b b   m m ]

# No row is lighter than this, however often it is shared, so none underflows to nothing.
cdef double MIN_WEIGHT = 1e-200

cdef struct Entry:
    double weight
    int32_t row
    int32_t label

cdef struct Test:
    double threshold
    int32_t feature
    int32_t cut      # the highest rank that passes the threshold
    uint8_t kind
    uint8_t missing

cdef struct Span:
    Py_ssize_t start, end

cdef struct Fork:
    Test test
    Span node, child
    Py_ssize_t middle    # where the rows above a threshold start
    Py_ssize_t n_parked
    Py_ssize_t gap       # where the child's copy of the parked rows starts
    double known         # the weight of the rows that are not parked
    double child_weight
    int32_t branch       # the child's category, as a rank; 0 or 1 under a threshold


cdef inline Test no_test() noexcept nogil:
    return Test(0, -1, 0, LEAF, GO_RIGHT)


cdef inline Py_ssize_t length(Span span) noexcept nogil:
    return span.end - span.start


cdef inline int reserve(
    void* pointer, Py_ssize_t* room, Py_ssize_t needed, Py_ssize_t size
) except -1 nogil:
    """Make sure that a growing array, which has `room` items, has `needed`."""
    if needed > room[0]:
        resize(pointer, 2 * needed, size)
        room[0] = 2 * needed
    return 0


@cython.final
cdef class Tally:
    """The weight of each class that is present in some rows. No step visits the absent ones."""

    cdef int32_t* place   # for each class, its place in `labels`, or -1
    cdef int32_t* labels
    cdef double* weights  # by place
    cdef Py_ssize_t size

    def __cinit__(self, Py_ssize_t n_classes):
        resize(&self.place, n_classes, sizeof(int32_t))
        resize(&self.labels, n_classes, sizeof(int32_t))
        resize(&self.weights, n_classes, sizeof(double))
        memset(self.place, -1, n_classes * sizeof(int32_t))

    def __dealloc__(self):
        free(self.place)
        free(self.labels)
        free(self.weights)

    cdef inline void add(self, int32_t label, double weight) noexcept nogil:
        if self.place[label] < 0:
            self.place[label], self.labels[self.size], self.weights[self.size] = self.size, label, 0
            self.size += 1
        self.weights[self.place[label]] += weight

    cdef void count(self, const Entry* entries, Span span) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.size):
            self.place[self.labels[i]] = -1
        self.size = 0
        for i in range(span.start, span.end):
            self.add(entries[i].label, entries[i].weight)

    cdef double total(self) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.size):
            total += self.weights[i]
        return total

    cdef double errors(self) noexcept nogil:
        """The weight outside the heaviest class."""
        cdef double heaviest = 0
        cdef Py_ssize_t i
        for i in range(self.size):
            heaviest = max(heaviest, self.weights[i])
        return self.total() - heaviest


@cython.final
cdef class Rows:
    cdef const Column* columns
    cdef Entry* entries
    cdef Entry* spare
    cdef uint64_t* items  # two for each row, to sort in
    cdef Entry* parked    # a stack, with the innermost fork's rows on top
    cdef Py_ssize_t n_rows, n_parked, parked_room
    cdef Tally tally
    cdef int32_t* home    # for each class, the branch that has most of it
    cdef double* at_home  # and how much that is

    def __cinit__(self, Table table, const int32_t[:] labels, const double[:] weights, n_classes):
        cdef Py_ssize_t row
        self.columns, self.n_rows, self.tally = table.columns, table.n_rows, Tally(n_classes)
        resize(&self.entries, self.n_rows, sizeof(Entry))
        resize(&self.spare, self.n_rows, sizeof(Entry))
        resize(&self.items, 2 * self.n_rows, sizeof(uint64_t))
        resize(&self.home, n_classes, sizeof(int32_t))
        resize(&self.at_home, n_classes, sizeof(double))
        for row in range(self.n_rows):
            self.entries[row] = Entry(max(weights[row], MIN_WEIGHT), row, labels[row])

    def __dealloc__(self):
        free(self.entries)
        free(self.spare)
        free(self.items)
        free(self.parked)
        free(self.home)
        free(self.at_home)

    cdef int open(self, Fork* fork, Test test, Span node) except -1 nogil:
        """Group a node's rows by child. `next_child` then goes through the children."""
        cdef const Column* column = self.columns + test.feature
        cdef Span known = node
        fork.test, fork.node, fork.n_parked, fork.known, fork.branch = test, node, 0, 0, -1
        if column.has_missing and test.missing in (SHARE, STOP):
            fork.n_parked = self.park(column, node)
            known.start += fork.n_parked
        if test.kind == EXACT:
            fork.middle = self.halve(test, known)
        else:
            self.group(column, known)
        if fork.n_parked and test.missing == STOP:
            self.find_homes(column, node, known)
            self.unpark(fork, node.start)
            self.group(column, node)
        if fork.n_parked:
            fork.known = self.weigh(known)
        fork.child = Span(node.start, node.start + fork.n_parked)
        return 0

    cdef bint next_child(self, Fork* fork) noexcept nogil:
        """Move on to the next child that has rows. After the last, the node has its rows back."""
        cdef const Column* column = self.columns + fork.test.feature
        cdef Py_ssize_t first = fork.child.end
        if fork.n_parked and fork.branch >= 0:
            self.drop_missing(column, Span(fork.gap, first))
        if first == fork.node.end:
            self.unpark(fork, first - fork.n_parked)
            return False
        fork.gap, fork.child.start = first - fork.n_parked, first
        if fork.test.kind == EXACT:
            fork.branch = first >= fork.middle
            fork.child.end = fork.node.end if fork.branch else fork.middle
        else:
            fork.child.end = self.end_of_group(column, Span(first, fork.node.end))
            fork.branch = rank_at(column, self.entries[fork.child.end - 1].row)
        fork.child_weight = self.weigh(Span(first, fork.child.end))
        if fork.n_parked:
            self.share_out(fork, fork.child_weight / fork.known)
        return True

    cdef double weigh(self, Span span) noexcept nogil:
        cdef double weight = 0
        cdef Py_ssize_t i
        for i in range(span.start, span.end):
            weight += self.entries[i].weight
        return weight

    cdef void share_out(self, Fork* fork, double share) noexcept nogil:
        """Give the child its share of the parked rows.

        As in J48, it goes without a share of next to nothing, unless it has next to nothing itself.
        """
        cdef Entry* gap = self.entries + fork.gap
        cdef double weight = 0
        cdef Py_ssize_t i
        for i in range(fork.n_parked):
            gap[i] = self.parked[self.n_parked - fork.n_parked + i]
            gap[i].weight = max(gap[i].weight * share, MIN_WEIGHT)
            weight += gap[i].weight
        if share > SMALL or fork.child_weight < SMALL:
            fork.child.start = fork.gap
            fork.child_weight += weight

    cdef Py_ssize_t park(self, const Column* column, Span span) except -1 nogil:
        """Take out the rows whose value is missing, leaving a gap in front. Returns how many."""
        cdef Py_ssize_t i, n = 0
        reserve(&self.parked, &self.parked_room, self.n_parked + length(span), sizeof(Entry))
        for i in range(span.end - 1, span.start - 1, -1):
            if rank_at(column, self.entries[i].row) == column.missing:
                self.parked[self.n_parked + n] = self.entries[i]
                n += 1
            else:
                self.entries[i + n] = self.entries[i]
        self.n_parked += n
        return n

    cdef void unpark(self, Fork* fork, Py_ssize_t gap) noexcept nogil:
        if fork.n_parked:
            self.n_parked -= fork.n_parked
            memcpy(self.entries + gap, self.parked + self.n_parked, fork.n_parked * sizeof(Entry))
            fork.n_parked = 0

    cdef void drop_missing(self, const Column* column, Span span) noexcept nogil:
        """Close up the rows whose value is known, leaving a gap behind."""
        cdef Py_ssize_t i, kept = span.start
        for i in range(span.start, span.end):
            self.entries[kept] = self.entries[i]
            kept += rank_at(column, self.entries[i].row) != column.missing

    cdef Py_ssize_t halve(self, Test test, Span span) noexcept nogil:
        """Put the rows that pass a threshold first. Returns where the others start."""
        cdef Column column = self.columns[test.feature]
        cdef int32_t rank, also = column.missing if test.missing == GO_LEFT else -1
        cdef Entry* entries = self.entries
        cdef Entry* spare = self.spare
        cdef Entry entry
        cdef Py_ssize_t i, middle = span.start
        for i in range(span.start, span.end):
            entry = entries[i]
            rank = rank_at(&column, entry.row)
            entries[middle] = spare[i - middle] = entry
            middle += (rank <= test.cut) | (rank == also)
        memcpy(entries + middle, spare, (span.end - middle) * sizeof(Entry))
        return middle

    cdef void group(self, const Column* column, Span span) noexcept nogil:
        """Sort rows by category. One whose category is missing joins its class's home."""
        cdef Entry* entries = self.entries + span.start
        cdef Py_ssize_t i, n = length(span)
        cdef int32_t rank
        for i in range(n):
            self.spare[i] = entries[i]
            rank = rank_at(column, entries[i].row)
            if rank == column.missing:
                rank = self.home[entries[i].label]
            self.items[i] = item_of(rank, i)
        cdef const uint64_t* items = sort_items(self.items, self.items + n, n)
        for i in range(n):
            entries[i] = self.spare[owner_of(items[i])]

    cdef Py_ssize_t end_of_group(self, const Column* column, Span span) noexcept nogil:
        """The end of the first category's rows, which follow any that have joined them."""
        cdef Py_ssize_t end = span.start
        while rank_at(column, self.entries[end].row) == column.missing:
            end += 1
        cdef int32_t rank = rank_at(column, self.entries[end].row)
        while end < span.end and rank_at(column, self.entries[end].row) == rank:
            end += 1
        return end

    cdef void find_homes(self, const Column* column, Span node, Span known) noexcept nogil:
        """For each class, find the category that has most of it, or else the heaviest one."""
        cdef Span group = Span(known.start, known.start)
        cdef int32_t label, rank, heaviest = 0
        cdef double most = 0
        cdef Py_ssize_t i, n_missing = known.start - node.start
        cdef const Entry* missing = self.parked + self.n_parked - n_missing
        for i in range(n_missing):
            self.at_home[missing[i].label] = 0
        for i in range(known.start, known.end):
            self.at_home[self.entries[i].label] = 0
        while group.end < known.end:
            group = Span(group.end, self.end_of_group(column, Span(group.end, known.end)))
            rank = rank_at(column, self.entries[group.start].row)
            self.tally.count(self.entries, group)
            if self.tally.total() > most:
                heaviest, most = rank, self.tally.total()
            for i in range(self.tally.size):
                label = self.tally.labels[i]
                if self.tally.weights[i] > self.at_home[label]:
                    self.home[label], self.at_home[label] = rank, self.tally.weights[i]
        for i in range(n_missing):
            if self.at_home[missing[i].label] == 0:
                self.home[missing[i].label] = heaviest

    cdef Span all_but(self, Span node, Span child) noexcept nogil:
        """Bring together the rows of a node that one child does not have."""
        cdef Py_ssize_t i, n = min(length(child), node.end - child.end)
        cdef Entry* front = self.entries + child.start
        cdef Entry* back = self.entries + node.end - n
        for i in range(n):
            front[i], back[i] = back[i], front[i]
        return Span(node.start, node.end - length(child))
