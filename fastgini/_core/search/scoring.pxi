# Scoring a screen: the loss of the cut in every lane, and the bound of the bucket before it.
#
# These scores are a filter. They may be off by `error_of`, and all that comes that close to the
# best goes on to the judge.

cdef enum:
    # `search.scores` has rows of this length: the losses, four rows about each cut's sides, and
    # for entropy a row of terms for each class.
    SCORE_ROW = MAX_BUCKETS + 16
    LOSS = 0
    LEFT_WEIGHT = SCORE_ROW
    RIGHT_WEIGHT = 2 * SCORE_ROW
    LEFT_LOSS = 3 * SCORE_ROW
    RIGHT_LOSS = 4 * SCORE_ROW
    CLASS_TERMS = 5 * SCORE_ROW

cdef struct Pass:
    # One pass over a screen's lanes. Its last three fields are constants where it is inlined.
    const count_t* left    # from the first lane that is scored
    const count_t* extra   # what each channel's left side has besides: the missing rows, or zeros
    Py_ssize_t stride, n_lanes
    Py_ssize_t n_classes
    bint entropy, bounded


cdef inline words left_in(const Pass* p, Py_ssize_t channel, Py_ssize_t lane) noexcept nogil:
    return load(p.left + channel * p.stride + lane) + splat(p.extra[channel])


cdef inline words within(words left, count_t total, count_t least_side) noexcept nogil:
    return below(splat(least_side - 1), left) & below(left, splat(total - least_side + 1))


cdef inline reals score_lanes(const Search* search, const Pass* p) noexcept nogil:
    """Store each lane's loss, infinite where the cut is not legal. Returns their minima."""
    cdef const Problem* problem = search.problem
    cdef real_t* scores = search.scores
    cdef count_t unit = search.log_unit
    cdef reals terms, left_loss, right_loss, loss, lowest = splat_real(INFINITY)
    cdef words left, weight, legal
    cdef Sides sides = Sides(lowest, lowest, lowest, lowest)  # the first class sets it
    cdef Py_ssize_t lane, c
    for lane from 0 <= lane < p.n_lanes by LANES:
        weight = splat(0)
        for c in range(p.n_classes):
            left = left_in(p, c, lane)
            weight += left
            terms = add_class(
                &sides, to_reals(left), to_reals(splat(search.runs[c].weight) - left),
                c == 0, p.entropy, unit,
            )
            if p.bounded and p.entropy:
                store_real(scores + CLASS_TERMS + c * SCORE_ROW + lane, terms)
        left_loss = lane_loss(sides.left, sides.left_sum, p.entropy, unit)
        right_loss = lane_loss(sides.right, sides.right_sum, p.entropy, unit)
        legal = within(weight, search.node.weight, problem.least_weight)
        legal &= first_lanes(p.n_lanes - lane)
        if problem.counts_rows:
            legal &= within(
                left_in(p, p.n_classes, lane), search.node.n_rows, problem.rules.min_samples_leaf
            )
        loss = or_infinity(legal, left_loss + right_loss)
        lowest = least_real(lowest, loss)
        store_real(scores + LOSS + lane, loss)
        if p.bounded and p.n_classes > 2:
            store_real(scores + LEFT_WEIGHT + lane, sides.left)
            store_real(scores + RIGHT_WEIGHT + lane, sides.right)
            store_real(scores + LEFT_LOSS + lane, left_loss)
            store_real(scores + RIGHT_LOSS + lane, right_loss)
    return lowest


cdef inline ClassInBucket class_in_bucket(
    const Search* search, const Pass* p, Py_ssize_t c, Py_ssize_t lane
) noexcept nogil:
    cdef words before = left_in(p, c, lane), through = left_in(p, c, lane + 1)
    cdef const real_t* terms = search.scores + CLASS_TERMS + c * SCORE_ROW + lane
    return ClassInBucket(
        to_reals(before), to_reals(splat(search.runs[c].weight) - through),
        to_reals(through - before), load_real(terms), load_real(terms + 1),
    )


