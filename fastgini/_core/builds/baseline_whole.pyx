cdef extern from *:
    "#define FG_WHOLE 1"

include "../search/search.pxi"
