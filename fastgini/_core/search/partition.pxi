# From the best cut to a split: its threshold, and the node's rows in two stretches.

cdef struct Division:
    const count_t* sides  # see `mark_sides`
    Py_ssize_t n_left
    bint has_missing, missing_left
    int32_t below, above  # the ranks next to the cut


cdef inline Division divide_keys(Search* search, count_t cut) noexcept nogil:
    """Divide the rows by the keys at the bottom of the stack."""
    cdef Py_ssize_t n_left = mark_sides(search.stack, search.node.n_rows, cut, search.sides)
    return Division(search.sides, n_left, False, False, 0, 0)


cdef Division divide_by_rank(Search* search) noexcept nogil:
    cdef const Column* column = drawn_column(search, search.best.draw)
    cdef count_t* keys = search.stack
    cdef Py_ssize_t i, n = search.node.n_rows
    cdef words cut = splat(search.best.key), lowest = splat(INT32_MIN), highest = splat(INT32_MAX)
    cdef words key, is_right, top = lowest, left_top = lowest, right_bottom = highest
    if search.sides_draw == search.best.draw:  # the random splitter has done this already
        n = left_rows_before(search.best_sides, n)
        return Division(search.best_sides, n, False, False, 0, 0)
    gather(search, column, keys, False)
    for i from 0 <= i < n by LANES:
        key = load(keys + i)
        is_right, top = below(cut, key), greatest(top, key)
        left_top = greatest(left_top, choose(is_right, lowest, key))
        right_bottom = least(right_bottom, choose(is_right, key, highest))
    if search.best.missing_left:
        send_missing_left(keys, n, column.missing)
    cdef Division division = divide_keys(search, search.best.key)
    division.has_missing = mask_bits(below(splat(column.missing - 1), top)) != 0
    division.missing_left = search.best.missing_left
    division.below, division.above = lane_greatest(left_top), lane_least(right_bottom)
    return division


cdef Division divide_by_category(Search* search, Categories categories) noexcept nogil:
    """`search.items` still lists the rows by category."""
    cdef const Column* column = drawn_column(search, search.best.draw)
    cdef const Group* last = categories.groups + categories.n - 1
    cdef const uint64_t* item = search.items
    cdef Py_ssize_t g, _
    for g in range(categories.n):
        for _ in range(categories.groups[g].n_rows):
            search.stack[owner_of(item[0])] = categories.groups[g].position == 1
            item += 1
    cdef Division division = divide_keys(search, 0)
    division.has_missing, division.missing_left = last.rank == column.missing, last.position == 0
    return division


cdef inline double threshold_between(const Column* column, const Division* division) noexcept nogil:
    if division.above == column.missing:
        return INFINITY
    cdef double low = value_of(column, division.below), high = value_of(column, division.above)
    cdef double middle = low / 2 + high / 2
    return middle if low <= middle < high and not isinf(middle) else low


cdef inline void move_left(
    count_t* values, const count_t* sides, count_t* waiting, Py_ssize_t n
) noexcept nogil:
    """Partition n values in place, keeping their order, with no branch on the data."""
    cdef words value, following = load(values + n)  # whole vectors spill into the next node
    cdef Py_ssize_t i, n_left
    for i from 0 <= i < n by LANES:
        value, n_left = load(values + i), sides[1]
        store_selected(values + n_left, value, sides[0])
        store_selected(waiting + i - n_left, value, sides[0] ^ ALL_LANES)
        sides += 2
    n_left = sides[1]
    for i from n_left <= i < n by LANES:
        store(values + i, load(waiting + i - n_left))
    store(values + n, following)


cdef inline void move_rows(
    Problem* problem, const Search* search, const Division* division, int32_t* left_ends
) noexcept nogil:
    """Put the left rows first. `left_ends` gets the end of each run among them."""
    cdef Py_ssize_t c, i, n = search.node.n_rows, start = search.node.start
    move_left(problem.rows + start, division.sides, search.stack, n)
    if problem.weighted:
        move_left(problem.weights + start, division.sides, search.stack, n)
    for c in range(search.node.n_classes if problem.n_outputs == 1 else 0):
        left_ends[c] = left_rows_before(division.sides, search.runs[c].end)
    for i in range(start, start + n if problem.place else 0):
        problem.place[problem.rows[i]] = i


