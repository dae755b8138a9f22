cdef extern from *:
    "#define FG_WHOLE 0"

include "../search/search.pxi"
