# Count, bound, refine: the search of a span of rows whose ranks have been gathered.
#
#     ranks     low                                            high
#     buckets   |      |      |      |      |      |      |      |
#     bounds      dead   dead   LIVE   LIVE   dead   dead   dead
#                              `-- a stretch --'  becomes a span of its own
#
# A short span skips the buckets: every row's rank is a cut, counted by comparing all pairs.

cdef enum:
    MIN_BUCKETS = 15     # with the edge before them, two vectors
    # A stretch has at most this share of its screen's buckets, so that each round makes progress.
    STRETCH_SHARE = 4
    # Rounds go on until a bucket is one rank. Each takes at most this many of the stack's lanes
    # for each channel, and there are at most this many.
    ROUND_LANES = 2 * SCORE_ROW
    MAX_ROUNDS = 24


cdef inline Py_ssize_t stride_for(Py_ssize_t n_lanes) noexcept nogil:
    """A channel's lanes follow one vector, of which the last lane is lane -1."""
    return LANES + whole_vectors(n_lanes)


cdef inline void sum_buckets(
    const count_t* counts, count_t* left, Py_ssize_t n_lanes, count_t before
) noexcept nogil:
    """Running sums of one channel's counts, which have zeros in the LANES - 1 places before."""
    cdef words running = splat(before), window
    cdef Py_ssize_t lane, back
    store(left - LANES, running)
    for lane from 0 <= lane < n_lanes by LANES:
        window = load(counts + lane)
        for back in range(1, LANES):
            window += load(counts + lane - back)
        running += window
        store(left + lane, running)


cdef inline void count_pairs(
    const Span* span, Py_ssize_t first, Py_ssize_t end, count_t* left, Py_ssize_t n_lanes,
    count_t before, bint weighted,
) noexcept nogil:
    """For each lane's key, the weight of the rows first:end that are not above it."""
    cdef const count_t* keys = span.keys
    cdef const count_t* weights = span.weights
    cdef words cuts, more_cuts, above, more_above, key, weight
    cdef Py_ssize_t lane, i
    cdef count_t total = before + end - first
    if weighted:
        total = before
        for i in range(first, end):
            total += weights[i]
    for lane from 0 <= lane < n_lanes by 2 * LANES:
        cuts, more_cuts = load(keys + lane), load(keys + lane + LANES)
        above = more_above = splat(total)
        for i in range(first, end):
            key = splat(keys[i])
            if weighted:
                weight = splat(weights[i])
                above -= below(cuts, key) & weight
                more_above -= below(more_cuts, key) & weight
            else:
                above += below(cuts, key)
                more_above += below(more_cuts, key)
        store(left + lane, above)
        store(left + lane + LANES, more_above)


cdef void search_pairs(
    Search* search, Screen* screen, const count_t* before, bint with_first_cut
) noexcept nogil:
    cdef const Span* span = &screen.span
    cdef Py_ssize_t c, first = 0, end = 0, n_classes = search.node.n_classes
    if with_first_cut:
        store(span.keys + span.n, splat(screen.low - 1))
    screen.keys, screen.n_lanes = span.keys, span.n + with_first_cut
    screen.stride = stride_for(screen.n_lanes)
    cdef count_t* left = take(search, search.n_channels * screen.stride)
    screen.left = left
    for c in range(n_classes):
        if span.n == search.node.n_rows:
            end = search.runs[c].end
        else:
            while end < span.n and span.classes[end] == c:
                end += 1
        if search.problem.weighted:
            count_pairs(span, first, end, left, screen.n_lanes, before[c], True)
        else:
            count_pairs(span, first, end, left, screen.n_lanes, before[c], False)
        first, left = end, left + screen.stride
    if search.problem.counts_rows:
        count_pairs(span, 0, span.n, left, screen.n_lanes, before[n_classes], False)
    score_cuts(search, screen)


cdef void count_buckets(Search* search, Screen* screen, const count_t* before) noexcept nogil:
    cdef Span span = screen.span
    cdef Py_ssize_t i, stride = stride_for(screen.n_lanes), n_classes = search.node.n_classes
    cdef count_t* counts = search.counts + LANES
    cdef count_t* left = take(search, search.n_channels * stride) + LANES
    cdef uint64_t scale = screen.scale
    cdef count_t low = screen.low
    memset(search.counts, 0, search.n_channels * stride * sizeof(count_t))
    for i in range(span.n):
        check(screen.low <= span.keys[i] <= screen.high)
        counts[span.classes[i] * stride + (<uint32_t>(span.keys[i] - low) * scale >> 32)] += (
            span.weights[i]
        )
    for i in range(span.n if search.problem.counts_rows else 0):
        counts[n_classes * stride + (<uint32_t>(span.keys[i] - low) * scale >> 32)] += 1
    for i in range(search.n_channels):
        sum_buckets(counts + i * stride, left + i * stride, screen.n_lanes, before[i])
    screen.left, screen.stride = left, stride


