# Shortcuts for wide sparse tables, where reading a column means waiting for memory twice and most
# columns have little or nothing in a node.

cdef enum:
    # Reading a column costs about as much as marking this many stored values.
    MARKS_PER_READ = 150
    # Marks save nothing on features that are present, so they may be this many for each feature.
    MARKS_PER_FEATURE = 4
    FETCH_AHEAD = 4  # features

cdef struct Marks:
    # In a small node: which sparse columns have a value in it, found from its rows.
    StoredByRow stored
    uint32_t* latest   # for each feature, the number of the last marking that found it
    uint32_t number


cdef uint32_t mark_present(const Search* search, Marks* marks) noexcept nogil:
    """Features whose latest mark is below the result are absent from the node."""
    cdef const Problem* problem = search.problem
    cdef Py_ssize_t i, at, n_rows = search.node.n_rows
    if marks.latest == NULL or n_rows * <double>marks.stored.start[problem.n_table_rows] > (
        <double>problem.n_table_rows * min(
            MARKS_PER_READ * problem.rules.max_features,
            MARKS_PER_FEATURE * (problem.n_features - search.node.n_constant),
        )
    ):
        return 0
    marks.number += 1
    for i in range(n_rows):
        for at in range(marks.stored.start[search.rows[i]], marks.stored.start[search.rows[i] + 1]):
            marks.latest[marks.stored.features[at]] = marks.number
    return marks.number


cdef inline bint has_witness(const Search* search, Py_ssize_t feature) noexcept nogil:
    """Is the column known not to be constant? It is if the node holds a zero and the witness."""
    cdef Sparse sparse = search.problem.sparse[feature]
    return 0 <= sparse.n_stored < search.node.n_rows and (
        <uint32_t>(search.problem.place[sparse.witness] - search.node.start)
        < <uint32_t>search.node.n_rows
    )


cdef bint is_constant_sparse(Search* search, Py_ssize_t feature) noexcept nogil:
    cdef const Column* column = search.columns + feature
    cdef Py_ssize_t n = stored_items(search, column)
    cdef int32_t rank = key_of(search.items[n - 1]) if n else column.zero
    if search.problem.sparse and splittable(column, min(rank, column.zero), max(rank, column.zero)):
        search.problem.sparse[feature] = Sparse(
            column.n_stored, search.rows[owner_of(search.items[n - 1])]
        )
    return is_constant_extent(column, stored_extent(search, column, n))


cdef inline bint stores_too_little(
    const Search* search, Py_ssize_t draw, double node_loss
) noexcept nogil:
    """A cut has all the zeros on one side, so it gains no more than the stored rows are worth."""
    cdef const Problem* problem = search.problem
    cdef double weight = problem.sparse[problem.drawn[draw]].n_stored * <double>problem.heaviest_row
    return weight >= 0 and node_loss - weight * most_loss_per_weight(search) > search.limit


cdef inline void fetch_ahead(
    const Search* search, Py_ssize_t draw, Py_ssize_t end, double node_loss
) noexcept nogil:
    cdef const Column* column
    cdef Py_ssize_t i
    if draw + 2 * FETCH_AHEAD < end:
        column = drawn_column(search, draw + 2 * FETCH_AHEAD)
        prefetch(column)
        prefetch(&column.zero)
    if draw + FETCH_AHEAD < end and not stores_too_little(search, draw + FETCH_AHEAD, node_loss):
        column = drawn_column(search, draw + FETCH_AHEAD)
        for i from 0 <= i < min(column.n_stored, 64) by 8:
            prefetch(column.stored_by_rank + i)
