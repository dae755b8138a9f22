# What the stages of the search share.
#
# A node is a stretch of `rows`, grouped by class. Only the classes present in it have a place,
# and within the search "class" means that place:
#
#     rows   | 3 8 9 | 1 4 | 2 5 6 7 |
#     runs     label 0  label 2  label 7
#
# A cut sends the rows whose rank is at most its key to the left. Loss is weight x impurity,
# summed over the two sides (halved for gini): the best cut has the least.

cdef enum:
    # Screens wait to be refined until this many do, or their memory passes this many counts,
    # which keeps it in the second-level cache.
    MAX_WAITING = 64
    WAITING_COUNTS = 1 << 16
    # Features counted in one pass over the rows. More would run out of registers.
    GROUP = 4
    # Nodes with more classes are never scored in lanes; this sizes the lanes' working memory.
    MAX_LANE_CLASSES = 1024
    # After this many best cuts have fallen in gaps, one ordered scan costs less than more tries.
    MAX_GAPS = 6

cdef struct Rules:
    bint entropy, random
    Py_ssize_t max_features, max_depth, min_samples_split, min_samples_leaf, max_leaf_nodes
    double min_weight_leaf, min_impurity_decrease
    bint side_first

cdef struct Tuning:  # see `_tree.grow.Tuning`
    Py_ssize_t pair_rows, bucket_rows, bound_classes, kept_tally_rows, shared_cells
    double exact_counts_per_row, tally_counts_per_row, by_row_share

cdef struct Run:
    int32_t label
    int32_t end       # in the node's rows. With several outputs, rows are not grouped
    count_t weight

cdef struct Node:
    int32_t start, n_rows, depth, parent
    int32_t n_constant    # features known to be constant in it
    int32_t n_classes
    int32_t tally         # the slot with its counts by bucket, or -1
    Py_ssize_t first_run
    count_t weight
    double lower, upper   # monotonic constraints: limits on the share of the first class

cdef struct Sparse:
    # What is known of a column without reading it; see `sparse.pxi`.
    int32_t n_stored      # -1 in a dense column, or until it is first read
    int32_t witness       # a row whose value can be split from zero

cdef struct Gap:
    # Two ranks that are neighbours in the open node, and too close for a cut between them.
    int32_t draw, below, above

cdef struct Problem:
    # One tree's data. Threads share it, and write only what belongs to their own draws.
    const Column* columns
    const Column* columns_by_row  # for nodes of up to `by_row_rows`
    Py_ssize_t by_row_rows
    Rules rules
    Tuning tuning
    count_t* rows
    count_t* weights        # beside `rows`
    int32_t* place          # for sparse columns: where each row is in `rows`, or NULL
    const int32_t* labels   # of the table's rows; read only where there are several outputs
    const int32_t* first_label  # of each output, and one past the last
    const int8_t* monotonic     # or NULL
    Py_ssize_t n_rows, n_table_rows, n_features, n_outputs, n_labels
    bint weighted
    bint counts_rows        # leaf sizes do not follow from weights, so rows are counted as well
    count_t least_weight    # of either side of a split
    count_t total_weight
    int32_t* drawn          # the open node's features, in the order of their draws
    uint8_t* careful        # for each of those: it has many gaps, so scan it in order
    uint32_t* luck          # for each: the random splitter's number, and on top its missing side
    double* thresholds      # for each: the threshold that came of that
    Py_ssize_t n_drawn
    Gap[MAX_GAPS] gaps      # those that have been found in the open node
    Py_ssize_t n_gaps
    Sparse* sparse          # for each feature, or NULL in a dense table
    count_t heaviest_row

cdef struct Cut:
    # Ties go to the lowest (draw, missing_left, key).
    int32_t draw
    bint missing_left
    int32_t key
    double loss

cdef struct Span:
    # Rows of a node, still grouped by class, with their ranks in one feature.
    count_t* keys
    const count_t* classes
    const count_t* weights
    Py_ssize_t n

