# The random splitter: one cut for each drawn feature, at a threshold drawn between its extremes.

cdef inline double random_threshold(
    const Column* column, Extent extent, uint32_t luck
) noexcept nogil:
    cdef double lowest = value_of(column, extent.low), highest = value_of(column, extent.high)
    cdef double low = lowest, high = highest
    if column.exact and extent.low < extent.high:  # draw between finite values
        low = value_of(column, extent.low + (isinf(lowest) != 0))
        high = value_of(column, extent.high - (isinf(highest) != 0))
    cdef double threshold = (high - low) * (luck & INT32_MAX) / <double>INT32_MAX + low
    return threshold if lowest <= threshold < highest else lowest


cdef inline Py_ssize_t count_left(Search* search, count_t* keys, count_t key) noexcept nogil:
    """Count into `search.left` the rows with a rank of at most `key`. Returns their number."""
    cdef Py_ssize_t c, i, end, first = 0, n = search.node.n_rows
    cdef Py_ssize_t n_outputs = search.problem.n_outputs
    cdef count_t* sides = search.sides
    cdef Py_ssize_t rows = mark_sides(keys, n, key, sides)
    cdef const count_t* classes
    cdef words weight, is_left
    if n_outputs > 1:
        classes = classes_of_rows(search)
        start_sweep(search)
        for i in range(n):
            for c in range(n_outputs):
                search.left[classes[i * n_outputs + c]] += search.weights[i] * (keys[i] <= key)
    elif search.problem.weighted:
        for c in range(search.node.n_classes):
            weight, end = splat(0), search.runs[c].end
            for i from first <= i < end by LANES:
                is_left = at_most(load(keys + i), splat(key)) & first_lanes(end - i)
                weight += is_left & load(search.weights + i)
            search.left[c], first = lane_sum(weight), end
    else:
        for c in range(search.node.n_classes):
            end = left_rows_before(sides, search.runs[c].end)
            search.left[c], first = end - first, end
    return rows


cdef Py_ssize_t count_left_stored(
    Search* search, const Column* column, Py_ssize_t n, count_t key, count_t also
) noexcept nogil:
    """The same for a sparse column whose n stored values are in `search.items`.

    Ranks above `also` go left too.
    """
    cdef const count_t* classes = classes_of_rows(search)
    cdef Py_ssize_t i, index, output, rows = 0, n_outputs = search.problem.n_outputs
    start_sweep(search)
    if column.zero <= key:
        count_unstored(search, n)
        memcpy(search.left, search.unstored, search.node.n_classes * sizeof(count_t))
        rows = search.node.n_rows - n
    for i in range(n):
        if <count_t>key_of(search.items[i]) <= key or <count_t>key_of(search.items[i]) > also:
            index = owner_of(search.items[i])
            rows += 1
            for output in range(n_outputs):
                search.left[classes[index * n_outputs + output]] += search.weights[index]
    return rows


cdef void try_at_random(Search* search, Py_ssize_t draw) noexcept nogil:
    cdef const Column* column = drawn_column(search, draw)
    cdef count_t* keys = search.stack
    cdef Py_ssize_t rows, n_stored = 0
    cdef uint32_t luck = search.problem.luck[draw]
    cdef Extent extent
    if column.categorical:
        try_random_subset(search, draw, luck & INT32_MAX)
        return
    if column.stored_rows:
        n_stored = stored_items(search, column)
        extent = stored_extent(search, column, n_stored)
    else:
        extent = gather(search, column, keys, True)
    cdef double threshold = random_threshold(column, extent, luck)
    cdef bint missing_left = luck >> 31
    cdef count_t key = rank_at_most(column, threshold, extent.low, extent.high)
    if column.stored_rows:
        rows = count_left_stored(search, column, n_stored, key, column.missing - missing_left)
    else:
        if missing_left:
            send_missing_left(keys, search.node.n_rows, column.missing)
        rows = count_left(search, keys, key)
    search.problem.thresholds[draw] = threshold
    if judge_counts(search, Cut(draw, missing_left, key, 0), rows) and not column.stored_rows:
        search.sides, search.best_sides = search.best_sides, search.sides
        search.sides_draw = -1 if extent.has_missing else draw
