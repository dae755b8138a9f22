# Reading the open node's rows: their classes, and their ranks in one feature.

cdef enum:
    # Looking a row up in a sparse column costs about as much as passing this many stored values.
    LOOKUP_COST = 12

cdef struct Extent:
    count_t low, high  # of the ranks that are present; low > high if none is
    bint has_missing


cdef void fill_classes(Search* search) noexcept nogil:
    cdef const Problem* problem = search.problem
    cdef Py_ssize_t c, i = 0, output, n_outputs = problem.n_outputs
    search.has_classes = True
    if n_outputs == 1:
        for c in range(search.node.n_classes):
            while i < search.runs[c].end:
                store(search.classes + i, splat(c))
                i += LANES
            i = search.runs[c].end
        return
    for c in range(search.node.n_classes):
        search.class_of_label[search.runs[c].label] = c
    for i in range(search.node.n_rows):
        for output in range(n_outputs):
            search.classes[i * n_outputs + output] = search.class_of_label[
                problem.first_label[output] + problem.labels[search.rows[i] * n_outputs + output]
            ]


cdef inline const count_t* classes_of_rows(Search* search) noexcept nogil:
    if not search.has_classes:
        fill_classes(search)
    return search.classes


cdef Py_ssize_t stored_items(const Search* search, const Column* column) noexcept nogil:
    """List a sparse column's stored values in the node as sorted items: rank, place in the node."""
    cdef const int32_t* place = search.problem.place
    cdef uint64_t* items = search.items
    cdef Py_ssize_t i, n = 0, n_rows = search.node.n_rows
    cdef uint32_t key, index, start = search.node.start
    if place and column.n_stored < n_rows * LOOKUP_COST:
        for i in range(column.n_stored):
            index = place[owner_of(column.stored_by_rank[i])] - start
            items[n] = item_of(key_of(column.stored_by_rank[i]), index)
            n += index < n_rows
        return n
    for i in range(n_rows):
        key = rank_of_row(column, search.rows[i])
        items[n] = item_of(key, i)
        n += <int32_t>key != column.zero
    if sort_items(items, items + n, n) != items:
        memcpy(items, items + n, n * sizeof(uint64_t))
    return n


cdef Extent stored_extent(const Search* search, const Column* column, Py_ssize_t n) noexcept nogil:
    """The extent of a sparse column, from the n items that `stored_items` listed."""
    cdef Extent extent = Extent(INT32_MAX, INT32_MIN, False)
    if n < search.node.n_rows:
        extent.low = extent.high = column.zero
    while n and <int32_t>key_of(search.items[n - 1]) == column.missing:
        extent.has_missing = True
        n -= 1
    if n:
        extent.low = min(extent.low, <count_t>key_of(search.items[0]))
        extent.high = max(extent.high, <count_t>key_of(search.items[n - 1]))
    return extent


cdef void count_unstored(Search* search, Py_ssize_t n) noexcept nogil:
    """Set `search.unstored` to the class weights of the rows that are not among the n items."""
    cdef const count_t* classes = classes_of_rows(search)
    cdef Py_ssize_t i, index, output, n_outputs = search.problem.n_outputs
    for i in range(search.node.n_classes):
        search.unstored[i] = search.runs[i].weight
    for i in range(n):
        index = owner_of(search.items[i])
        for output in range(n_outputs):
            search.unstored[classes[index * n_outputs + output]] -= search.weights[index]


cdef Extent gather_sparse(const Search* search, const Column* column, count_t* keys) noexcept nogil:
    cdef Py_ssize_t i, n = search.node.n_rows, n_stored = stored_items(search, column)
    for i in range(n):
        keys[i] = column.zero
    for i in range(n_stored):
        keys[owner_of(search.items[i])] = key_of(search.items[i])
    store(keys + n, splat(keys[0]))
    return stored_extent(search, column, n_stored)


cdef inline words ranks_of(const Column* column, const count_t* rows) noexcept nogil:
    """The ranks of a vector of rows in a dense column."""
    cdef words ranks = splat(0)
    cdef uint32_t word
    cdef int lane
    for lane in range(LANES):
        memcpy(&word, column.ranks + <Py_ssize_t>rows[lane] * column.stride, 4)
        set_lane(ranks, lane, <int32_t>word)
    return ranks & splat(<int32_t>column.mask)


