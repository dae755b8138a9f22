"""Which instruction sets this processor and its operating system can run."""

cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define FG_HAS(name) __builtin_cpu_supports(name)
    #else
    #define FG_HAS(name) 0
    #endif
    #define FG_AVX2 (FG_HAS("avx2") && FG_HAS("fma") && FG_HAS("bmi") && FG_HAS("bmi2"))
    #define FG_AVX512 (FG_HAS("avx512f") && FG_HAS("avx512vl") && FG_HAS("avx512bw") \\
        && FG_HAS("avx512dq"))
    """
    const bint FG_AVX2, FG_AVX512


def instruction_sets():
    """Their names, the slowest first."""
    if not FG_AVX2:
        return ["baseline"]
    return ["baseline", "avx2", "avx512"] if FG_AVX512 else ["baseline", "avx2"]
