# Tallies: a large node's counts in each column's own buckets.
#
# Those buckets are the same in every node. So a node may keep its tallies in a slot, and when it
# is split only the smaller child is counted: the larger one has what is left.

cdef enum:
    MAX_SLOTS = 64  # a bit each. A node that finds none free counts its own rows
    # Where every node searches every feature, tallies are inherited and pay this much sooner.
    INHERITED_GAIN = 3

cdef struct Tallies:
    count_t* slots[MAX_SLOTS]   # allocated when first used
    uint64_t free_slots
    Py_ssize_t* offsets         # of each feature's counts in a slot; the last is of the flags
    Py_ssize_t slot_counts

cdef struct Rows:
    # What it takes to count a node.
    const Column* columns
    const count_t* rows
    const count_t* weights
    const Run* runs
    Py_ssize_t n_rows, n_classes


cdef inline uint8_t* held_in(const Tallies* tallies, int slot) noexcept nogil:
    """For each feature, whether the slot holds its counts."""
    return <uint8_t*>(tallies.slots[slot] + tallies.slot_counts)


cdef inline count_t* tally_in(const Tallies* tallies, int slot, Py_ssize_t feature) noexcept nogil:
    return tallies.slots[slot] + tallies.offsets[feature] + LANES


cdef int claim_slot(Tallies* tallies, const Problem* problem, Node* node) except -1 nogil:
    """Give the node an empty slot, if it is large enough to gain by one and one is free."""
    if node.n_rows < problem.tuning.kept_tally_rows or not tallies.free_slots:
        return 0
    cdef int slot = lowest_bit(tallies.free_slots)
    if tallies.slots[slot] == NULL:
        resize(&tallies.slots[slot], tallies.slot_counts * sizeof(count_t) + problem.n_features, 1)
    tallies.free_slots &= tallies.free_slots - 1
    memset(held_in(tallies, slot), 0, problem.n_features)
    node.tally = slot
    return 0


cdef inline void release_slot(Tallies* tallies, int slot) noexcept nogil:
    if slot >= 0:
        tallies.free_slots |= <uint64_t>1 << slot


cdef inline bint suits_tally(
    const Problem* problem, const Column* column, const Node* node
) noexcept nogil:
    """Has the node enough rows to pay for scoring all the column's buckets?"""
    cdef Py_ssize_t counts = column.n_buckets * node.n_classes
    if column.buckets == NULL or node.n_classes > MAX_LANE_CLASSES:
        return False
    if column.bucket_tops:
        return counts <= node.n_rows * problem.tuning.tally_counts_per_row * (
            INHERITED_GAIN if problem.rules.max_features >= problem.n_features else 1
        )
    if node.n_rows <= problem.tuning.pair_rows:
        return column.n_buckets <= node.n_rows
    return counts <= node.n_rows * problem.tuning.exact_counts_per_row


cdef inline void count_run(
    const Rows* rows, Py_ssize_t first, Py_ssize_t end, const uint8_t** buckets, count_t** counts,
    Py_ssize_t stride, int size, bint weighted,
) noexcept nogil:
    cdef const count_t* row_numbers = rows.rows
    cdef const count_t* weights = rows.weights
    cdef Py_ssize_t i, row
    cdef count_t weight = 1
    cdef int g
    for i in range(first, end):
        row = row_numbers[i] * stride
        if weighted:
            weight = weights[i]
        for g in range(size):
            counts[g][buckets[g][row]] += weight