cdef count_t highest_present(const count_t* keys, Py_ssize_t n, count_t missing) noexcept nogil:
    cdef words high = splat(INT32_MIN)
    cdef Py_ssize_t i
    for i from 0 <= i < n by LANES:
        high = greatest(high, choose(below(load(keys + i), splat(missing)), load(keys + i), high))
    return lane_greatest(high)


cdef inline void keep_ranks(words ranks, count_t* place, words* low, words* high) noexcept nogil:
    store(place, ranks)
    low[0], high[0] = least(low[0], ranks), greatest(high[0], ranks)


cdef inline Extent gather(
    const Search* search, const Column* shared, count_t* keys, bint with_extent
) noexcept nogil:
    """Store each row's rank. Copies of the first fill the last vector."""
    cdef Column column = shared[0]  # a copy, which the stores are known not to change
    cdef const count_t* rows = search.rows
    cdef Py_ssize_t i, n = search.node.n_rows, last = (n - 1) & -LANES
    if column.stored_rows:
        return gather_sparse(search, shared, keys)
    cdef words key = ranks_of(&column, rows + last)  # reaches into the next node's rows
    key = choose(first_lanes(n - last), key, splat(rank_at(&column, rows[0])))
    store(keys + last, key)
    cdef words low = key, high = key
    if column.stride == 1:  # written twice, so that this loop has no multiplication
        for i from 0 <= i < last by LANES:
            keep_ranks(ranks_of(&column, rows + i), keys + i, &low, &high)
    else:
        for i from 0 <= i < last by LANES:
            keep_ranks(ranks_of(&column, rows + i), keys + i, &low, &high)
    if not with_extent:
        return Extent(0, 0, False)
    cdef count_t top = lane_greatest(high)
    if top == column.missing:
        return Extent(lane_least(low), highest_present(keys, n, top), True)
    return Extent(lane_least(low), top, False)


cdef inline bint is_constant_extent(const Column* column, Extent extent) noexcept nogil:
    if extent.low > extent.high:
        return True
    return not extent.has_missing and not splittable(column, extent.low, extent.high)


cdef uint64_t* sorted_items(Search* search, const Column* column) noexcept nogil:
    """The node's rows in a dense column as sorted items: rank, place in the node."""
    cdef Py_ssize_t i, n = search.node.n_rows
    cdef uint64_t* items = search.items
    for i in range(n):
        items[i] = item_of(rank_at(column, search.rows[i]), i)
    if sort_items(items, items + n, n) != items:
        memcpy(items, items + n, n * sizeof(uint64_t))
    return items


cdef inline Py_ssize_t mark_sides(
    count_t* keys, Py_ssize_t n, count_t cut, count_t* sides
) noexcept nogil:
    """Note a pair for each vector of keys, and one more: its left lanes as bits, and the number
    of left rows before it. Returns their number in all."""
    cdef Py_ssize_t i, n_left = 0, last = (n - 1) & -LANES
    cdef int bits
    store(keys + last, choose(first_lanes(n - last), load(keys + last), splat(INT32_MAX)))
    for i from 0 <= i <= last by LANES:
        bits = mask_bits(below(load(keys + i), splat(cut + 1)))
        sides[0], sides[1] = bits, n_left
        n_left += count_bits(bits)
        sides += 2
    sides[0], sides[1] = 0, n_left
    return n_left


cdef inline Py_ssize_t left_rows_before(const count_t* sides, size_t i) noexcept nogil:
    sides += 2 * (i // LANES)
    return sides[1] + count_bits(sides[0] & ((1 << i % LANES) - 1))


cdef void send_missing_left(count_t* keys, Py_ssize_t n, count_t missing) noexcept nogil:
    cdef Py_ssize_t i
    cdef words key
    for i from 0 <= i < n by LANES:
        key = load(keys + i)
        store(keys + i, choose(below(key, splat(missing)), key, splat(INT32_MIN)))
