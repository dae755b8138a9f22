# Packed nodes: what a walk reads, derived from a tree's records. Siblings lie side by side.

cdef struct Step:
    float threshold    # the largest float32 that goes to the first child
    uint32_t feature   # times two, plus one if missing values go to the last child
    int32_t child      # the first child; in a leaf, ~answer

# An answer below `n_columns` is a column whose probability is 1. Any other answer, less
# `n_columns`, is the first of the node's entries.
cdef struct Entry:
    double share
    int32_t column
    bint is_last

cdef struct Detail:
    # What trees with categories or shared rows need besides.
    const CategoryRecord* categories
    int32_t n_categories, n_children, answer
    uint8_t kind, missing
    double share       # of the parent's weight

cdef struct Packed:
    Step* steps
    double* boundaries  # exact thresholds, or NULL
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
    cdef const NodeRecord* record
    cdef Step* step
    cdef Detail* detail
    place[0] = packed.roots[packed.n_trees] = packed.n_nodes
    for node in range(source.n_nodes):
        record, step, first = source.nodes + node, packed.steps + place[node], count
        while count < source.n_counts and source.counts[count].node == node:
            count += 1
        answer = pack_answer(packed, source, first, count)
        if record.kind == LEAF:
            step[0] = Step(0, 0, ~answer)
        else:
            step.threshold = float32_at_most(record.threshold)
            step.feature = 2 * record.feature + (record.missing == GO_RIGHT)
            step.child = end
        for i in range(source.child_start[node], source.child_start[node + 1]):
            place[source.children[i]] = end
            end += 1
        packed.numbers[place[node]] = node
        if packed.boundaries:
            packed.boundaries[place[node]] = source.boundaries[node]
        if packed.details:
            detail, first = packed.details + place[node], category
            while category < source.n_categories and source.categories[category].node == node:
                category += 1
            detail.categories = source.categories + first if category > first else NULL
            detail.n_categories = category - first
            detail.n_children = source.child_start[node + 1] - source.child_start[node]
            detail.answer, detail.kind, detail.missing = answer, record.kind, record.missing
            detail.share = source.weights[node] / source.weights[max(0, record.parent)]
    packed.n_trees += 1
    packed.n_nodes = end
    packed.most_nodes = max(packed.most_nodes, source.n_nodes)
