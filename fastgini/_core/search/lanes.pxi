# Vectors. `words` holds LANES counts or ranks, `reals` as many scores, and the usual operators
# work on all lanes at once. Whole weights use 32-bit lanes and fractional ones 64-bit lanes.
# A compiler without vector types gets one lane.
#
# Lanes past the end of a list hold anything, and are masked out afterwards. So words are unsigned,
# whose overflow is defined, and take a sign only to be compared, shifted or converted.

cdef extern from *:
    """
    #include <assert.h>
    #if FG_WHOLE
    typedef int32_t fg_count; typedef uint32_t fg_word; typedef float fg_real;
    #else
    typedef int64_t fg_count; typedef uint64_t fg_word; typedef double fg_real;
    #endif
    #if defined(__GNUC__) && !defined(FG_ONE_LANE)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #ifdef __AVX2__
    #define FG_VECTOR __attribute__((vector_size(32), aligned(4), may_alias))
    #else
    #define FG_VECTOR __attribute__((vector_size(16), aligned(4), may_alias))
    #endif
    #define fg_mask(test) ((fg_words)(test))
    #define fg_convert(v) __builtin_convertvector((fg_signed)(v), fg_reals)
    #define fg_lowest_bit __builtin_ctzll
    #define fg_set_lane(v, i, x) ((v)[i] = (x))
    #define fg_prefetch __builtin_prefetch
    #else
    #define FG_VECTOR
    #define fg_mask(test) ((fg_words)-(test))
    #define fg_convert(v) ((fg_reals)(fg_signed)(v))
    #define fg_set_lane(v, i, x) ((v) = (x))
    #define fg_prefetch(p) ((void)0)
    static int fg_lowest_bit(uint64_t b) { int i = 0; while (!(b >> i & 1)) i++; return i; }
    #endif
    typedef fg_word fg_words FG_VECTOR;
    typedef fg_count fg_signed FG_VECTOR;
    typedef fg_real fg_reals FG_VECTOR;
    typedef union { fg_words w; fg_reals r; fg_count lane[sizeof(fg_words) / sizeof(fg_count)]; }
        fg_both;
    enum { FG_LANES = sizeof(fg_words) / sizeof(fg_count) };
    #define fg_as_words(v) ((fg_both){.r = (v)}.w)
    #define fg_as_reals(v) ((fg_both){.w = (v)}.r)
    #define fg_at_most(a, b) fg_mask((fg_signed)(a) <= (fg_signed)(b))
    #define fg_below(a, b) fg_mask((fg_signed)(a) < (fg_signed)(b))
    #define fg_real_at_most(a, b) fg_mask((a) <= (b))
    #define fg_shift_down(v, n) ((fg_words)((fg_signed)(v) >> (n)))
    #define fg_splat(x) ((fg_word)(x) - (fg_words){0})
    #define fg_splat_real(x) ((fg_real)(x) - (fg_reals){0})
    #define fg_lane(v, i) ((fg_both){.w = (v)}.lane[i])
    #if defined(__AVX2__) && !defined(FG_ONE_LANE)
    #include <immintrin.h>
    #define fg_signs(v) (FG_WHOLE ? _mm256_movemask_ps((__m256)v) : _mm256_movemask_pd((__m256d)v))
    #define fg_permute(v, p) ((fg_words)_mm256_permutevar8x32_epi32((__m256i)v, (__m256i)p))
    #define fg_min32(a, b) ((fg_words)_mm256_min_epi32((__m256i)a, (__m256i)b))
    #define fg_max32(a, b) ((fg_words)_mm256_max_epi32((__m256i)a, (__m256i)b))
    #define fg_min_real(a, b) (FG_WHOLE ? (fg_reals)_mm256_min_ps((__m256)a, (__m256)b) \\
        : (fg_reals)_mm256_min_pd((__m256d)a, (__m256d)b))
    #define fg_count_bits __builtin_popcount
    #define FG_AVX2 1
    #else
    #define fg_signs(v) 0
    #define fg_permute(v, p) v
    #define fg_min32 fg_permute
    #define fg_max32 fg_permute
    #define fg_min_real fg_permute
    #define fg_count_bits(b) (int)(0x4332322132212110 >> 4 * (b) & 7)
    #define FG_AVX2 0
    #endif
    """
    const bint WHOLE "FG_WHOLE", AVX2 "FG_AVX2"
    enum:
        LANES "FG_LANES"
        ALL_LANES "((1 << FG_LANES) - 1)"
    ctypedef int64_t count_t "fg_count"
    ctypedef double real_t "fg_real"
    ctypedef int64_t words "fg_words"
    ctypedef double reals "fg_reals"
    # Comparisons give a mask: all ones in the lanes where they hold.
    words at_most "fg_at_most"(words, words) nogil
    words below "fg_below"(words, words) nogil
    words real_at_most "fg_real_at_most"(reals, reals) nogil
    words shift_down "fg_shift_down"(words, int) nogil
    words as_words "fg_as_words"(reals) nogil
    reals as_reals "fg_as_reals"(words) nogil
    words splat "fg_splat"(count_t) nogil
    reals splat_real "fg_splat_real"(double) nogil
    count_t lane_of "fg_lane"(words, int) nogil
    reals convert "fg_convert"(words) nogil
    void set_lane "fg_set_lane"(words, int, count_t) nogil
    int sign_bits "fg_signs"(words) nogil            # these five with AVX2 only
    words min32 "fg_min32"(words, words) nogil
    words max32 "fg_max32"(words, words) nogil
    reals min_real "fg_min_real"(reals, reals) nogil
    words permute "fg_permute"(words, words) nogil
    int count_bits "fg_count_bits"(int) nogil        # of a mask's LANES bits
    int lowest_bit "fg_lowest_bit"(uint64_t) nogil
    void prefetch "fg_prefetch"(const void*) nogil
    void check "assert"(bint) nogil        # in debug builds only


