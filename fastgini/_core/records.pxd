# The records that trees are made of. records.py gives NumPy the same layouts.

from libc.stdint cimport int32_t, uint8_t

cdef enum:  # Kind
    LEAF, ROUNDED, EXACT, SUBSET, BRANCHES

cdef enum:  # Missing
    GO_RIGHT, GO_LEFT, SHARE, STOP

cdef struct NodeRecord:
    double threshold
    int32_t parent
    int32_t feature
    int32_t rows
    uint8_t kind
    uint8_t missing

cdef struct CountRecord:
    int32_t node
    int32_t label
    double weight

cdef struct CategoryRecord:
    int32_t node
    int32_t code
