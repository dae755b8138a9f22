# Packed nodes: what a walk reads, derived from a tree's records. Siblings lie side by side.

cdef uint32_t SIGN = 0x80000000U

# A threshold node makes one test, whatever its side for missing values: a value moves on to
# `child` if it is at most the threshold, and otherwise, as NaN does, to the node after `child`.
# Where missing values go left, the value is negated and the children change places.
# A leaf's threshold is NaN and the node after its `child` is itself, so a row stays in it.
cdef struct Step:
    float threshold
    uint32_t flip      # the sign bit, to negate the value; in a leaf, its answer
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
    double* thresholds  # in place of the steps' own, for values that are doubles; or NULL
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


cdef inline double negated(double threshold, double next_below) noexcept nogil:
    """x <= threshold is -x > this. `next_below` is the value next below -threshold."""
    return NAN if threshold == INFINITY else next_below


cdef void pack_threshold(
    Packed* packed, const Source* source, Py_ssize_t node, Py_ssize_t place, bint flipped
) noexcept nogil:
    cdef Step* step = packed.steps + place
    cdef double threshold = source.boundaries[node] if packed.thresholds else 0
    step.flip = SIGN if flipped else 0
    step.threshold = float32_at_most(source.nodes[node].threshold)
    if flipped:
        step.threshold = negated(step.threshold, nextafterf(-step.threshold, -INFINITY))
        threshold = negated(threshold, nextafter(-threshold, -INFINITY))
    if packed.thresholds:
        packed.thresholds[place] = NAN if source.nodes[node].kind == LEAF else threshold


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
    cdef bint flipped
    cdef const NodeRecord* record
    cdef Step* step
    cdef Detail* detail
    place[0] = packed.roots[packed.n_trees] = packed.n_nodes
    for node in range(source.n_nodes):
        record, step, first = source.nodes + node, packed.steps + place[node], count
        while count < source.n_counts and source.counts[count].node == node:
            count += 1
        answer = pack_answer(packed, source, first, count)
        flipped = record.missing == GO_LEFT and not packed.details
        pack_threshold(packed, source, node, place[node], flipped)
        step.feature, step.child = record.feature, end
        if record.kind == LEAF:
            step[0] = Step(NAN, answer, 0, place[node] - 1)
        for i in range(source.child_start[node + 1] - source.child_start[node]):
            place[source.children[source.child_start[node] + (i ^ flipped)]] = end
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