cdef count_t[8] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7]


cdef inline words load(const count_t* place) noexcept nogil:
    return (<const words*>place)[0]


cdef inline void store(count_t* place, words value) noexcept nogil:
    (<words*>place)[0] = value


cdef inline reals load_real(const real_t* place) noexcept nogil:
    return (<const reals*>place)[0]


cdef inline void store_real(real_t* place, reals value) noexcept nogil:
    (<reals*>place)[0] = value


cdef inline Py_ssize_t whole_vectors(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) & -LANES


cdef inline words first_lanes(Py_ssize_t n) noexcept nogil:
    return below(load(LANE_NUMBERS), splat(n))


cdef inline words choose(words mask, words yes, words no) noexcept nogil:
    return (mask & yes) | (~mask & no)


cdef inline words least(words a, words b) noexcept nogil:
    return min32(a, b) if AVX2 and WHOLE else choose(below(a, b), a, b)


cdef inline words greatest(words a, words b) noexcept nogil:
    return max32(a, b) if AVX2 and WHOLE else choose(below(a, b), b, a)


cdef inline reals least_real(reals a, reals b) noexcept nogil:
    if AVX2:
        return min_real(a, b)
    return as_reals(choose(real_at_most(a, b), as_words(a), as_words(b)))


cdef inline reals or_infinity(words mask, reals value) noexcept nogil:
    return as_reals(choose(mask, as_words(value), as_words(splat_real(INFINITY))))


cdef inline reals to_reals(words value) noexcept nogil:
    """Values are at least 0. Those in 64-bit lanes are below 2^52, and so fit a mantissa."""
    if WHOLE:
        return convert(value)
    cdef reals power = splat_real(2.0**52)
    return as_reals(value | as_words(power)) - power


cdef inline uint64_t mask_bits(words mask) noexcept nogil:
    cdef int lane, bits = sign_bits(mask)
    if not AVX2:
        for lane in range(LANES):
            bits |= lane_of(mask, lane) & (1 << lane)
    return bits


# For each mask's bits, the 32-bit lanes to take so that the selected lanes come first.
cdef int32_t[256][8] SELECTIONS
for _bits in range(1 << LANES):
    SELECTIONS[_bits] = sorted(range(8), key=lambda part: not _bits >> part * LANES // 8 & 1)


cdef inline void store_selected(count_t* place, words value, int bits) noexcept nogil:
    """Store the lanes whose bits are set, side by side. The rest of the vector is overwritten."""
    cdef int lane
    if AVX2:
        store(place, permute(value, load(<count_t*>SELECTIONS[bits])))
        return
    for lane in range(LANES):
        place[0] = lane_of(value, lane)
        place += bits >> lane & 1


cdef inline count_t lane_sum(words value) noexcept nogil:
    cdef count_t total = 0
    cdef int lane
    for lane in range(LANES):
        total += lane_of(value, lane)
    return total


cdef inline count_t lane_least(words value) noexcept nogil:
    cdef count_t result = lane_of(value, 0)
    cdef int lane
    for lane in range(1, LANES):
        result = min(result, lane_of(value, lane))
    return result


cdef inline count_t lane_greatest(words value) noexcept nogil:
    return ~lane_least(~value)


cdef inline real_t lane_least_real(reals value) noexcept nogil:
    """The least lane. Floats of 0 and above order as their bits do; any below 0 counts as 0."""
    cdef count_t bits = max(<count_t>0, lane_least(as_words(value)))
    cdef real_t result
    memcpy(&result, &bits, sizeof(real_t))
    return result
