# Two walks: many rows in step through thresholds, and one row through any kind of node.

ctypedef fused key_t:
    uint32_t
    uint64_t

cdef enum:
    WALKERS = 512    # enough to hide the wait for memory, few enough for the fastest cache
    ABREAST = 8      # walkers whose nodes are held in registers
    # Steps between two looks at who has arrived, of which half are wasted: at least this many,
    ROUND_STEPS = 3
    DEEP_ROUNDS = 4  # or in a deep tree the mean depth over this

cdef struct Walkers:
    # One walk to an index: its row, where it has got to, and its place in `ends`.
    const char* rows[WALKERS + ABREAST]
    uint32_t[WALKERS + ABREAST] nodes
    uint32_t[WALKERS + ABREAST] numbers
    uint32_t[WALKERS] ends
    uint32_t[WALKERS] going  # those that have not arrived

cdef struct Shared:
    int32_t node
    double share


cdef inline Py_ssize_t step_down(
    const Packed* packed, Py_ssize_t node, const char* row, Py_ssize_t stride, key_t* typed
) noexcept nogil:
    cdef const Step* step = packed.steps + node
    cdef key_t key = (<const key_t*>(row + step.feature * stride))[0]
    cdef key_t threshold = step.threshold
    if key_t is uint64_t:
        threshold = packed.thresholds[node]
    return <Py_ssize_t>step.child + (<key_t>(key + step.wrap) > threshold)


cdef inline void walk_to_leaves(
    const Packed* shared, Walkers* walkers, Py_ssize_t n, Py_ssize_t n_steps, Py_ssize_t stride,
    key_t* typed,
) noexcept nogil:
    """Move every walker some levels down, drop those that have arrived, and go round again.

    No branch depends on the data, and no walker waits for another's memory.
    """
    cdef Packed packed = shared[0]  # a copy, which the stores are known not to change
    cdef Py_ssize_t[ABREAST] nodes
    cdef Py_ssize_t first, i, _, kept
    cdef Py_ssize_t round_steps = max(<Py_ssize_t>ROUND_STEPS, n_steps // DEEP_ROUNDS)
    while n >= ABREAST // 2:
        for i in range(n, n + (-n & (ABREAST - 1))):
            walkers.rows[i], walkers.nodes[i] = walkers.rows[0], walkers.nodes[0]
        for first from 0 <= first < n by ABREAST:
            for i in range(ABREAST):
                nodes[i] = walkers.nodes[first + i]
            for _ in range(n_steps):
                for i in range(ABREAST):
                    nodes[i] = step_down(&packed, nodes[i], walkers.rows[first + i], stride, typed)
            for i in range(ABREAST):
                walkers.nodes[first + i] = nodes[i]
        kept = 0
        for i in range(n):
            first = walkers.nodes[i]
            walkers.ends[walkers.numbers[i]] = first
            walkers.going[kept] = i
            kept += packed.steps[first].child != first
        for i in range(kept):
            first = walkers.going[i]
            walkers.rows[i], walkers.nodes[i] = walkers.rows[first], walkers.nodes[first]
            walkers.numbers[i] = walkers.numbers[first]
        n, n_steps = kept, round_steps
    for i in range(n):
        first = walkers.nodes[i]
        while packed.steps[first].child != first:
            first = step_down(&packed, first, walkers.rows[i], stride, typed)
        walkers.ends[walkers.numbers[i]] = first


cdef inline void add_answer(
    const Packed* packed, Py_ssize_t answer, double share, double* proba
) noexcept nogil:
    if answer < packed.n_columns:
        proba[answer] += share
        return
    cdef const Entry* entry = packed.entries + (answer - packed.n_columns)
    while True:
        proba[entry.column] += share * entry.share
        if entry.is_last:
            return
        entry += 1


cdef struct Row:
    const char* first
    Py_ssize_t stride


cdef inline double value_in(Row row, Py_ssize_t feature) noexcept nogil:
    return (<const double*>(row.first + feature * row.stride))[0]


cdef inline Py_ssize_t find_category(const Detail* detail, double code) noexcept nogil:
    """The category's place in the node's list, or -1."""
    cdef Py_ssize_t first = 0, half, n = detail.n_categories
    while n > 1:
        half = n // 2
        first += half if detail.categories[first + half].code <= code else 0
        n -= half
    return first if n and detail.categories[first].code == code else -1


cdef Py_ssize_t descend(const Packed* packed, Py_ssize_t node, Row row) noexcept nogil:
    """The node below this one where the row stops or is shared out."""
    cdef const Detail* detail
    cdef Py_ssize_t branch
    cdef double value
    while packed.details[node].kind != LEAF:
        detail, value = packed.details + node, value_in(row, packed.steps[node].feature)
        if value != value:
            if detail.missing != GO_LEFT and detail.missing != GO_RIGHT:
                break
            branch = 0 if detail.missing == GO_LEFT else detail.n_children - 1
        elif detail.kind == BRANCHES:
            branch = find_category(detail, value)
            if branch < 0:
                break
        elif detail.kind == SUBSET:
            branch = find_category(detail, value) < 0
        else:
            branch = value > detail.boundary
        node = packed.steps[node].child + branch
    return node


cdef void add_answers(
    const Packed* packed, int32_t root, Row row, Shared* stack, double* proba
) noexcept nogil:
    """Add the answer of every node that gets a share of the row."""
    cdef Py_ssize_t node, child, n = 1
    cdef const Detail* detail
    cdef double share, value
    stack[0] = Shared(root, 1)
    while n:
        n -= 1
        node, share = descend(packed, stack[n].node, row), stack[n].share
        detail, value = packed.details + node, value_in(row, packed.steps[node].feature)
        if detail.kind == LEAF or detail.missing != SHARE or value == value:
            add_answer(packed, detail.answer, share, proba)
            continue
        for child in range(packed.steps[node].child, packed.steps[node].child + detail.n_children):
            stack[n] = Shared(child, share * packed.details[child].share)
            n += 1
