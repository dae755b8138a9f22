"""The presorted table: each column as ranks, sorted when it is first needed."""

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, NAN, fabs, isinf
from libc.stdint cimport UINT64_MAX, uint16_t
from libc.stdlib cimport free
from libc.string cimport memset

from fastgini._core.buffers cimport address, resize
from fastgini._core.sorting cimport (
    INSERTION_ITEMS,
    bit_length,
    item_of,
    key_of,
    ordered_bits,
    owner_of,
    sort_items,
    value_t,
)

from threading import Lock

import numpy as np

from fastgini._core.arrays import plain

include "presort/ranks.pxi"
include "presort/distinct.pxi"
include "presort/columns.pxi"
include "presort/by_row.pxi"

cdef enum:
    # Columns are cut from chunks this large, which NumPy puts on huge pages.
    CHUNK_BYTES = 8 << 20
    # Short columns are cut from slabs of those, with no need for the GIL or the lock.
    SLAB_BYTES = 64 << 10
    # Row-major columns are copied out several at a time: as many as share a cache line, but in
    # no more memory than this, or than an eighth of the table.
    BLOCK_COLUMNS = 16
    BLOCK_BYTES = 8 << 20
    TILE_ROWS = 256
    # Sorting fewer values than this is sooner than setting up `is_plainly_coarse`.
    FEW_VALUES = 2000

ROUNDINGS = {"auto": AUTO, "always": ALWAYS, "never": NEVER}

cdef struct Source:
    const char* first
    Py_ssize_t row_stride, column_stride


cdef void copy_columns(
    Source source, const int32_t* features, Py_ssize_t n, value_t* block, Py_ssize_t n_rows
) noexcept nogil:
    cdef Py_ssize_t start = 0, i, row
    cdef const char* column
    while start < n_rows:
        for i in range(n):
            column = source.first + features[i] * source.column_stride
            for row in range(start, min(start + TILE_ROWS, n_rows)):
                block[i * n_rows + row] = (<const value_t*>(column + row * source.row_stride))[0]
        start += TILE_ROWS


