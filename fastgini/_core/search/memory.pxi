# One tree's working memory, sized once for the worst case. Pages that stay unused cost nothing.

cdef enum:
    # Slots may take this much, or a byte for each cell of the table if that is more.
    SLOT_BYTES = 32 << 20


cdef class Memory:
    """Blocks that are freed together."""

    cdef Vector blocks

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.blocks.size):
            free((<void**>self.blocks.items)[i])
        free(self.blocks.items)

    cdef void* new(self, Py_ssize_t n, Py_ssize_t item_size) except NULL:
        """Room for n items, and for reading a few vectors past them."""
        cdef void** block = <void**>extend(&self.blocks, 1, sizeof(void*))
        block[0] = NULL
        resize(block, n + 4 * LANES, item_size)
        return block[0]

    cdef void* zeros(self, Py_ssize_t n, Py_ssize_t item_size) except NULL:
        return memset(self.new(n, item_size), 0, (n + 4 * LANES) * item_size)


cdef int equip_search(
    Search* search, const Problem* problem, Memory memory, bint has_categories
) except -1:
    cdef Py_ssize_t n = problem.n_rows, labels = problem.n_labels + 1
    cdef Py_ssize_t channels = min(labels, <Py_ssize_t>MAX_LANE_CLASSES + 1)
    search.problem = problem
    search.runs = <Run*>memory.new(labels, sizeof(Run))
    search.classes = <count_t*>memory.new(n * problem.n_outputs, sizeof(count_t))
    search.class_of_label = <int32_t*>memory.new(labels, sizeof(int32_t))
    search.best_left = <count_t*>memory.new(labels, sizeof(count_t))
    search.left = <count_t*>memory.new(labels, sizeof(count_t))
    search.zeros = <count_t*>memory.zeros(labels, sizeof(count_t))
    search.unstored = <count_t*>memory.new(labels, sizeof(count_t))
    # The screens that wait, a batch of tallies, one feature's keys and its span, a stretch of
    # that, and a screen for each round.
    search.stack_size = WAITING_COUNTS + 14 * n + (channels + 2) * ROUND_LANES * MAX_ROUNDS
    search.stack = <count_t*>memory.new(search.stack_size, sizeof(count_t))
    search.sides = <count_t*>memory.new(2 * n // LANES, sizeof(count_t))
    search.best_sides = <count_t*>memory.new(2 * n // LANES, sizeof(count_t))
    search.counts = <count_t*>memory.new(GROUP * channels * SCORE_ROW, sizeof(count_t))
    search.scores = <real_t*>memory.new(CLASS_TERMS + channels * SCORE_ROW, sizeof(real_t))
    search.items = <uint64_t*>memory.new(2 * n, sizeof(uint64_t))
    search.right_sums = <double*>memory.new(n, sizeof(double))
    if has_categories:
        search.groups = <Group*>memory.new(n, sizeof(Group))
        search.entries = <Entry*>memory.new(n * problem.n_outputs, sizeof(Entry))
        search.direction = <double*>memory.new(labels, sizeof(double))
    return 0


cdef int plan_slots(
    Tallies* tallies, const Problem* problem, const uint8_t* ready, Memory memory
) except -1:
    cdef const Column* column
    cdef Py_ssize_t feature, n_buckets, size = 0
    cdef Py_ssize_t channels = min(problem.n_labels, <Py_ssize_t>MAX_LANE_CLASSES)
    channels += problem.counts_rows
    tallies.offsets = <Py_ssize_t*>memory.new(problem.n_features, sizeof(Py_ssize_t))
    for feature in range(problem.n_features):
        column, tallies.offsets[feature] = problem.columns + feature, size
        n_buckets = column.n_buckets if ready[feature] else MAX_BUCKETS
        size += channels * stride_for(n_buckets) if n_buckets else 0
    tallies.slot_counts = size + 2 * LANES
    cdef Py_ssize_t budget = max(<Py_ssize_t>SLOT_BYTES, problem.n_rows * problem.n_features)
    cdef Py_ssize_t n_slots = budget // (tallies.slot_counts * sizeof(count_t))
    if size and n_slots:
        tallies.free_slots = ~<uint64_t>0 >> (MAX_SLOTS - min(n_slots, <Py_ssize_t>MAX_SLOTS))
    return 0


cdef int equip_sparse(Problem* problem, Marks* marks, Table table, Memory memory) except -1:
    cdef Py_ssize_t i
    problem.place = <int32_t*>memory.new(table.n_rows, sizeof(int32_t))
    problem.sparse = <Sparse*>memory.new(table.n_features, sizeof(Sparse))
    memset(problem.place, 0xFF, table.n_rows * sizeof(int32_t))
    memset(problem.sparse, 0xFF, table.n_features * sizeof(Sparse))
    for i in range(problem.n_rows):
        problem.place[problem.rows[i]] = i
        problem.heaviest_row = max(problem.heaviest_row, problem.weights[i])
    if problem.columns_by_row:
        marks.stored = table.stored_by_row
        marks.latest = <uint32_t*>memory.new(table.n_features, sizeof(uint32_t))
        for i in range(table.n_features):
            marks.latest[i] = 0 if problem.columns[i].stored_rows else 0xFFFFFFFFU
    return 0
