# The split search, stage by stage. docs/architecture.md describes it in the same order.

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, ceil, fabs, isinf, log2
from libc.stdint cimport INT32_MAX, INT32_MIN, int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, qsort
from libc.string cimport memchr, memcpy, memset

from fastgini._core.buffers cimport address, resize
from fastgini._core.impurity cimport impurity_finish, impurity_term
from fastgini._core.records cimport (
    EXACT,
    GO_LEFT,
    GO_RIGHT,
    LEAF,
    ROUNDED,
    SUBSET,
    CategoryRecord,
    CountRecord,
    NodeRecord,
)
from fastgini._core.sorting cimport bit_length, item_of, key_of, owner_of, sort_items
from fastgini._core.table cimport (
    MAX_BUCKETS,
    Column,
    StoredByRow,
    Table,
    rank_at,
    rank_at_most,
    rank_of_row,
    splittable,
    value_of,
)

include "lanes.pxi"
include "state.pxi"
include "criteria.pxi"
include "judge.pxi"
include "gather.pxi"
include "ordered.pxi"
include "subsets.pxi"
include "scoring.pxi"
include "spans.pxi"
include "tallies.pxi"
include "random.pxi"
include "sparse.pxi"
include "features.pxi"
include "draws.pxi"
include "partition.pxi"
include "frontier.pxi"
include "memory.pxi"
include "grower.pxi"
