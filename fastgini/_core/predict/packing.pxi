# Packed nodes: what a walk reads, derived from a tree's records. Siblings lie side by side.

# A threshold node compares integers, in one test whatever its side for missing values. A value's
# key has the value's order, and NaN has the highest. A row moves on to the node after `child` if
# its key + `wrap` is above the threshold; a `wrap` of 1 takes NaN round to the lowest.
# In a leaf nothing is above the threshold and `child` is the leaf itself, so a row stays there.
cdef struct Step:
    int32_t threshold
    uint32_t wrap      # in a leaf, its answer
    uint32_t feature
    int32_t child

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
    int64_t* thresholds # in place of the steps' own, for values that are doubles; or NULL
    Detail* details     # or NULL
    int32_t* numbers    # each node's number in its tree
    int32_t* roots
    Entry* entries
    Py_ssize_t n_trees, n_nodes, n_entries, n_columns, most_nodes

cdef struct Source:
    const NodeRecord* nodes
    const int32_t* child_start
    const int32_t* children
    const double* boundaries
    const double* weights
    const CountRecord* counts
    const double* shares
    const CategoryRecord* categories
    Py_ssize_t n_nodes, n_counts, n_categories


cdef inline float float32_at_most(double value) noexcept nogil:
    cdef float rounded = <float>value
    return nextafterf(rounded, -INFINITY) if rounded > value else rounded


cdef inline int32_t short_key(float value) noexcept nogil:
    cdef int32_t bits
    value += <float>0  # both zeros have one key
    memcpy(&bits, &value, 4)
    return INT32_MAX if (bits & INT32_MAX) > 0x7F800000 else raw_rank(bits)


cdef inline int64_t long_key(double value) noexcept nogil:
    cdef int64_t bits
    value += 0.0
    memcpy(&bits, &value, 8)
    return INT64_MAX if value != value else bits ^ ((bits >> 63) & INT64_MAX)


cdef int32_t pack_answer(
    Packed* packed, const Source* source, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t i
    if end - first == 1 and source.shares[first] == 1:
        return source.counts[first].label
    for i in range(first, end):
        packed.entries[packed.n_entries] = Entry(
            source.shares[i], source.counts[i].label, i == end - 1
        )
        packed.n_entries += 1
    return packed.n_columns + packed.n_entries - (end - first)


cdef void pack_tree(Packed* packed, const Source* source, int32_t* place) noexcept nogil:
    """Append one tree. `place` is working memory: where each node goes."""
    cdef Py_ssize_t node, i, first, count = 0, category = 0, end = packed.n_nodes + 1
    cdef int32_t answer
    cdef bint wrap
    cdef const NodeRecord* record
    cdef Step* step
    cdef Detail* detail
    place[0] = packed.roots[packed.n_trees] = packed.n_nodes
    for node in range(source.n_nodes):
        record, step, first = source.nodes + node, packed.steps + place[node], count
        while count < source.n_counts and source.counts[count].node == node:
            count += 1
        answer = pack_answer(packed, source, first, count)
        wrap = record.missing == GO_LEFT
        step[0] = Step(short_key(float32_at_most(record.threshold)) + wrap, wrap, record.feature, end)
        if record.kind == LEAF:
            step[0] = Step(INT32_MAX, answer, 0, place[node])
        if packed.thresholds:
            packed.thresholds[place[node]] = (
                INT64_MAX if record.kind == LEAF else long_key(source.boundaries[node]) + wrap
            )
        for i in range(source.child_start[node], source.child_start[node + 1]):
            place[source.children[i]] = end
            end += 1
        packed.numbers[place[node]] = node
        if packed.details:
            detail, first = packed.details + place[node], category
            while category < source.n_categories and source.categories[category].node == node:
                category += 1
            detail.categories = source.categories + first if category > first else NULL
            detail.boundary = source.boundaries[node]
            detail.n_categories = category - first
            detail.n_children = source.child_start[node + 1] - source.child_start[node]
            detail.answer, detail.kind, detail.missing = answer, record.kind, record.missing
            detail.share = source.weights[node] / source.weights[max(0, record.parent)]
    packed.n_trees += 1
    packed.n_nodes = end
    packed.most_nodes = max(packed.most_nodes, source.n_nodes)