cdef inline Node child_of(
    const Search* search, const Division* division, Run* runs, bint is_right
) noexcept nogil:
    """One child of the open node. Its runs are written too, but for their ends."""
    cdef Node child = search.node
    cdef int32_t end_label = search.problem.first_label[1]
    cdef Py_ssize_t c
    cdef count_t weight
    child.start += division.n_left if is_right else 0
    child.n_rows = child.n_rows - division.n_left if is_right else division.n_left
    child.depth, child.n_classes, child.weight, child.tally = child.depth + 1, 0, 0, -1
    for c in range(search.node.n_classes):
        weight = search.runs[c].weight - search.best_left[c] if is_right else search.best_left[c]
        runs[child.n_classes] = Run(search.runs[c].label, c, weight)
        child.n_classes += weight > 0
        child.weight += weight if search.runs[c].label < end_label else 0
    return child


cdef inline void set_run_ends(
    const Search* search, const Node* child, Run* runs, const int32_t* left_ends, bint is_right
) noexcept nogil:
    """Until now each run's `end` has held its class in the parent."""
    cdef Py_ssize_t i, c
    for i in range(child.n_classes):
        c = runs[i].end
        runs[i].end = search.runs[c].end - left_ends[c] if is_right else left_ends[c]


cdef void share_limits(const Search* search, Node* left, Node* right) noexcept nogil:
    """Under a monotonic constraint, the children's probabilities may not cross their middle."""
    cdef int sign = constraint(search, search.best.draw)
    cdef count_t first_left = search.best_left[0]
    cdef double middle = (
        first_left / (2.0 * left.weight)
        + (search.runs[0].weight - first_left) / (2.0 * right.weight)
    )
    if sign > 0:
        left.upper = right.lower = middle
    elif sign < 0:
        left.lower = right.upper = middle


cdef inline bint may_split(const Problem* problem, const Node* node) noexcept nogil:
    cdef const Rules* rules = &problem.rules
    return (
        (node.n_classes > problem.n_outputs)
        & (node.depth < rules.max_depth)
        & (node.n_rows >= max(rules.min_samples_split, 2 * rules.min_samples_leaf))
        & (node.weight >= 2 * rules.min_weight_leaf)
    )


cdef Node group_rows(
    Problem* problem, const int32_t* rows, const count_t* weights, Py_ssize_t n, Run* runs
) noexcept nogil:
    """Fill the problem's rows and weights, without those of weight 0, and describe the root.

    The labels and weights belong to `rows`, or where that is NULL to the table's own rows.
    `runs` has room for every label.
    """
    cdef Node root = Node(0, 0, 0, -1, 0, 0, -1, 0, 0, -INFINITY, INFINITY)
    cdef const int32_t* labels = problem.labels
    cdef Py_ssize_t i, place, label, output, n_outputs = problem.n_outputs
    cdef count_t weight
    for label in range(problem.n_labels):
        runs[label] = Run(label, 0, 0)
    for output in range(n_outputs):
        for i in range(n):
            label, weight = labels[i * n_outputs + output], weights[i] if weights else 1
            check(0 <= label < problem.first_label[output + 1] - problem.first_label[output])
            runs[problem.first_label[output] + label].weight += weight
            runs[problem.first_label[output] + label].end += weight > 0
    for label in range(problem.first_label[1]):
        runs[label].end, root.n_rows = root.n_rows, root.n_rows + runs[label].end
        root.weight += runs[label].weight
    for i in range(n):
        label, weight = labels[i * n_outputs], weights[i] if weights else 1
        place = runs[label].end
        runs[label].end += weight > 0
        place += (root.n_rows - place) & -<Py_ssize_t>(weight == 0)  # past the end, out of the way
        problem.rows[place], problem.weights[place] = rows[i] if rows else i, weight
    for label in range(problem.n_labels):
        runs[root.n_classes] = runs[label]
        root.n_classes += runs[label].weight > 0
    return root