cdef struct Screen:
    # Cuts of one feature, one to a lane. A channel is a class, or the count of rows after them.
    int32_t draw
    const count_t* left      # left[channel * stride + lane]; lane -1 is all that is below `low`
    const count_t* missing   # by channel, or NULL if no row is missing
    Py_ssize_t stride, n_lanes
    count_t low, high        # the ranks that the lanes cover
    const count_t* keys      # each lane's key; or,
    const int32_t* tops      # the same, for a column's own buckets; or,
    uint64_t scale           # a rank's lane is (rank - low) * scale >> 32
    Span span                # the rows; `keys` is NULL until those in live buckets are gathered
    real_t* bounds           # for each lane, the least loss that a cut inside its bucket can have
    double bound             # the least of those

cdef struct Group:
    # The rows of one category.
    double position          # in the order being tried
    int32_t rank, n_rows, first_entry, end_entry

cdef struct Entry:
    int32_t klass
    count_t weight

cdef struct Search:
    # One thread's search of the open node.
    const Problem* problem
    Node node
    const Column* columns
    const count_t* rows
    const count_t* weights
    Run* runs
    Py_ssize_t n_channels
    count_t* classes         # each row's, for each output; filled when first needed
    bint has_classes
    int32_t* class_of_label

    Cut best
    count_t* best_left       # its left side's weight in each class
    double best_score        # as scikit-learn rounds it, or NaN until a near tie needs it
    double limit             # a loss above this can neither win nor tie
    double relative_error, absolute_error
    count_t log_unit         # logs are taken of weight / 2^log_unit, which keeps their error small
    count_t* left            # the same as `best_left`, for the cut being judged
    const count_t* zeros     # one for each channel

    count_t* stack           # working memory of the spans and screens
    Py_ssize_t stack_used, stack_size
    Screen[MAX_WAITING] waiting
    Py_ssize_t n_waiting
    count_t* sides           # the random splitter's last cut and its best, as in `mark_sides`
    count_t* best_sides
    int32_t sides_draw       # the draw that `best_sides` belongs to
    count_t* counts          # by bucket, before they are summed
    real_t* scores           # by lane: see `scoring.pxi`

    uint64_t* items          # working memory of the ordered scan and of subsets
    double* right_sums
    count_t* unstored        # a sparse column's zeros, by class
    Group* groups
    Entry* entries
    double* direction


cdef inline const Column* columns_for(const Problem* problem, const Node* node) noexcept nogil:
    return problem.columns_by_row if node.n_rows <= problem.by_row_rows else problem.columns


cdef inline const Column* drawn_column(const Search* search, Py_ssize_t draw) noexcept nogil:
    return search.columns + search.problem.drawn[draw]


cdef inline int constraint(const Search* search, Py_ssize_t draw) noexcept nogil:
    cdef const Problem* problem = search.problem
    return problem.monotonic[problem.drawn[draw]] if problem.monotonic else 0


cdef inline count_t channel_total(const Search* search, Py_ssize_t channel) noexcept nogil:
    return search.runs[channel].weight if channel < search.node.n_classes else search.node.n_rows


cdef inline count_t* take(Search* search, Py_ssize_t n) noexcept nogil:
    """Room on the stack for n counts and one vector more."""
    cdef count_t* taken = search.stack + search.stack_used
    search.stack_used += whole_vectors(n) + LANES
    check(search.stack_used <= search.stack_size)
    return taken


cdef inline void open_node(Search* search, const Node* node, const Run* runs) noexcept nogil:
    cdef const Problem* problem = search.problem
    cdef Py_ssize_t c
    check(0 <= node.start and node.start + node.n_rows <= problem.n_rows)
    check(0 < node.n_classes <= problem.n_labels)
    search.node, search.columns = node[0], columns_for(problem, node)
    search.rows, search.weights = problem.rows + node.start, problem.weights + node.start
    for c in range(node.n_classes):
        search.runs[c] = runs[c]
    search.n_channels = node.n_classes + problem.counts_rows
    search.has_classes = False


cdef inline uint32_t next_random(uint32_t* state) noexcept nogil:
    """scikit-learn's generator: a 32-bit xorshift, of which the low 31 bits are used."""
    cdef uint32_t x = state[0] if state[0] else 1
    x ^= x << 13
    x ^= x >> 17
    x ^= x << 5
    state[0] = x
    return x & 0x7FFFFFFFU
