# The search of a node's drawn features: choose a path for each, score the edges of all of them,
# and only then refine, the most promising first. Most never need it.

cdef inline Screen* most_promising(Search* search) noexcept nogil:
    """The waiting screen with the least bound, or NULL if none could win or tie."""
    cdef Screen* screen = search.waiting
    cdef Py_ssize_t i
    for i in range(1, search.n_waiting):
        if search.waiting[i].bound < screen.bound:
            screen = search.waiting + i
    return screen if search.n_waiting and screen.bound <= search.limit else NULL


cdef void refine_waiting(Search* search) noexcept nogil:
    cdef Screen* screen
    cdef Py_ssize_t used = search.stack_used
    while True:
        screen = most_promising(search)
        if screen == NULL:
            break
        if screen.span.keys == NULL:
            gather_live_rows(search, screen)
        if not refine(search, screen):
            search_in_order(search, screen.draw)
        screen.bound, search.stack_used = INFINITY, used
    search.n_waiting = search.stack_used = 0


cdef inline void make_room(Search* search) noexcept nogil:
    if search.n_waiting > MAX_WAITING - GROUP or search.stack_used > WAITING_COUNTS:
        refine_waiting(search)


cdef const count_t* trim_span(
    Search* search, Screen* screen, bint has_missing, bint drop_lowest
) noexcept nogil:
    """Take the missing rows out of the node's span, and those of rank 0 if asked to.

    Returns the weights of the latter, by channel.
    """
    cdef Span whole = screen.span
    cdef count_t* before = take(search, search.n_channels)
    cdef count_t* missing = take(search, search.n_channels)
    cdef Py_ssize_t c, i, n_classes = search.node.n_classes
    cdef Span absent
    screen.low += drop_lowest
    screen.span = select_rows(search, &whole, screen.low, screen.high)
    cdef Py_ssize_t used = search.stack_used
    for c in range(n_classes + 1):
        before[c], missing[c] = channel_total(search, c), 0
    for i in range(screen.span.n):
        before[screen.span.classes[i]] -= screen.span.weights[i]
    before[n_classes] -= screen.span.n
    if has_missing and drop_lowest:
        absent = select_rows(search, &whole, screen.high + 1, INT32_MAX - 1)
        for i in range(absent.n):
            missing[absent.classes[i]] += absent.weights[i]
            before[absent.classes[i]] -= absent.weights[i]
        missing[n_classes] = absent.n
        before[n_classes] -= absent.n
        search.stack_used = used
    if not drop_lowest:
        screen.missing = before
        return search.zeros
    screen.missing = missing if has_missing else NULL
    return before


cdef bint search_gathered(Search* search, Screen* screen) noexcept nogil:
    """Gather the feature's ranks and search them. Returns True if buckets are left to refine."""
    cdef const Column* column = drawn_column(search, screen.draw)
    cdef Py_ssize_t n = search.node.n_rows
    cdef count_t* keys = take(search, n + LANES)
    cdef const count_t* before = search.zeros
    screen.span, screen.missing = Span(keys, NULL, search.weights, n), NULL
    if n <= min(2 * LANES, search.problem.tuning.pair_rows) and not column.has_missing:
        gather(search, column, keys, False)
        search_pairs(search, screen, before, False)
        return False
    cdef Extent extent = gather(search, column, keys, True)
    cdef bint drop_lowest = column.mostly_lowest and extent.low == 0 and extent.high > 0
    screen.span.classes = classes_of_rows(search)
    screen.low, screen.high = extent.low, extent.high
    if extent.low > extent.high:
        return False
    if extent.has_missing or drop_lowest:
        before = trim_span(search, screen, extent.has_missing, drop_lowest)
    return search_span(search, screen, before, drop_lowest)


cdef struct Batch:
    # Features that wait to be tallied in one pass.
    int32_t[GROUP] draws
    int32_t[GROUP] features
    int size


cdef inline void screen_tally(Search* search, int32_t draw, const count_t* tally) noexcept nogil:
    search.waiting[search.n_waiting].draw = draw
    search.n_waiting += search_tally(search, search.waiting + search.n_waiting, tally)


cdef void search_batch(Search* search, const Tallies* tallies, Batch* batch) noexcept nogil:
    cdef Rows rows = Rows(
        search.columns, search.rows, search.weights, search.runs, search.node.n_rows,
        search.node.n_classes
    )
    cdef count_t* targets[GROUP]
    cdef Py_ssize_t g, stride, used = search.stack_used, n_waiting = search.n_waiting
    for g in range(batch.size):
        if search.node.tally >= 0:
            targets[g] = tally_in(tallies, search.node.tally, batch.features[g])
            held_in(tallies, search.node.tally)[batch.features[g]] = True
        else:
            stride = stride_for(search.columns[batch.features[g]].n_buckets)
            targets[g] = take(search, search.n_channels * stride) + LANES
    count_group(search, &rows, batch.features, targets, batch.size)
    for g in range(batch.size):
        screen_tally(search, batch.draws[g], targets[g])
    if search.n_waiting == n_waiting:
        search.stack_used = used
    batch.size = 0


cdef void search_features(
    Search* search, const Tallies* tallies, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    """Screen the features drawn first:end. After `refine_waiting`, `search.best` is their best."""
    cdef const Problem* problem = search.problem
    cdef const Node* node = &search.node
    cdef const Column* column
    cdef Py_ssize_t draw, feature, used, n_waiting
    cdef Batch batch
    batch.size = 0
    forget_best(search)
    cdef count_t _weight
    cdef double node_loss = loss_of(search, search.zeros, &_weight) if problem.sparse else 0
    for draw in range(first, end):
        if problem.sparse:
            fetch_ahead(search, draw, end, node_loss)
            if stores_too_little(search, draw, node_loss):
                continue
        feature, used, n_waiting = problem.drawn[draw], search.stack_used, search.n_waiting
        column = search.columns + feature
        if problem.rules.random:
            try_at_random(search, draw)
        elif column.categorical:
            search_subsets(search, draw)
        elif problem.n_outputs > 1 or column.stored_rows or problem.careful[draw]:
            search_in_order(search, draw)
        elif node.tally >= 0 and held_in(tallies, node.tally)[feature]:
            screen_tally(search, draw, tally_in(tallies, node.tally, feature))
        elif suits_tally(problem, column, node):
            batch.draws[batch.size], batch.features[batch.size] = draw, feature
            batch.size += 1
            if batch.size == GROUP:
                search_batch(search, tallies, &batch)
        elif node.n_classes > problem.tuning.bound_classes:
            search_in_order(search, draw)
        else:
            search.waiting[n_waiting].draw = draw
            search.n_waiting += search_gathered(search, search.waiting + n_waiting)
        if search.n_waiting == n_waiting:
            search.stack_used = used
        make_room(search)
        if is_perfect(search):
            break
    if batch.size:
        search_batch(search, tallies, &batch)
