# All that is particular to gini and to entropy.
#
# With weights w_c in the classes of one side, W in all, and f(x) = x log2 x, the side's loss is
#
#     gini     sum over pairs of classes of w_c w_d / W      (half of W x impurity)
#     entropy  f(W) - sum of f(w_c)
#
# Gini's terms are all positive, so its rounding error is a share of the loss itself.
# Entropy's cancel, so its error is a share of the node's weight.

cdef enum:
    TABLED_COUNTS = 4096  # f(x) for most counts of most nodes, in 32 KiB

# Each term of a score goes through a few roundings of 2^-24, and entropy's logs add about as much.
# This is the allowance for one term, and a score has a term for each class and at most 16 more.
cdef double TERM_ERROR = 2.0**-21
cdef double[TABLED_COUNTS] X_LOG_X
X_LOG_X[:] = [count * log2(max(count, 1)) for count in range(TABLED_COUNTS)]


cdef inline void set_error_limits(Search* search) noexcept nogil:
    """How far a fast loss may be from the true one, and the true one from scikit-learn's."""
    cdef double terms = search.node.n_classes + 16, weight = search.node.weight
    if search.problem.rules.entropy:
        terms = min(terms, <double>MAX_LANE_CLASSES) * bit_length(search.node.n_classes) / 2
        search.relative_error, search.absolute_error = 0, terms * TERM_ERROR * weight
        search.log_unit = bit_length(search.node.weight) - 1
    else:
        search.relative_error = min(terms, <double>MAX_LANE_CLASSES) * TERM_ERROR
        search.absolute_error = 4 * terms * DBL_EPSILON * weight


cdef inline double error_of(const Search* search, double loss) noexcept nogil:
    return loss * search.relative_error + search.absolute_error


# ---- One side at a time, in doubles. Its `sum` is that of the pairs, or of the f(w_c).

cdef inline double x_log_x(count_t x) noexcept nogil:
    return X_LOG_X[x] if x < TABLED_COUNTS else x * log2(<double>x)


cdef inline double sum_step(bint entropy, count_t side, count_t had, count_t added) noexcept nogil:
    """What a side of weight `side` adds to its sum when a class that it `had` some of grows."""
    if entropy:
        return x_log_x(had + added) - x_log_x(had)
    return <double>added * (side - had)


cdef inline double side_loss(
    bint entropy, double total, count_t side, Py_ssize_t n_outputs
) noexcept nogil:
    return n_outputs * x_log_x(side) - total if entropy else total / max(side, <count_t>1)


cdef inline double loss_of(
    const Search* search, const count_t* left, count_t* weight
) noexcept nogil:
    """The loss of any cut. `weight` is set to that of its left side."""
    cdef const Problem* problem = search.problem
    cdef const int32_t* end_label = problem.first_label + 1
    cdef bint entropy = problem.rules.entropy
    cdef count_t right, left_weight = 0, right_weight = 0
    cdef double left_sum = 0, right_sum = 0
    cdef Py_ssize_t c
    for c in range(search.node.n_classes):
        if search.runs[c].label >= end_label[0]:  # the next output starts again
            left_weight, right_weight, end_label = 0, 0, end_label + 1
        right = search.runs[c].weight - left[c]
        left_sum += sum_step(entropy, left_weight, 0, left[c])
        right_sum += sum_step(entropy, right_weight, 0, right)
        left_weight, right_weight = left_weight + left[c], right_weight + right
    weight[0] = left_weight
    return (
        side_loss(entropy, left_sum, left_weight, problem.n_outputs)
        + side_loss(entropy, right_sum, right_weight, problem.n_outputs)
    )


cdef inline double most_loss_per_weight(const Search* search) noexcept nogil:
    """Taking a unit of weight out of the node lowers its loss by no more than this."""
    cdef double bits = search.log_unit + 2.5  # at least log2(weight) + log2(e)
    return search.problem.n_outputs * (bits if search.problem.rules.entropy else 1.0)


# ---- As scikit-learn rounds them.

cdef struct Side:
    double weight, impurity


cdef Side side_of(const Search* search, const count_t* left, bint is_right) noexcept nogil:
    cdef const Problem* problem = search.problem
    cdef Py_ssize_t output, c = 0, first, end = 0
    cdef double terms, impurity = 0
    cdef count_t weight = 0, count
    for output in range(problem.n_outputs):
        first, weight = end, 0
        terms, impurity = (impurity, 0.0) if problem.rules.entropy else (0.0, impurity)
        while end < search.node.n_classes and (
            search.runs[end].label < problem.first_label[output + 1]
        ):
            weight += search.runs[end].weight - left[end] if is_right else left[end]
            end += 1
        for c in range(first, end):
            count = search.runs[c].weight - left[c] if is_right else left[c]
            terms += impurity_term(problem.rules.entropy, count, weight)
        impurity += impurity_finish(problem.rules.entropy, terms, weight)
    return Side(weight, impurity / problem.n_outputs if problem.n_outputs > 1 else impurity)


cdef inline double score_of_sides(Side left, Side right) noexcept nogil:
    return -right.weight * right.impurity - left.weight * left.impurity


cdef inline double score_of(const Search* search, const count_t* left) noexcept nogil:
    return score_of_sides(side_of(search, left, False), side_of(search, left, True))


cdef inline bint sums_are_exact(const Search* search) noexcept nogil:
    """Does `side_of_sum` give the bits of `side_of`? It does while squares fit a double."""
    cdef const Problem* problem = search.problem
    return not problem.rules.entropy and problem.n_outputs == 1 and search.node.weight < 1 << 26


cdef inline Side side_of_sum(double pairs, double weight) noexcept nogil:
    return Side(weight, impurity_finish(False, weight * weight - 2 * pairs, weight))


