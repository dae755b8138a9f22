# Two walks: many rows in step through thresholds, and one row through any kind of node.

ctypedef fused value_t:
    float
    double

cdef struct Walker:
    const char* row
    int32_t node
    int32_t number

cdef struct Shared:
    int32_t node
    double share


cdef void walk_to_leaves(
    const Packed* packed, Walker* walkers, Py_ssize_t n, int32_t* ends, value_t* typed
) noexcept nogil:
    """Move every walker one level down, drop those that were at a leaf, and go round again.

    No branch depends on the data, and no walker waits for another's memory.
    """
    cdef const Step* steps = packed.steps
    cdef Step step
    cdef Walker walker
    cdef value_t value, threshold
    cdef Py_ssize_t i, kept
    while n:
        kept = 0
        for i in range(n):
            walker = walkers[i]
            step = steps[walker.node]
            value = (<const value_t*>walker.row)[step.feature >> 1]
            if value_t is float:
                threshold = step.threshold
            else:
                threshold = packed.boundaries[walker.node]
            ends[walker.number] = walker.node
            walker.node = step.child + ((value > threshold) | ((value != value) & step.feature))
            walkers[kept] = walker
            kept += step.child >= 0
        n = kept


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


cdef inline Py_ssize_t find_category(const Detail* detail, double code) noexcept nogil:
    """The category's place in the node's list, or -1."""
    cdef Py_ssize_t first = 0, half, n = detail.n_categories
    while n > 1:
        half = n // 2
        first += half if detail.categories[first + half].code <= code else 0
        n -= half
    return first if n and detail.categories[first].code == code else -1


cdef Py_ssize_t descend(const Packed* packed, Py_ssize_t node, const double* row) noexcept nogil:
    """The node below this one where the row stops or is shared out."""
    cdef const Detail* detail
    cdef Py_ssize_t branch
    cdef double value
    while packed.steps[node].child >= 0:
        detail, value = packed.details + node, row[packed.steps[node].feature >> 1]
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
            branch = value > packed.boundaries[node]
        node = packed.steps[node].child + branch
    return node


cdef void add_answers(
    const Packed* packed, int32_t root, const double* row, Shared* stack, double* proba
) noexcept nogil:
    """Add the answer of every node that gets a share of the row."""
    cdef Py_ssize_t node, child, n = 1
    cdef const Detail* detail
    cdef double share, value
    stack[0] = Shared(root, 1)
    while n:
        n -= 1
        node, share = descend(packed, stack[n].node, row), stack[n].share
        detail, value = packed.details + node, row[packed.steps[node].feature >> 1]
        if detail.kind == LEAF or detail.missing != SHARE or value == value:
            add_answer(packed, detail.answer, share, proba)
            continue
        for child in range(packed.steps[node].child, packed.steps[node].child + detail.n_children):
            stack[n] = Shared(child, share * packed.details[child].share)
            n += 1