cdef inline void count_group_of(
    Search* search, const Rows* rows, const int32_t* features, count_t** targets, int size
) noexcept nogil:
    cdef const Problem* problem = search.problem
    cdef const uint8_t* buckets[GROUP]
    cdef count_t* counts[GROUP]
    cdef Py_ssize_t[GROUP] strides
    cdef Py_ssize_t c, first = 0, used = 0, n_channels = rows.n_classes + problem.counts_rows
    cdef Py_ssize_t stride = rows.columns[features[0]].bucket_stride
    cdef int g
    for g in range(size):
        buckets[g] = rows.columns[features[g]].buckets
        strides[g] = stride_for(rows.columns[features[g]].n_buckets)
        counts[g] = search.counts + used + LANES
        used += n_channels * strides[g]
    memset(search.counts, 0, (used + LANES) * sizeof(count_t))
    for c in range(rows.n_classes):
        if problem.weighted:
            count_run(rows, first, rows.runs[c].end, buckets, counts, stride, size, True)
        else:
            count_run(rows, first, rows.runs[c].end, buckets, counts, stride, size, False)
        first = rows.runs[c].end
        for g in range(size):
            counts[g] += strides[g]
    if problem.counts_rows:
        count_run(rows, 0, rows.n_rows, buckets, counts, stride, size, False)
    for g in range(size):
        counts[g] -= rows.n_classes * strides[g]
        for c in range(n_channels):
            sum_buckets(
                counts[g] + c * strides[g], targets[g] + c * strides[g], strides[g] - LANES, 0
            )


cdef void count_group(
    Search* search, const Rows* rows, const int32_t* features, count_t** targets, int size
) noexcept nogil:
    """Write the tallies of up to GROUP features, in one pass over the rows."""
    if size == 4:
        count_group_of(search, rows, features, targets, 4)
    elif size == 3:
        count_group_of(search, rows, features, targets, 3)
    elif size == 2:
        count_group_of(search, rows, features, targets, 2)
    elif size == 1:
        count_group_of(search, rows, features, targets, 1)


cdef bint search_tally(Search* search, Screen* screen, const count_t* tally) noexcept nogil:
    """Score the edges of the column's buckets. Returns True if there are some left to refine."""
    cdef const Column* column = drawn_column(search, screen.draw)
    cdef count_t* missing
    cdef count_t any_missing = 0
    cdef Py_ssize_t c
    screen.left, screen.missing, screen.n_lanes = tally, NULL, column.n_buckets
    screen.stride = stride_for(column.n_buckets)
    screen.keys, screen.tops, screen.scale = NULL, column.bucket_tops, <uint64_t>1 << 32
    screen.low, screen.span.keys = 0, NULL
    if column.has_missing:
        missing = take(search, search.n_channels)
        for c in range(search.n_channels):
            missing[c] = channel_total(search, c) - tally[c * screen.stride + column.n_buckets - 1]
            any_missing |= missing[c]
        screen.missing = missing if any_missing else NULL
    if column.bucket_tops == NULL:
        score_cuts(search, screen)
        return False
    score_buckets(search, screen)
    return screen.bound <= search.limit


cdef void gather_live_rows(Search* search, Screen* screen) noexcept nogil:
    """Make the screen's span of the rows in the live ones of the column's own buckets."""
    cdef const Column* column = drawn_column(search, screen.draw)
    cdef const uint8_t* buckets = column.buckets
    cdef const count_t* rows = search.rows
    cdef uint8_t[MAX_BUCKETS] live
    cdef count_t* places = search.stack + search.stack_used
    cdef Py_ssize_t i, c = 0, n = 0, stride = column.bucket_stride
    cdef bint any_live = False
    for i in range(screen.n_lanes):
        live[i] = is_live(search, screen, i)
        any_live |= live[i]
    live[screen.n_lanes] = False  # the missing rows
    for i in range(search.node.n_rows if any_live else 0):
        places[n] = i
        n += live[buckets[rows[i] * stride]]
    cdef count_t* keys = take(search, n)  # they take the place of their places
    cdef count_t* classes = take(search, n)
    cdef count_t* weights = take(search, n)
    for i in range(n):
        while places[i] >= search.runs[c].end:
            c += 1
        classes[i], weights[i] = c, search.weights[places[i]]
        keys[i] = rank_at(column, rows[places[i]])
    screen.span = Span(keys, classes, weights, n)