cdef double improvement_of(const Search* search) noexcept nogil:
    """The best cut's fall in impurity, times the node's share of the tree's weight."""
    cdef Side node = side_of(search, search.zeros, True)
    cdef Side left = side_of(search, search.best_left, False)
    cdef Side right = side_of(search, search.best_left, True)
    return (node.weight / search.problem.total_weight) * (
        node.impurity
        - right.weight / node.weight * right.impurity
        - left.weight / node.weight * left.impurity
    )


# ---- A cut in each lane.

cdef struct Sides:
    reals left, right            # weights
    reals left_sum, right_sum


cdef inline reals lane_log(reals x, count_t unit) noexcept nogil:
    """log2(x / 2^unit), to 1e-7. It is finite at 0, so that 0 log 0 is 0."""
    cdef int mantissa_bits = 23 if WHOLE else 52
    cdef words bits = as_words(x), bias = splat(2048)  # keeps the exponent above 0
    cdef words exponent = shift_down(bits - as_words(splat_real(0.5**0.5)), mantissa_bits)
    cdef reals mantissa = as_reals(bits - exponent * splat(<count_t>1 << mantissa_bits))
    cdef reals t = (mantissa - splat_real(1)) / (mantissa + splat_real(1)), square = t * t
    # A minimax fit of log2((1 + t) / (1 - t)) for a mantissa between 2^-1/2 and 2^1/2.
    cdef reals fraction = t * (
        splat_real(2.8853912894)
        + square * (splat_real(0.9614706323) + square * splat_real(0.5989738857))
    )
    if WHOLE:
        return convert(exponent - splat(unit)) + fraction
    return (to_reals(exponent + bias) - splat_real(2048 + unit)) + fraction


cdef inline reals lane_x_log_x(reals x, count_t unit) noexcept nogil:
    return x * lane_log(x, unit)


cdef inline reals above_zero(reals weight) noexcept nogil:
    """Lets an empty side be divided by. Any other weight is at least 1, and does not change."""
    return weight + splat_real(2.0**-60)


cdef inline reals add_class(
    Sides* sides, reals left, reals right, bint is_first, bint entropy, count_t unit
) noexcept nogil:
    """Add one class's weights to both sides. For entropy, returns its two terms' sum."""
    cdef reals left_term = splat_real(0), right_term = splat_real(0)
    if entropy:
        left_term, right_term = lane_x_log_x(left, unit), lane_x_log_x(right, unit)
    elif not is_first:
        left_term, right_term = left * sides.left, right * sides.right
    if is_first:
        sides[0] = Sides(left, right, left_term, right_term)
    else:
        sides[0] = Sides(
            sides.left + left, sides.right + right,
            sides.left_sum + left_term, sides.right_sum + right_term,
        )
    return left_term + right_term


cdef inline reals lane_loss(reals weight, reals total, bint entropy, count_t unit) noexcept nogil:
    return lane_x_log_x(weight, unit) - total if entropy else total / above_zero(weight)


# ---- Bounds: the least loss of any cut inside a bucket, whatever the order of its rows.

cdef struct Bucket:
    # `left` is all that lies before the bucket and `right` all that lies after.
    reals left, right, inside, left_loss, right_loss

cdef struct ClassInBucket:
    reals left, right, inside
    reals terms_before, terms_after  # what `add_class` gave at the bucket's two edges


cdef inline reals corner_loss(
    ClassInBucket to_left, ClassInBucket to_right, bint entropy, count_t unit
) noexcept nogil:
    """Two classes: the loss if the bucket sent one class left and the other right.

    Loss is concave in the left side's counts, so no cut inside beats both such corners.
    """
    cdef reals grown_left = to_left.left + to_left.inside
    cdef reals grown_right = to_right.right + to_right.inside
    cdef reals left = grown_left + to_right.left, right = to_left.right + grown_right
    if entropy:
        return (
            (lane_x_log_x(left, unit) + lane_x_log_x(right, unit))
            - (to_left.terms_after + to_right.terms_before)
        )
    return (
        grown_left * to_right.left / above_zero(left)
        + to_left.right * grown_right / above_zero(right)
    )


cdef struct Prices:
    # More classes: loss is at least `base` plus a price for each row of the bucket, which depends
    # on the row's class and side. So no cut beats every class taking its cheaper side.
    reals base, left, right, left_slope, right_slope


cdef inline Prices prices_of(const Bucket* bucket, bint entropy, count_t unit) noexcept nogil:
    cdef reals left, right, half = bucket.inside * splat_real(0.5)
    if entropy:
        # f(W) lies above its tangent at the bucket's middle, and -f(w_c) above its chord.
        left, right = lane_log(bucket.left + half, unit), lane_log(bucket.right + half, unit)
        return Prices(bucket.left * left + bucket.right * right, left, right, left, right)
    # By Ward's formula a row of class c adds at least (W - w_c - loss) / (W + bucket) to a side.
    left = splat_real(1) / above_zero(bucket.left + bucket.inside)
    right = splat_real(1) / above_zero(bucket.right + bucket.inside)
    return Prices(
        bucket.left_loss + bucket.right_loss,
        (bucket.left - bucket.left_loss) * left, (bucket.right - bucket.right_loss) * right,
        left, right,
    )


cdef inline reals cheaper_side(const Prices* prices, ClassInBucket c, bint entropy) noexcept nogil:
    if entropy:
        return least_real(
            c.inside * prices.left - c.terms_after, c.inside * prices.right - c.terms_before
        )
    return c.inside * least_real(
        prices.left - c.left * prices.left_slope, prices.right - c.right * prices.right_slope
    )
