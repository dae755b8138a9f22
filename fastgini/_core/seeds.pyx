"""The draws that a forest makes from each tree's seed, as `numpy.random.RandomState` makes them.

Making one RandomState takes longer than growing a small tree, and its draws would be a third
of a larger one's time. Its stream is the Mersenne Twister's, which NumPy promises to keep.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint32_t

from fastgini._core.buffers cimport address
from fastgini._core.sorting cimport bit_length

import numpy as np

cdef enum:
    WORDS = 624
    LAG = 397
    PAUSE_ROUNDS = 1 << 12  # of a stream's words: some tens of milliseconds

cdef struct Twister:
    uint32_t state[WORDS]
    uint32_t output[WORDS]


cdef void seed_twister(Twister* twister, uint32_t seed) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(WORDS):
        twister.state[i] = seed
        seed = 1812433253U * (seed ^ (seed >> 30)) + i + 1


cdef inline uint32_t twist(uint32_t word, uint32_t following, uint32_t lagged) noexcept nogil:
    cdef uint32_t joined = (word & 0x80000000U) | (following & 0x7FFFFFFFU)
    return lagged ^ (joined >> 1) ^ (0x9908B0DFU if joined & 1 else 0U)


cdef void refill(Twister* twister) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t word
    cdef uint32_t* state = twister.state
    for i in range(WORDS - LAG):
        state[i] = twist(state[i], state[i + 1], state[i + LAG])
    for i in range(WORDS - LAG, WORDS - 1):
        state[i] = twist(state[i], state[i + 1], state[i + LAG - WORDS])
    state[WORDS - 1] = twist(state[WORDS - 1], state[0], state[LAG - 1])
    for i in range(WORDS):
        word = state[i] ^ (state[i] >> 11)
        word ^= (word << 7) & 0x9D2C5680U
        word ^= (word << 15) & 0xEFC60000U
        twister.output[i] = word ^ (word >> 18)


cdef Py_ssize_t next_below(Twister* twister, uint32_t end) noexcept nogil:
    """Put the next draws of `randint(0, end)` first in the output, and say how many they are."""
    cdef uint32_t word, mask = (1U << bit_length(end - 1)) - 1
    cdef Py_ssize_t i, n = 0
    refill(twister)
    for i in range(WORDS):
        word = twister.output[i] & mask
        twister.output[n] = word
        n += word < end
    return n


def first_draws(seeds):
    """For each seed, `RandomState(seed).randint(0, 2**31 - 1)`."""
    cdef Twister twister
    cdef Py_ssize_t i
    result = np.array(seeds, np.uint32)
    cdef uint32_t* draws = <uint32_t*>address(result)
    for i in range(len(result)):
        seed_twister(&twister, draws[i])
        next_below(&twister, 0x7FFFFFFFU)
        draws[i] = twister.output[0]
    return result.astype(np.int64)


cdef inline int pause_at_times(Py_ssize_t* rounds, check) except -1 nogil:
    """A share of large weights can be a billion draws, which Ctrl-C must be able to stop."""
    rounds[0] += 1
    if rounds[0] % PAUSE_ROUNDS == 0:
        with gil:
            PyErr_CheckSignals()
            if check is not None:
                check()
    return 0


cdef int draw_evenly(
    Twister* twister, int32_t* counts, Py_ssize_t n_rows, Py_ssize_t n_draws, check
) except -1 nogil:
    cdef Py_ssize_t i, n, rounds = 0
    while n_draws:
        pause_at_times(&rounds, check)
        n = min(n_draws, next_below(twister, n_rows))
        for i in range(n):
            counts[twister.output[i]] += 1
        n_draws -= n
    return 0


cdef int draw_by_weight(
    Twister* twister, int32_t* counts, const double* cdf, const int32_t* guide,
    Py_ssize_t n_guides, Py_ssize_t n_draws, check,
) except -1 nogil:
    cdef Py_ssize_t i, row, n, rounds = 0
    cdef double point
    while n_draws:
        pause_at_times(&rounds, check)
        refill(twister)
        n = min(n_draws, <Py_ssize_t>WORDS // 2)
        for i in range(n):
            point = (twister.output[2 * i] >> 5) * 2.0**26 + (twister.output[2 * i + 1] >> 6)
            point /= 2.0**53
            row = guide[<Py_ssize_t>(point * n_guides)]
            row += cdf[row] <= point
            while cdf[row] <= point:
                row += 1
            counts[row] += 1
        n_draws -= n
    return 0


def bootstrap_counts(uint32_t seed, Py_ssize_t n_rows, Py_ssize_t n_draws, cdf=None, check=None):
    """How often `RandomState(seed)` draws each row.

    The draws are `randint(0, n_rows, n_draws)`, or `choice(n_rows, n_draws, p=p)` where `cdf`
    is the cumulative sum of p, divided by its last element. `check` is called now and then, and
    may raise.
    """
    cdef Twister twister
    result = np.zeros(n_rows, np.int32)
    cdef int32_t* counts = <int32_t*>address(result)
    seed_twister(&twister, seed)
    if cdf is None:
        with nogil:
            draw_evenly(&twister, counts, n_rows, n_draws, check)
        return result
    # guide[i] is the first row that a point of i / n_guides or more can fall in.
    # A power of two keeps the products exact.
    cdef Py_ssize_t row, i, n_guides = 1 << bit_length(n_rows - 1)
    guides = np.zeros(n_guides + 1, np.int32)
    cdef int32_t* guide = <int32_t*>address(guides)
    cdef const double* shares = <double*>address(cdf)
    with nogil:
        for row in range(n_rows):
            guide[min(<Py_ssize_t>(shares[row] * n_guides) + 1, n_guides)] = row + 1
        for i in range(n_guides):
            guide[i + 1] = max(guide[i + 1], guide[i])
        draw_by_weight(&twister, counts, shares, guide, n_guides, n_draws, check)
    return result
