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
    double threshold     # the random splitter's best


cdef bint is_constant(Search* search, const Column* column) noexcept nogil:
    if column.stored_rows:
        return is_constant_extent(column, stored_extent(search, column, stored_items(search, column)))
    cdef const count_t* rows = search.rows
    cdef Py_ssize_t i
    cdef int32_t rank, low = rank_at(column, rows[0]), high = low
    for i in range(search.node.n_rows - 1, 0, -1):  # the last row is of another class
        rank = rank_at(column, rows[i])
        if rank < low or rank > high:
            low, high = min(low, rank), max(high, rank)
            if splittable(column, low, high):
                return False
    return True


cdef int sort_now(Table table, Draws* draws, int32_t feature) except -1 with gil:
    table.sort([feature])
    draws.ready[feature] = True
    return 0


cdef int draw_features(Table table, Problem* problem, Search* search, Draws* draws) except -1 nogil:
    """Fill `problem.drawn` with the node's live features. The random splitter also tries them."""
    cdef int32_t* permutation = draws.permutation
    cdef uint32_t known = search.node.n_constant, constant = known, end = problem.n_features
    cdef uint32_t place, n_known_drawn = 0
    cdef Py_ssize_t n_draws = 0, n_live = 0
    cdef int32_t feature
    cdef bint is_live
    while end > constant and (n_draws < problem.rules.max_features or n_live == 0):
        n_draws += 1
        place = next_random(&draws.state) % (end - constant + known - n_known_drawn) + n_known_drawn
        if place < known:
            n_known_drawn += 1
            continue
        place += constant - known
        feature = problem.drawn[n_live] = permutation[place]
        if not draws.ready[feature]:
            sort_now(table, draws, feature)
        if problem.rules.random:
            is_live = try_at_random(search, n_live, &draws.state, &draws.threshold)
        else:
            is_live = not is_constant(search, search.columns + feature)
        if is_live:
            end -= 1
            permutation[place], permutation[end] = permutation[end], feature
            problem.careful[n_live] = False
            n_live += 1
        else:
            permutation[place], permutation[constant] = permutation[constant], feature
            constant += 1
    problem.n_drawn, search.node.n_constant = n_live, constant
    return 0
