# The ordered scan: sort the node's rows by rank, and move them across one by one.
#
# Its cost does not grow with the classes, and it sees each cut's two neighbours. So it serves
# where lanes do not: many classes, several outputs, sparse columns, and gaps.

cdef struct Scan:
    int32_t draw
    bint missing_left
    const uint64_t* items   # the owner `n_rows` stands for all of a sparse column's zeros
    Py_ssize_t n, first_cut, n_unstored

cdef struct Sweep:
    # One side as it grows. Its class weights are in `search.left`.
    count_t weight
    Py_ssize_t rows
    double total


cdef inline Sweep start_sweep(Search* search) noexcept nogil:
    memset(search.left, 0, search.node.n_classes * sizeof(count_t))
    return Sweep(0, 0, 0)


cdef inline void add_unstored(Search* search, Sweep* sweep, bint entropy) noexcept nogil:
    cdef const int32_t* end_label = search.problem.first_label + 1
    cdef count_t side = sweep.weight, added
    cdef Py_ssize_t c
    for c in range(search.node.n_classes):
        if search.runs[c].label >= end_label[0]:  # the next output starts again
            side, end_label = sweep.weight, end_label + 1
        added = search.unstored[c]
        sweep.total += sum_step(entropy, side, search.left[c], added)
        search.left[c] += added
        side += added
    sweep.weight = side


cdef inline void add_item(
    Search* search, const Scan* scan, Sweep* sweep, Py_ssize_t i, bint entropy, Py_ssize_t n_outputs
) noexcept nogil:
    cdef Py_ssize_t c, output, index = owner_of(scan.items[i])
    if index == search.node.n_rows:
        add_unstored(search, sweep, entropy)
        sweep.rows += scan.n_unstored
        return
    cdef count_t weight = search.weights[index]
    for output in range(n_outputs):
        c = search.classes[index * n_outputs + output]
        sweep.total += sum_step(entropy, sweep.weight, search.left[c], weight)
        search.left[c] += weight
    sweep.weight += weight
    sweep.rows += 1


cdef inline double sweep_left(
    Search* search, const Scan* scan, double limit, bint entropy, Py_ssize_t n_outputs
) noexcept nogil:
    """Returns the least legal loss, and hands the judge the cuts with at most `limit`."""
    cdef const Column* column = drawn_column(search, scan.draw)
    cdef Sweep sweep = start_sweep(search)
    cdef double loss, lowest = INFINITY, score = 0, best_score = -INFINITY
    cdef count_t right
    cdef int32_t key
    cdef Py_ssize_t i
    for i in range(scan.n - 1):
        add_item(search, scan, &sweep, i, entropy, n_outputs)
        key = key_of(scan.items[i])
        if i < scan.first_cut or not splittable(column, key, key_of(scan.items[i + 1])):
            continue
        if not is_legal(search, sweep.weight, sweep.rows):
            continue
        right = search.node.weight - sweep.weight
        loss = (
            side_loss(entropy, sweep.total, sweep.weight, n_outputs)
            + side_loss(entropy, search.right_sums[i + 1], right, n_outputs)
        )
        lowest = min(lowest, loss)
        if loss > limit:
            continue
        # Among thousands of classes most cuts tie, and the judge would go through the classes.
        if sums_are_exact(search) and not constraint(search, scan.draw):
            score = score_of_sides(
                side_of_sum(sweep.total, sweep.weight), side_of_sum(search.right_sums[i + 1], right)
            )
            if score <= best_score:
                continue
            best_score = score
        judge(search, Cut(scan.draw, scan.missing_left, key, loss), search.left)
    return lowest


cdef inline void scan_with(
    Search* search, const Scan* scan, bint entropy, Py_ssize_t n_outputs
) noexcept nogil:
    # Each side is summed as it grows: taking rows away would leave the large sum's error behind.
    cdef Sweep sweep = start_sweep(search)
    cdef Py_ssize_t i
    for i in range(scan.n - 1, scan.first_cut, -1):
        add_item(search, scan, &sweep, i, entropy, n_outputs)
        search.right_sums[i] = sweep.total
    cdef double lowest = sweep_left(search, scan, -INFINITY, entropy, n_outputs)
    if lowest <= search.limit:
        sweep_left(search, scan, worth_judging(search, scan.draw, lowest), entropy, n_outputs)


cdef void scan_items(Search* search, const Scan* scan) noexcept nogil:
    if search.problem.n_outputs > 1:
        scan_with(search, scan, search.problem.rules.entropy, search.problem.n_outputs)
    elif search.problem.rules.entropy:
        scan_with(search, scan, True, 1)
    else:
        scan_with(search, scan, False, 1)


cdef Py_ssize_t list_sparse(Search* search, const Column* column, Scan* scan) noexcept nogil:
    """List the stored values and, in its place among them, one item for all the zeros."""
    cdef uint64_t* items = search.items
    cdef Py_ssize_t n = stored_items(search, column), i = n
    scan.n_unstored = search.node.n_rows - n
    if scan.n_unstored == 0:
        return n
    count_unstored(search, n)
    while i and <int32_t>key_of(items[i - 1]) > column.zero:
        items[i] = items[i - 1]
        i -= 1
    items[i] = item_of(column.zero, search.node.n_rows)
    return n + 1


cdef void search_in_order(Search* search, Py_ssize_t draw) noexcept nogil:
    cdef const Column* column = drawn_column(search, draw)
    cdef Scan scan = Scan(draw, False, search.items, search.node.n_rows, 0, 0)
    classes_of_rows(search)
    if column.stored_rows:
        scan.n = list_sparse(search, column, &scan)
    else:
        sorted_items(search, column)
    scan_items(search, &scan)
    cdef Py_ssize_t n_present = scan.n
    while n_present and <int32_t>key_of(scan.items[n_present - 1]) == column.missing:
        n_present -= 1
    if n_present < scan.n:  # again, with the missing rows in front
        memcpy(search.items + scan.n, search.items, n_present * sizeof(uint64_t))
        scan.items += n_present
        scan.missing_left, scan.first_cut = True, scan.n - n_present
        scan_items(search, &scan)