cdef bint search_span(
    Search* search, Screen* screen, const count_t* before, bint with_first_cut
) noexcept nogil:
    """Score the span's cuts. Returns True if there are buckets left to refine.

    `before` is what lies below the span, and `with_first_cut` asks for the cut between the two.
    """
    cdef const Tuning* tuning = &search.problem.tuning
    cdef Py_ssize_t n = screen.span.n, n_ranks = screen.high - screen.low + 1 + with_first_cut
    screen.keys, screen.tops = NULL, NULL
    if n <= tuning.pair_rows and 2 * n_ranks > n:
        search_pairs(search, screen, before, with_first_cut)
        return False
    cdef Py_ssize_t n_buckets = whole_vectors(n // tuning.bucket_rows) - 1
    n_buckets = min(max(n_buckets, <Py_ssize_t>MIN_BUCKETS), <Py_ssize_t>MAX_BUCKETS - 1)
    if n_ranks <= 2 * n_buckets and n_ranks <= MAX_BUCKETS or (
        n_ranks <= MAX_BUCKETS and n_ranks * search.n_channels <= n * tuning.exact_counts_per_row
    ):
        screen.low -= with_first_cut
        screen.n_lanes, screen.scale = n_ranks, <uint64_t>1 << 32
        count_buckets(search, screen, before)
        score_cuts(search, screen)
        return False
    screen.n_lanes, screen.scale = n_buckets, (<uint64_t>n_buckets << 32) // n_ranks
    count_buckets(search, screen, before)
    score_buckets(search, screen)
    return screen.bound <= search.limit


cdef Span select_rows(Search* search, const Span* source, count_t low, count_t high) noexcept nogil:
    """The span's rows with ranks from low to high."""
    cdef Span span = source[0]
    cdef count_t* keys = take(search, span.n + LANES)
    cdef count_t* classes = take(search, span.n)
    cdef count_t* weights = take(search, span.n)
    cdef Py_ssize_t i, n = 0
    cdef int bits
    cdef words key
    store(span.keys + span.n, splat(-1))
    for i from 0 <= i < span.n by LANES:
        key = load(span.keys + i)
        bits = mask_bits(below(splat(low - 1), key) & below(key, splat(high + 1)))
        store_selected(keys + n, key, bits)
        store_selected(classes + n, load(span.classes + i), bits)
        store_selected(weights + n, load(span.weights + i), bits)
        n += count_bits(bits)
    return Span(keys, classes, weights, n)


cdef inline bint has_room(const Search* search, Py_ssize_t n_rows) noexcept nogil:
    """Can the stack take a span of this many rows, and a screen of it?"""
    return (
        search.stack_used + 3 * n_rows + (search.n_channels + 2) * ROUND_LANES <= search.stack_size
    )


cdef inline bint is_live(const Search* search, const Screen* screen, Py_ssize_t b) noexcept nogil:
    return screen.bounds[b] <= search.limit and (
        screen.tops == NULL or screen.tops[b] - key_of_lane(screen, b - 1) > 1
    )


cdef bint refine_stretch(
    Search* search, const Screen* screen, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    if not has_room(search, screen.span.n):
        return False
    cdef Py_ssize_t c, used = search.stack_used
    cdef count_t* before = take(search, search.n_channels)
    cdef Screen inner
    for c in range(search.n_channels):
        before[c] = screen.left[c * screen.stride + first - 1]
    inner.draw, inner.missing = screen.draw, screen.missing
    inner.low, inner.high = key_of_lane(screen, first - 1) + 1, key_of_lane(screen, last)
    inner.span = select_rows(search, &screen.span, inner.low, inner.high)
    cdef bint done = (
        inner.span.n < 2 or not search_span(search, &inner, before, False) or refine(search, &inner)
    )
    search.stack_used = used
    return done


cdef bint refine(Search* search, const Screen* screen) noexcept nogil:
    """Search the buckets that could still win or tie. Returns False if the stack runs out."""
    cdef Py_ssize_t first = 0, end, widest = max(1, screen.n_lanes // STRETCH_SHARE)
    while first < screen.n_lanes:
        end = first
        while end < min(screen.n_lanes, first + widest) and is_live(search, screen, end):
            end += 1
        if end > first and not refine_stretch(search, screen, first, end - 1):
            return False
        first = max(end, first + 1)
    return True