cdef struct Handover:
    # From a node that has just been split to its children. The larger one has taken its slot.
    const Tallies* tallies
    Node smaller, larger
    const Run* smaller_runs
    const Run* larger_runs
    int32_t* features
    Py_ssize_t n_features


cdef void subtract(
    const Search* search, const Handover* handover, count_t* tally, const count_t* smaller,
    Py_ssize_t stride,
) noexcept nogil:
    """Turn the open node's tally into the larger child's, dropping the classes that it lacks."""
    cdef Py_ssize_t c, lane, small = 0, large = 0
    cdef bint in_smaller, in_larger
    for c in range(search.n_channels):
        in_smaller = in_larger = True  # the channel of rows
        if c < search.node.n_classes:
            in_smaller = small < handover.smaller.n_classes and (
                handover.smaller_runs[small].label == search.runs[c].label
            )
            in_larger = large < handover.larger.n_classes and (
                handover.larger_runs[large].label == search.runs[c].label
            )
        if in_larger and in_smaller:
            for lane from 0 <= lane < stride - LANES by LANES:
                store(
                    tally + large * stride + lane,
                    load(tally + c * stride + lane) - load(smaller + small * stride + lane),
                )
        elif in_larger and large < c:
            memcpy(tally + large * stride, tally + c * stride, (stride - LANES) * sizeof(count_t))
        small += in_smaller
        large += in_larger


cdef void hand_over(
    Search* search, const Handover* handover, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    """Count the smaller child in some of the features, and leave the larger one the rest."""
    cdef const Problem* problem = search.problem
    cdef const Node* smaller = &handover.smaller
    cdef Rows rows = Rows(
        columns_for(problem, smaller), problem.rows + smaller.start,
        problem.weights + smaller.start, handover.smaller_runs, smaller.n_rows, smaller.n_classes,
    )
    cdef count_t* targets[GROUP]
    cdef const int32_t* features
    cdef Py_ssize_t start, size, g
    for start from first <= start < end by GROUP:
        features, size = handover.features + start, min(<Py_ssize_t>GROUP, end - start)
        search.stack_used = 0
        for g in range(size):
            if smaller.tally >= 0:
                targets[g] = tally_in(handover.tallies, smaller.tally, features[g])
                held_in(handover.tallies, smaller.tally)[features[g]] = True
            else:
                targets[g] = take(search, search.n_channels * SCORE_ROW) + LANES
        count_group(search, &rows, features, targets, size)
        for g in range(size):
            subtract(
                search, handover, tally_in(handover.tallies, handover.larger.tally, features[g]),
                targets[g], stride_for(problem.columns[features[g]].n_buckets),
            )


cdef void choose_handover(const Problem* problem, Handover* handover) noexcept nogil:
    """List the features whose tallies are worth keeping, and drop the others from the slot."""
    cdef uint8_t* held = held_in(handover.tallies, handover.larger.tally)
    cdef const Column* column
    cdef Py_ssize_t feature, cost
    # The larger child saves its rows only if it draws the feature. So does the smaller one.
    cdef double drawn_share = min(1.0, <double>problem.rules.max_features / problem.n_features)
    cdef double saved = (handover.larger.n_rows + handover.smaller.n_rows) * drawn_share
    handover.n_features = 0
    cdef uint8_t* flag = <uint8_t*>memchr(held, True, problem.n_features)
    while flag:
        feature = flag - held
        column = problem.columns + feature
        cost = handover.smaller.n_rows + column.n_buckets * handover.smaller.n_classes // 2
        flag[0] = cost < saved and suits_tally(problem, column, &handover.larger)
        handover.features[handover.n_features] = feature
        handover.n_features += flag[0]
        flag = <uint8_t*>memchr(flag + 1, True, problem.n_features - feature - 1)
