# Impurity in doubles, rounded step for step as scikit-learn rounds it.
#
# An output's impurity is finish(sum of term(count) over its classes in order). Several outputs
# give their mean; for entropy, one sum runs on through them all.
# Ties between splits and between pruning steps rest on these bits.

from libc.math cimport log


cdef inline double impurity_term(bint entropy, double count, double weight) noexcept nogil:
    cdef double share
    if not entropy:
        return count * count
    if count <= 0 or count == weight:
        return 0
    share = count / weight
    return -(share * (log(share) / log(2.0)))


cdef inline double impurity_finish(bint entropy, double terms, double weight) noexcept nogil:
    return terms if entropy else 1.0 - terms / (weight * weight)
