# C4.5's pessimistic estimate of a leaf's errors on new rows.

cdef struct Confidence:
    double level
    double deviate  # the normal distribution has `level` of its mass above this


cdef double expected_errors(Confidence confidence, double weight, double errors) noexcept nogil:
    """`weight` times the upper confidence limit of a binomial rate that gave `errors`."""
    cdef double with_none
    if weight < SMALL:
        return 0
    if errors >= 1:
        return normal_limit(confidence.deviate, weight, errors)
    # The limit is exact for no errors. The normal one is poor below one error, so interpolate.
    with_none = weight * (1 - pow(confidence.level, 1 / weight))
    return with_none + errors * (normal_limit(confidence.deviate, weight, 1) - with_none)


cdef double normal_limit(double z, double weight, double errors) noexcept nogil:
    """Wilson's upper limit, in errors, with half an error added for continuity."""
    cdef double seen = errors + 0.5
    if seen >= weight:
        return max(weight, errors)
    cdef double margin = z * sqrt(seen * (1 - seen / weight) + z * z / 4)
    return weight * (seen + z * z / 2 + margin) / (weight + z * z)