cdef class Job:
    """One call's sorting: its working memory, and the columns that it has made so far."""

    cdef Table table
    cdef Sorter sorter
    cdef Column* columns
    cdef const int32_t* features
    cdef object memory, cells

    def __init__(self, Table table, features):
        cdef Py_ssize_t i, n = table.n_rows + 1, hashed = min(n, <Py_ssize_t>MAX_HASHED)
        self.table, self.features = table, <int32_t*>address(features)
        resize(&self.columns, len(features), sizeof(Column))
        memset(self.columns, 0, len(features) * sizeof(Column))
        if table.has_categories:
            for i in range(len(features)):
                self.columns[i].categorical = table.categorical[self.features[i]]
        self.memory = np.empty(2 * n + 6 * hashed + n // 4 + 1, np.uint64)
        cdef uint64_t* words = <uint64_t*>address(self.memory)
        self.sorter.rounding = ROUNDINGS[table.rounding]
        self.sorter.slab_bytes = min(<Py_ssize_t>SLAB_BYTES, 256 * len(features))
        self.sorter.hashed.patterns = words
        self.sorter.hashed.values = words + hashed
        self.sorter.hashed.sizes = <uint32_t*>(words + 2 * hashed)
        self.sorter.hashed.slots = <uint16_t*>(words + 3 * hashed)
        self.sorter.ranking.items = words + 6 * hashed
        self.sorter.ranking.spare = words + 6 * hashed + n
        self.sorter.hashed.ids = <uint16_t*>(words + 6 * hashed + 2 * n)
        if table.for_random and not table.has_sparse and n * len(features) >= FEW_VALUES:
            self.sorter.cells.most = min(CELLS_PER_ROW * n, <Py_ssize_t>MAX_CELLS)
            self.cells = np.zeros(self.sorter.cells.most + 3, np.uint32)
            self.sorter.cells.counts = <uint32_t*>address(self.cells)

    def __dealloc__(self):
        free(self.columns)

    cdef int sort_dense(self, X, Py_ssize_t n, value_t* typed) except -1:
        cdef Py_ssize_t i, first, size, n_rows = self.table.n_rows
        cdef Py_ssize_t width = max(<Py_ssize_t>(BLOCK_BYTES // sizeof(value_t)), X.size // 8)
        width = max(1, min(n, <Py_ssize_t>BLOCK_COLUMNS, width // n_rows))
        dtype = np.dtype(f"f{sizeof(value_t)}")
        cdef bint readable = X.dtype == dtype and X.flags.aligned
        cdef Source source
        if readable:
            source = Source(<char*>address(X), X.strides[0], X.strides[1])
        cdef bint in_place = readable and source.row_stride == sizeof(value_t)
        block = np.empty((0 if in_place else width, n_rows), dtype)
        cdef value_t* copies = <value_t*>address(block)
        cdef const value_t* values
        for first in range(0, n, width):
            size = min(width, n - first)
            if not readable:
                block[:size] = X[:, [self.features[first + i] for i in range(size)]].T
            with nogil:
                if readable and not in_place:
                    copy_columns(source, self.features + first, size, copies, n_rows)
                for i in range(first, first + size):
                    if in_place:
                        values = <value_t*>(source.first + self.features[i] * source.column_stride)
                    else:
                        values = copies + (i - first) * n_rows
                    sort_column(self.table, &self.sorter, self.columns + i, values, n_rows)
        return 0

    cdef int sort_sparse(self, X, Py_ssize_t n, value_t* typed) except -1:
        buffers = np.empty(self.table.n_rows + 1, X.dtype), np.empty(self.table.n_rows, np.int32)
        arrays = [plain(array) for array in (X.data, X.indices, X.indptr)]
        cdef value_t* values = <value_t*>address(buffers[0])
        cdef int32_t* rows = <int32_t*>address(buffers[1])
        cdef const value_t* data = <value_t*>address(arrays[0])
        cdef const void* indices = address(arrays[1])
        cdef const void* starts = address(arrays[2])
        cdef bint long_indices = X.indices.itemsize == 8, long_starts = X.indptr.itemsize == 8
        cdef Py_ssize_t i, at, size
        with nogil:
            for i in range(n):
                size = 0
                for at in range(
                    index_at(starts, long_starts, self.features[i]),
                    index_at(starts, long_starts, self.features[i] + 1),
                ):
                    rows[size], values[size] = index_at(indices, long_indices, at), data[at]
                    size += data[at] != 0
                sort_sparse_column(self.table, &self.sorter, self.columns + i, rows, values, size)
        return 0


cdef inline Py_ssize_t index_at(const void* array, bint is_long, Py_ssize_t i) noexcept nogil:
    return (<const int64_t*>array)[i] if is_long else (<const int32_t*>array)[i]


cdef class Table:
    """Table(X, rounding, categorical=None, for_random=False)

    X is a 2-D array of numbers or a canonical CSC matrix. `rounding` is "always" for
    scikit-learn's float32 and gap, "never" for the values as given, or "auto", which rounds all
    but the fine columns. `categorical` marks the columns that are split by subsets.
    A table `for_random` serves the random splitter only. Threads may share a table.
    """

    def __init__(self, X, rounding, categorical=None, for_random=False):
        self.source, self.rounding, self.categorical = X, rounding, categorical
        self.n_rows, self.n_features = X.shape
        self.has_sparse = not isinstance(X, np.ndarray)
        self.has_categories = categorical is not None and categorical.any()
        self.for_random = for_random
        self.lock, self.chunks = Lock(), []
        resize(&self.columns, self.n_features, sizeof(Column))
        memset(self.columns, 0, self.n_features * sizeof(Column))

    def __dealloc__(self):
        free(self.columns)

    def __reduce__(self):
        raise TypeError("a presorted table cannot be pickled: pickle X and presort it again")

    cdef void* take(self, Py_ssize_t size) except NULL with gil:
        """Memory that lasts as long as the table."""
        size = (size + 8) & ~7
        with self.lock:
            if size > self.n_unused:
                self.n_unused = 0
                # A small table starts with a byte or two for each cell, and doubles from there.
                chunk = max(size, min(CHUNK_BYTES, max(2 * self.source.size, self.n_bytes)))
                chunk -= chunk % size
                self.chunks.append(np.empty(chunk, np.uint8))
                self.unused = <char*>address(self.chunks[len(self.chunks) - 1])
                self.n_unused = chunk
            self.unused += size
            self.n_unused -= size
            self.n_bytes += size
            return self.unused - size

    def sorted_mask(self):
        """Which columns are ready. A search reads only those that it has seen in this mask."""
        cdef Py_ssize_t feature
        mask = np.empty(self.n_features, bool)
        cdef uint8_t* ready = <uint8_t*>address(mask)
        with self.lock:
            for feature in range(self.n_features):
                ready[feature] = self.columns[feature].is_sorted
        return mask

    def sort(self, features):
        """Sort those of the columns that are not sorted yet."""
        cdef Py_ssize_t i, feature, n = 0
        features = np.array(features, np.int32)
        cdef int32_t* wanted = <int32_t*>address(features)
        with self.lock:
            for i in range(len(features)):
                wanted[n] = wanted[i]
                n += not self.columns[wanted[i]].is_sorted
        if n == 0:
            return
        X = self.source
        cdef Job job = Job(self, features[:n])
        cdef bint short = np.can_cast(X.dtype, np.float32)
        if self.has_sparse and short:
            job.sort_sparse(X, n, <float*>NULL)
        elif self.has_sparse:
            job.sort_sparse(X, n, <double*>NULL)
        elif short:
            job.sort_dense(X, n, <float*>NULL)
        else:
            job.sort_dense(X, n, <double*>NULL)
        with self.lock:
            for i in range(n):
                feature = wanted[i]
                if not self.columns[feature].is_sorted:  # another thread may have come first
                    self.columns[feature] = job.columns[i]
                    self.columns[feature].is_sorted = True
                    self.has_exact |= job.columns[i].exact

    def copy_by_row(self, Py_ssize_t most_bytes):
        """Sort every column, and copy the table row by row.

        It then takes at most `most_bytes`: if need be only the buckets are copied, or nothing.
        """
        self.sort(np.arange(self.n_features))
        cdef Py_ssize_t i, n = self.n_features
        cdef RowLayout row = lay_out(self.columns, NULL, n, NULL, NULL, RowLayout(0, 0))
        if self.n_bytes + (row.bucket_bytes + row.rank_bytes) * self.n_rows > most_bytes:
            row.rank_bytes = 0
        cdef Py_ssize_t size = (row.bucket_bytes + row.rank_bytes) * self.n_rows
        if self.by_row() or self.n_bytes + size > most_bytes:
            return
        cdef Column* copies = <Column*>self.take(n * sizeof(Column))
        cdef uint8_t* buckets = <uint8_t*>self.take(size + 64)
        buckets += -<size_t>buckets % 64  # rows of 16, 32 or 64 bytes then stay in one cache line
        lay_out(self.columns, copies, n, buckets, buckets + row.bucket_bytes * self.n_rows, row)
        cdef StoredByRow stored = StoredByRow(NULL, NULL)
        if self.has_sparse:
            stored.start = <int64_t*>self.take((self.n_rows + 1) * sizeof(int64_t))
            stored.features = <int32_t*>self.take(self.source.nnz * sizeof(int32_t))
        features = np.array([i for i in range(n) if not self.columns[i].stored_rows], np.int32)
        cdef const int32_t* dense = <int32_t*>address(features)
        cdef Py_ssize_t n_dense = len(features)
        with nogil:
            copy_by_row(self.columns, copies, dense, n_dense, self.n_rows)
            if stored.start:
                list_stored_by_row(self.columns, n, stored, self.n_rows)
        with self.lock:
            self.columns_by_row, self.stored_by_row = copies, stored

    cdef Column* by_row(self) except? NULL:
        with self.lock:
            return self.columns_by_row

    def release(self):
        """Sort every column and let go of X."""
        self.sort(np.arange(self.n_features))
        self.source = None

    def ranks(self, Py_ssize_t feature, rows=None):
        """The ranks of the rows, or of all rows, in one column."""
        self.sort([feature])
        cdef const Column* column = self.columns + feature
        rows = None if rows is None else plain(rows, np.int32)
        cdef Py_ssize_t i, n = self.n_rows if rows is None else len(rows)
        result = np.empty(n, np.int32)
        cdef int32_t* ranks = <int32_t*>address(result)
        cdef const int32_t* wanted = <int32_t*>address(rows)
        for i in range(n):
            ranks[i] = rank_of_row(column, wanted[i] if wanted else i)
        return result

    def values(self, Py_ssize_t feature):
        """One column's distinct values, ascending. The rank of missing values is their number."""
        self.sort([feature])
        cdef const Column* column = self.columns + feature
        cdef Py_ssize_t rank
        result = np.empty(column.missing)
        cdef double* values = <double*>address(result)
        for rank in range(column.missing):
            values[rank] = value_of(column, rank)
        return result
