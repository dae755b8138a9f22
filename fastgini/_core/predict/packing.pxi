# Packed nodes: what a walk reads, derived from a tree's records. Siblings lie side by side.

# A threshold node compares integers, in one test whatever its side for missing values. A value's
# key has the value's order, and NaN has the highest. A row moves on to the node after `child` if
# its key + `wrap` is above the threshold; a `wrap` of 1 takes NaN round to the lowest.
# In a leaf nothing is above the threshold and `child` is the leaf itself, so a row stays there.
cdef struct Step:
    uint32_t threshold
    uint32_t wrap      # in a leaf, its answer
    uint32_t feature
    uint32_t child

# An answer below `n_columns` is a column whose probability is 1. Any other answer, less
# `n_columns`, is the first of the node's entries.
cdef struct Entry:
    double share
    int32_t column
    bint is_last

cdef struct Detail:
    # What trees with categories or shared rows need besides.
    const CategoryRecord* categories
    double boundary
    int32_t n_categories, n_children, answer
    uint8_t kind, missing
    double share       # of the parent's weight

cdef struct Packed:
    Step* steps
    uint64_t* thresholds  # in place of the steps' own, for values that are doubles; or NULL
    Detail* details     # or NULL
    int32_t* numbers    # each node's number in its tree
    int32_t* roots
    int32_t* first_steps  # for each tree, how far to walk before the first look at who has arrived
    Entry* entries
    Py_ssize_t n_trees, n_nodes, n_entries, n_columns, most_nodes

cdef struct Source:
    const NodeRecord* nodes
    const int32_t* columns  # where a walk finds each feature, or NULL for in its own place
    const double* boundaries
    const double* weights
    const CountRecord* counts
    const CategoryRecord* categories
    Py_ssize_t n_nodes, n_counts, n_categories, n_first_labels


cdef inline uint32_t short_key(float value) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &value, 4)
    return <uint32_t>ordered_bits(value) | <uint32_t>((0x7F800000 - (bits & INT32_MAX)) >> 31)


cdef inline uint64_t long_key(double value) noexcept nogil:
    return UINT64_MAX if value != value else ordered_bits(value)


cdef inline uint32_t short_key_at_most(double value) noexcept nogil:
    cdef float rounded = <float>value
    cdef uint32_t key = short_key(rounded) - (rounded > value)
    return key - (key == INT32_MAX)  # which would be the negative zero's


cdef inline int32_t pack_answer(
    Packed* packed, const Source* source, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double weight = 0
    if end - first == 1:
        return source.counts[first].label
    for i in range(first, end):
        weight += source.counts[i].weight if source.counts[i].label < source.n_first_labels else 0
    for i in range(first, end):
        packed.entries[packed.n_entries] = Entry(
            source.counts[i].weight / weight, source.counts[i].label, i == end - 1
        )
        packed.n_entries += 1
    return packed.n_columns + packed.n_entries - (end - first)


cdef Py_ssize_t pack_detail(
    Detail* detail, const Source* source, Py_ssize_t node, Py_ssize_t first
) noexcept nogil:
    """`first` is the node's first category. Returns the next node's."""
    cdef const NodeRecord* record = source.nodes + node
    cdef Py_ssize_t end = first
    while end < source.n_categories and source.categories[end].node == node:
        end += 1
    detail.categories = source.categories + first if end > first else NULL
    detail.n_categories, detail.boundary = end - first, source.boundaries[node]
    detail.kind, detail.missing = record.kind, record.missing
    detail.share = source.weights[node] / source.weights[max(0, record.parent)]
    return end


cdef void pack_tree(Packed* packed, const Source* source, int32_t* next_place) noexcept nogil:
    """Append one tree. `next_place` is working memory: where each node's next child goes."""
    cdef Py_ssize_t node, first, count = 0, category = 0, place = packed.n_nodes, end = place + 1
    cdef int32_t answer, n_children, column
    cdef const NodeRecord* record
    cdef double walked = 0
    cdef bint wrap
    packed.roots[packed.n_trees] = place
    for node in range(source.n_nodes):
        record, first, n_children = source.nodes + node, count, 0
        if node:
            place = next_place[record.parent]
            next_place[record.parent] += 1
        while count < source.n_counts and source.counts[count].node == node:
            count += 1
        answer, wrap = pack_answer(packed, source, first, count), record.missing == GO_LEFT
        if record.kind == LEAF:
            packed.steps[place] = Step(UINT32_MAX, answer, 0, place)
        else:
            column = source.columns[record.feature] if source.columns else record.feature
            packed.steps[place] = Step(
                short_key_at_most(record.threshold) + wrap, wrap, column, end
            )
            n_children, walked = 2, walked + record.rows
        packed.numbers[place] = node
        if packed.thresholds:
            packed.thresholds[place] = (
                UINT64_MAX if record.kind == LEAF else long_key(source.boundaries[node]) + wrap
            )
        if packed.details:
            category = pack_detail(packed.details + place, source, node, category)
            if record.kind == BRANCHES:
                n_children = packed.details[place].n_categories
            packed.details[place].answer, packed.details[place].n_children = answer, n_children
        next_place[node], end = end, end + n_children
    walked = min(walked / max(1, source.nodes[0].rows), <double>source.n_nodes)  # the mean depth
    packed.first_steps[packed.n_trees] = <int32_t>max(1.0, ceil(walked))
    packed.n_trees += 1
    packed.n_nodes = end
    packed.most_nodes = max(packed.most_nodes, source.n_nodes)
