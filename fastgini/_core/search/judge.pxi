# The judge keeps the best cut. Every path of the search hands it each cut that could win or tie,
# in any order, with exact class weights; so all paths choose the same one.

cdef inline void forget_best(Search* search) noexcept nogil:
    search.best = Cut(-1, False, 0, INFINITY)
    search.limit = 1e37  # below the infinity that marks illegal lanes, as a float32 too
    search.stack_used, search.n_waiting, search.sides_draw = 0, 0, -1
    set_error_limits(search)


cdef inline bint is_legal(const Search* search, count_t weight, Py_ssize_t rows) noexcept nogil:
    """Do the leaf limits allow a left side of this size?"""
    cdef const Problem* problem = search.problem
    return (
        (min(weight, search.node.weight - weight) >= problem.least_weight)
        & (min(rows, search.node.n_rows - rows) >= problem.rules.min_samples_leaf)
    )


cdef inline bint is_perfect(const Search* search) noexcept nogil:
    """Has the best cut parted two classes? Then no later feature can win."""
    cdef const count_t* left = search.best_left
    if search.node.n_classes != 2 or search.best.loss > search.absolute_error:
        return False
    return (
        (left[0] == 0 and left[1] == search.runs[1].weight)
        or (left[1] == 0 and left[0] == search.runs[0].weight)
    )


cdef bint is_monotonic(const Search* search, const count_t* left, int sign) noexcept nogil:
    cdef double left_weight = left[0] + left[1]
    cdef double left_share = left[0] / left_weight
    cdef double right_share = (search.runs[0].weight - left[0]) / (search.node.weight - left_weight)
    return (
        min(left_share, right_share) >= search.node.lower
        and max(left_share, right_share) <= search.node.upper
        and (left_share - right_share) * sign <= 0
    )


cdef bint is_in_gap(const Problem* problem, Cut cut) noexcept nogil:
    cdef const Gap* gaps = &problem.gaps[0]
    cdef Py_ssize_t i
    for i in range(problem.n_gaps):
        if gaps[i].draw == cut.draw and gaps[i].below <= cut.key < gaps[i].above:
            return True
    return False


cdef inline bint comes_first(Cut a, Cut b) noexcept nogil:
    if a.draw != b.draw:
        return a.draw < b.draw
    return a.key < b.key if a.missing_left == b.missing_left else b.missing_left


cdef inline bint has_same_sides(const Search* search, const count_t* left) noexcept nogil:
    """Does the cut give the best cut's two sides, either way round?"""
    cdef count_t differs = 0, mirror_differs = 0
    cdef Py_ssize_t c
    for c in range(search.node.n_classes):
        differs |= left[c] ^ search.best_left[c]
        mirror_differs |= (search.runs[c].weight - left[c]) ^ search.best_left[c]
    return (differs == 0) | (mirror_differs == 0)


cdef bint judge(Search* search, Cut cut, const count_t* left) noexcept nogil:
    """Make the cut the best one if it is. It is within the leaf limits."""
    cdef double score = NAN
    cdef Py_ssize_t c
    cdef int sign = constraint(search, cut.draw)
    if cut.loss > search.limit or (sign and not is_monotonic(search, left, sign)):
        return False
    if search.problem.n_gaps and is_in_gap(search.problem, cut):
        return False
    if cut.loss + error_of(search, cut.loss) >= search.best.loss:
        if has_same_sides(search, left):
            score = search.best_score
            if not comes_first(cut, search.best):
                return False
        else:
            if search.best_score != search.best_score:
                search.best_score = score_of(search, search.best_left)
            score = score_of(search, left)
            if score < search.best_score or (
                score == search.best_score and not comes_first(cut, search.best)
            ):
                return False
    search.best, search.best_score = cut, score
    search.limit = cut.loss + error_of(search, cut.loss)
    for c in range(search.node.n_classes):
        search.best_left[c] = left[c]
    return True


cdef inline bint judge_counts(Search* search, Cut cut, Py_ssize_t left_rows) noexcept nogil:
    """The same for any cut, with its left side in `search.left` and its loss not yet known."""
    cdef count_t weight
    cut.loss = loss_of(search, search.left, &weight)
    if not ((cut.loss <= search.limit) & is_legal(search, weight, left_rows)):
        return False
    return judge(search, cut, search.left)


cdef inline double worth_judging(const Search* search, int32_t draw, double lowest) noexcept nogil:
    """The loss up to which to judge some cuts whose least is `lowest`.

    Only a legal cut may rule others out, and only the judge knows gaps and what is monotonic.
    """
    if constraint(search, draw) or search.problem.n_gaps:
        return search.limit
    return min(search.limit, lowest + error_of(search, lowest))
