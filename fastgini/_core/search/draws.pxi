# Feature draws, in scikit-learn's order.
#
# One permutation lives for the whole tree. While a node draws, it reads
#
#     | known constant | found constant | not drawn yet | drawn and live |
#     0              known            constant         end          n_features
#
# and a draw is among the first and third parts. Constant features use up `max_features` too.

cdef struct Draws:
    int32_t* permutation
    uint8_t* ready       # for each feature: this tree has seen that it is sorted
    uint32_t state
    Marks marks


cdef inline bint is_within_gap(const Search* search, const Column* column) noexcept nogil:
    """Are the node's values all too close for a split?"""
    cdef Py_ssize_t i
    cdef int32_t rank, low = rank_at(column, search.rows[0]), high = low
    for i in range(search.node.n_rows - 1, 0, -1):
        rank = rank_at(column, search.rows[i])
        low, high = min(low, rank), max(high, rank)
        if splittable(column, low, high):
            return False
    return True


cdef inline bint is_constant(Search* search, Py_ssize_t feature) noexcept nogil:
    cdef const Column* column = search.columns + feature
    if column.stored_rows:
        return is_constant_sparse(search, feature)
    cdef const count_t* rows = search.rows
    cdef Py_ssize_t i = search.node.n_rows
    cdef int32_t first = rank_at(column, rows[0])
    cdef words ranks, differs
    if column.slack:
        return is_within_gap(search, column)
    while True:  # from the end, where the rows are of another class
        i = max(0, i - LANES)
        ranks = ranks_of(column, rows + i)
        differs = below(ranks, splat(first)) | below(splat(first), ranks)
        if mask_bits(differs & first_lanes(search.node.n_rows - i)):
            return False
        if i == 0:
            return True


cdef bint has_missing(Search* search, const Column* column) noexcept nogil:
    if column.stored_rows:
        return stored_extent(search, column, stored_items(search, column)).has_missing
    cdef Py_ssize_t i
    for i in range(search.node.n_rows):
        if rank_at(column, search.rows[i]) == column.missing:
            return True
    return False


cdef inline uint32_t draw_luck(Search* search, const Column* column, Draws* draws) noexcept nogil:
    """The random splitter draws a threshold, and a side if the node has missing values."""
    cdef uint32_t second, first = next_random(&draws.state)
    if not (column.has_missing and has_missing(search, column)):
        return first
    second = next_random(&draws.state)
    return second | first << 31 if search.problem.rules.side_first else first | second << 31


cdef int sort_now(Table table, Draws* draws, int32_t feature) except -1 with gil:
    table.sort([feature])
    draws.ready[feature] = True
    return 0


cdef int draw_features(Table table, Problem* problem, Search* search, Draws* draws) except -1 nogil:
    """Fill `problem.drawn` with the node's live features."""
    cdef int32_t* permutation = draws.permutation
    cdef uint32_t known = search.node.n_constant, constant = known, end = problem.n_features
    cdef uint32_t place, n_known_drawn = 0
    cdef Py_ssize_t n_draws = 0, n_live = 0
    cdef int32_t feature
    cdef uint32_t mark = mark_present(search, &draws.marks)
    cdef bint is_live
    while end > constant and (n_draws < problem.rules.max_features or n_live == 0):
        n_draws += 1
        place = next_random(&draws.state) % (end - constant + known - n_known_drawn) + n_known_drawn
        if place < known:
            n_known_drawn += 1
            continue
        place += constant - known
        feature = problem.drawn[n_live] = permutation[place]
        if mark and draws.marks.latest[feature] < mark:
            is_live = False
        elif problem.sparse and has_witness(search, feature):
            is_live = True
        else:
            if not draws.ready[feature]:
                sort_now(table, draws, feature)
            is_live = not is_constant(search, feature)
        if is_live:
            end -= 1
            permutation[place], permutation[end] = permutation[end], feature
            problem.careful[n_live] = False
            if problem.rules.random:
                problem.luck[n_live] = draw_luck(search, search.columns + feature, draws)
            n_live += 1
        else:
            permutation[place], permutation[constant] = permutation[constant], feature
            constant += 1
    problem.n_drawn, search.node.n_constant = n_live, constant
    return 0