cdef inline reals bound_lanes(const Search* search, const Pass* p, Py_ssize_t lane) noexcept nogil:
    """The bounds of the buckets that follow these lanes; infinite for buckets with no cut."""
    cdef const real_t* scores = search.scores + lane
    cdef ClassInBucket first, second
    cdef Bucket bucket
    cdef Prices prices
    cdef reals bound, plain
    cdef words inside = splat(0)
    cdef Py_ssize_t c
    for c in range(p.n_classes):
        inside += load(p.left + c * p.stride + lane + 1) - load(p.left + c * p.stride + lane)
    if p.n_classes == 2:
        first, second = class_in_bucket(search, p, 0, lane), class_in_bucket(search, p, 1, lane)
        bound = least_real(
            corner_loss(first, second, p.entropy, search.log_unit),
            corner_loss(second, first, p.entropy, search.log_unit),
        )
    else:
        bucket = Bucket(
            load_real(scores + LEFT_WEIGHT), load_real(scores + RIGHT_WEIGHT + 1), to_reals(inside),
            load_real(scores + LEFT_LOSS), load_real(scores + RIGHT_LOSS + 1),
        )
        prices = prices_of(&bucket, p.entropy, search.log_unit)
        bound = prices.base - bucket.inside * splat_real(search.relative_error)
        for c in range(p.n_classes):
            bound += cheaper_side(&prices, class_in_bucket(search, p, c, lane), p.entropy)
        plain = bucket.left_loss + bucket.right_loss  # adding rows to a side never lowers its loss
        bound = -least_real(-bound, -plain)
    return or_infinity(first_lanes(p.n_lanes - 1 - lane) & below(splat(1), inside), bound)


cdef inline int32_t key_of_lane(const Screen* screen, Py_ssize_t lane) noexcept nogil:
    """The highest rank that a lane's cut sends left."""
    if lane < 0:
        return screen.low - 1
    if screen.keys:
        return screen.keys[lane]
    if screen.tops:
        return screen.tops[lane]
    if screen.scale == <uint64_t>1 << 32:
        return screen.low + lane
    cdef int64_t offset = ((<uint64_t>(lane + 1) << 32) - 1) // screen.scale
    return min(screen.low + offset, <int64_t>screen.high)


cdef void judge_lanes(
    Search* search, const Screen* screen, const Pass* p, double limit
) noexcept nogil:
    cdef Py_ssize_t start, lane, c, first_lane = p.left - screen.left
    cdef bint missing_left = p.extra != search.zeros
    cdef count_t weight, previous = -1
    cdef uint64_t bits
    for start from 0 <= start < p.n_lanes by LANES:
        bits = mask_bits(real_at_most(load_real(search.scores + LOSS + start), splat_real(limit)))
        while bits:
            lane, bits, weight = start + lowest_bit(bits), bits & (bits - 1), 0
            for c in range(p.n_classes):
                weight += p.left[c * p.stride + lane]
                search.left[c] = p.left[c * p.stride + lane] + p.extra[c]
            # The same weight is the same cut. With none, missing rows are alone on the left.
            if weight != previous and weight:
                judge(
                    search,
                    Cut(
                        screen.draw, missing_left, key_of_lane(screen, first_lane + lane),
                        search.scores[LOSS + lane],
                    ),
                    search.left,
                )
            previous = weight


cdef inline void score_with(
    Search* search, Screen* screen, Py_ssize_t n_classes, bint entropy, bint bounded
) noexcept nogil:
    cdef Pass p = Pass(
        screen.left - bounded, search.zeros, screen.stride, screen.n_lanes + bounded,
        n_classes, entropy, bounded,
    )
    cdef Pass judged
    cdef reals lowest, bound, lowest_bound = splat_real(INFINITY)
    cdef Py_ssize_t lane
    cdef int missing_left
    check(p.n_lanes + LANES <= SCORE_ROW and n_classes <= MAX_LANE_CLASSES)
    for missing_left in range(2 if screen.missing else 1):
        if missing_left:
            p.extra = screen.missing
        lowest = score_lanes(search, &p)
        if mask_bits(real_at_most(lowest, splat_real(search.limit))):
            judged = p  # a copy, so that p's constants stay constants
            judge_lanes(
                search, screen, &judged, worth_judging(search, screen.draw, lane_least_real(lowest))
            )
        for lane from 0 <= lane < screen.n_lanes * bounded by LANES:
            bound = bound_lanes(search, &p, lane)
            if missing_left:
                bound = least_real(bound, load_real(screen.bounds + lane))
            store_real(screen.bounds + lane, bound)
            lowest_bound = least_real(lowest_bound, bound)
    if bounded:
        screen.bound = lane_least_real(lowest_bound)


cdef inline void score_by_criterion(Search* search, Screen* screen, bint bounded) noexcept nogil:
    cdef Py_ssize_t n_classes = search.node.n_classes
    if search.problem.rules.entropy:
        if n_classes == 2:
            score_with(search, screen, 2, True, bounded)
        else:
            score_with(search, screen, n_classes, True, bounded)
    elif n_classes == 2:
        score_with(search, screen, 2, False, bounded)
    else:
        score_with(search, screen, n_classes, False, bounded)


cdef void score_cuts(Search* search, Screen* screen) noexcept nogil:
    """For a screen that has every cut in a lane."""
    score_by_criterion(search, screen, False)


cdef void score_buckets(Search* search, Screen* screen) noexcept nogil:
    """For a screen whose lanes are the edges of buckets with more cuts inside."""
    screen.bounds = <real_t*>take(search, screen.n_lanes)
    score_by_criterion(search, screen, True)
