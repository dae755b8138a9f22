# The grower works through one tree's open nodes and hands Python their records, a batch at a time.

cdef enum:
    # A batch ends after searching about this many cells, some tens of milliseconds.
    BATCH_CELLS = 1 << 24

cdef enum Job:
    SCREEN
    REFINE
    HAND_OVER


@cython.final
cdef class Grower:
    """Grower(table, labels, first_label, weights, rows, features, rules, monotonic, seed, tuning,
    n_threads, spread)

    `labels` and `weights` belong to `rows`, or to all rows if that is None. With `features`, those
    are searched in order and none is drawn. In large nodes the grower calls
    `spread(task, n_threads)` and expects a task of each number to have run when it returns.
    """

    cdef Problem problem
    cdef Search* searches    # one for each thread; the first holds the result
    cdef Py_ssize_t n_threads
    cdef Draws draws
    cdef Tallies tallies
    cdef Handover handover
    cdef Job job
    cdef int32_t* left_ends
    cdef Vector runs, stack, frontier
    cdef Vector nodes, counts, categories, clipped  # the batch
    cdef Py_ssize_t n_nodes, splits_left, cells
    cdef readonly Py_ssize_t finished_rows
    cdef Table table
    cdef Memory memory
    cdef object inputs, spread

    def __init__(
        self, Table table, labels, first_label, weights, rows, features, rules, monotonic,
        uint32_t seed, tuning, Py_ssize_t n_threads, spread,
    ):
        cdef Problem* problem = &self.problem
        cdef Py_ssize_t i
        ready = table.sorted_mask()
        self.table, self.memory, self.spread, self.n_threads = table, Memory(), spread, n_threads
        self.inputs = labels, first_label, monotonic, ready
        problem.columns = table.columns
        problem.n_table_rows, problem.n_features = table.n_rows, table.n_features
        problem.rules = Rules(
            rules[0], rules[1], rules[2], rules[3], rules[4], rules[5], rules[6], rules[7],
            rules[8], rules[9],
        )
        problem.tuning = Tuning(
            tuning.pair_rows, tuning.bucket_rows, tuning.bound_classes, tuning.kept_tally_rows,
            tuning.shared_cells, tuning.exact_counts_per_row, tuning.tally_counts_per_row,
            tuning.by_row_share,
        )
        problem.columns_by_row = table.by_row()
        if problem.columns_by_row:
            problem.by_row_rows = <Py_ssize_t>(problem.tuning.by_row_share * table.n_rows)
            # The random splitter reads four bytes where the others read a bucket's one.
            problem.by_row_rows *= 4 if table.for_random else 1
        problem.labels, problem.n_outputs = <int32_t*>address(labels), len(first_label) - 1
        problem.first_label = <int32_t*>address(first_label)
        problem.n_labels = problem.first_label[problem.n_outputs]
        problem.monotonic = <int8_t*>address(monotonic)
        self.draws.ready, self.draws.state = <uint8_t*>address(ready), seed
        self.plant_root(len(labels), <int32_t*>address(rows), <count_t*>address(weights))
        self.list_features(features)
        if table.has_sparse and rows is None:
            equip_sparse(problem, &self.draws.marks, table, self.memory)
        self.searches = <Search*>self.memory.new(n_threads, sizeof(Search))
        for i in range(n_threads):
            equip_search(self.searches + i, problem, self.memory, table.has_categories)
        if problem.rules.max_depth > 1 and problem.n_outputs == 1 and not problem.rules.random:
            plan_slots(&self.tallies, problem, self.draws.ready, self.memory)
        self.splits_left = problem.rules.max_leaf_nodes - 1

    def __dealloc__(self):
        cdef Vector* vectors[7]
        cdef int i
        vectors[:] = [
            &self.runs, &self.stack, &self.frontier,
            &self.nodes, &self.counts, &self.categories, &self.clipped,
        ]
        for i in range(7):
            free(vectors[i].items)
        for i in range(MAX_SLOTS):
            free(self.tallies.slots[i])

    cdef int plant_root(self, Py_ssize_t n, const int32_t* rows, const count_t* weights) except -1:
        cdef Problem* problem = &self.problem
        cdef Node* root = <Node*>extend(&self.stack, 1, sizeof(Node))
        cdef Run* runs = <Run*>extend(&self.runs, problem.n_labels, sizeof(Run))
        problem.rows = <count_t*>self.memory.new(n + 1, sizeof(count_t))
        problem.weights = <count_t*>self.memory.new(n + 1, sizeof(count_t))
        self.left_ends = <int32_t*>self.memory.zeros(problem.n_labels, sizeof(int32_t))
        with nogil:
            root[0] = group_rows(problem, rows, weights, n, runs)
        store(problem.rows + root.n_rows, splat(0))  # a gather reads whole vectors of rows
        if root.n_rows == 0:
            raise ValueError("No row has a weight above zero, so there is nothing to fit.")
        self.runs.size, problem.n_rows = root.n_classes, root.n_rows
        problem.total_weight, problem.weighted = root.weight, root.weight != root.n_rows
        problem.counts_rows = problem.weighted and problem.rules.min_samples_leaf > 1
        problem.least_weight = <count_t>min(<double>root.weight, max(
            ceil(problem.rules.min_weight_leaf), <double>problem.rules.min_samples_leaf
        ))
        return 0

    cdef int list_features(self, features) except -1:
        cdef Problem* problem = &self.problem
        cdef Py_ssize_t i, n = problem.n_features if features is None else len(features)
        problem.drawn = <int32_t*>self.memory.new(n, sizeof(int32_t))
        problem.careful = <uint8_t*>self.memory.zeros(n, 1)
        problem.luck = <uint32_t*>self.memory.new(n, sizeof(uint32_t))
        problem.thresholds = <double*>self.memory.new(n, sizeof(double))
        self.handover.tallies = &self.tallies
        self.handover.features = <int32_t*>self.memory.new(n, sizeof(int32_t))
        if features is not None:
            problem.n_drawn = n
            memcpy(problem.drawn, address(features), n * sizeof(int32_t))
            return 0
        self.draws.permutation = <int32_t*>self.memory.new(n, sizeof(int32_t))
        for i in range(n):
            self.draws.permutation[i] = i
        return 0

    # ---- Work that threads share: each takes a part of the features.

    cdef void do_part(self, Py_ssize_t part, Py_ssize_t n_parts) noexcept nogil:
        cdef Search* search = self.searches + part
        cdef Py_ssize_t n = self.problem.n_drawn if self.job == SCREEN else self.handover.n_features
        if self.job == SCREEN:
            search_features(search, &self.tallies, n * part // n_parts, n * (part + 1) // n_parts)
        elif self.job == REFINE:
            refine_waiting(search)
        else:
            hand_over(search, &self.handover, n * part // n_parts, n * (part + 1) // n_parts)

    def _do_part(self, Py_ssize_t part):
        with nogil:
            self.do_part(part, self.n_threads)

    cdef int share(self, Job job) except -1 with gil:
        self.job = job
        self.spread(self._do_part, self.n_threads)
        return 0

    cdef int do(self, Job job, Py_ssize_t cells) except -1 nogil:
        """Do the job, on all threads if it is large. Returns True if it was."""
        cdef Search* first = self.searches
        cdef Py_ssize_t part
        self.job = job
        self.cells += cells
        if self.n_threads == 1 or cells < self.problem.tuning.shared_cells:
            self.do_part(0, 1)
            return False
        for part in range(1, self.n_threads):
            open_node(first + part, &first.node, first.runs)
        self.share(job)
        return True

    cdef int find_best_cut(self) except -1 nogil:
        cdef Search* first = self.searches
        cdef Py_ssize_t part, n_busy = 0
        if not self.do(SCREEN, first.node.n_rows * self.problem.n_drawn):
            if first.n_waiting:
                refine_waiting(first)
            return 0
        # A thread with only weak features would refine most of their buckets, were it not told.
        for part in range(1, self.n_threads):
            first.limit = min(first.limit, first[part].limit)
        for part in range(self.n_threads):
            first[part].limit = first.limit
            n_busy += most_promising(first + part) != NULL
        if n_busy > 1:
            self.share(REFINE)
        for part in range(self.n_threads):
            refine_waiting(first + part)
        for part in range(1, self.n_threads):
            if first[part].best.draw >= 0:
                judge(first, first[part].best, first[part].best_left)
        return 0

    # ---- One node.

    cdef int choose_test(self, NodeRecord* record, Division* division) except -1 nogil:
        """Search the open node, and fill in both. Returns False if it has no legal split."""
        cdef Problem* problem = &self.problem
        cdef Search* search = self.searches
        cdef const Column* column
        if self.draws.permutation:
            draw_features(self.table, problem, search, &self.draws)
        if search.node.tally < 0:
            claim_slot(&self.tallies, problem, &search.node)
        problem.n_gaps = 0
        while True:
            self.find_best_cut()
            if search.best.draw < 0:
                return False
            record.feature = problem.drawn[search.best.draw]
            column = search.columns + record.feature
            if column.categorical:
                record.kind = SUBSET
                return self.list_subset(division)
            record.kind, division[0] = EXACT if column.exact else ROUNDED, divide_by_rank(search)
            if problem.rules.random:
                record.threshold = problem.thresholds[search.best.draw]
                return True
            if splittable(column, division.below, division.above):
                record.threshold = threshold_between(column, division)
                return True
            # Lanes do not see gaps, so this cut may have ruled out the true best.
            check(not problem.careful[search.best.draw])
            if problem.n_gaps < MAX_GAPS:
                problem.gaps[problem.n_gaps] = Gap(search.best.draw, division.below, division.above)
                problem.n_gaps += 1
            else:
                problem.careful[search.best.draw] = True

    cdef int list_subset(self, Division* division) except -1 nogil:
        cdef Search* search = self.searches
        cdef const Column* column = drawn_column(search, search.best.draw)
        cdef Categories categories = best_subset(search)
        cdef CategoryRecord* listed
        cdef Group group
        for group in categories.groups[:categories.n]:
            if group.position == 0 and group.rank != column.missing:
                listed = <CategoryRecord*>extend(&self.categories, 1, sizeof(CategoryRecord))
                listed[0] = CategoryRecord(self.n_nodes, <int32_t>value_of(column, group.rank))
        division[0] = divide_by_category(search, categories)
        return True

    cdef bint improves_enough(self, Split* split) noexcept nogil:
        cdef const Problem* problem = &self.problem
        cdef const Node* node = &self.searches.node
        # No split raises the impurity, but rounding can make one seem to by more than epsilon.
        # That takes a node with this share of the weight.
        cdef bint may_seem_worse = 32.0 * (node.n_classes + 8) * node.weight > problem.total_weight
        if problem.rules.max_leaf_nodes or problem.rules.min_impurity_decrease or may_seem_worse:
            split.improvement = improvement_of(self.searches)
        return split.improvement + DBL_EPSILON >= problem.rules.min_impurity_decrease

    cdef int make_children(self, Split* split, const Division* division) except -1 nogil:
        """Their runs go on the list, the left child's last."""
        cdef Problem* problem = &self.problem
        cdef Search* search = self.searches
        cdef Py_ssize_t first_run = self.runs.size
        cdef Run* right_runs = <Run*>extend(&self.runs, 2 * search.node.n_classes, sizeof(Run))
        split.right = child_of(search, division, right_runs, True)
        cdef Run* left_runs = right_runs + split.right.n_classes
        split.left = child_of(search, division, left_runs, False)
        split.right.first_run, split.left.first_run = first_run, first_run + split.right.n_classes
        split.right.parent = split.left.parent = self.n_nodes
        self.runs.size = split.left.first_run + split.left.n_classes
        if problem.monotonic:
            share_limits(search, &split.left, &split.right)
        if not (may_split(problem, &split.left) | may_split(problem, &split.right)):
            return 0
        move_rows(problem, search, division, self.left_ends)
        set_run_ends(search, &split.right, right_runs, self.left_ends, True)
        set_run_ends(search, &split.left, left_runs, self.left_ends, False)
        if search.node.tally >= 0 and split.left.n_rows < split.right.n_rows:
            self.pass_on_tallies(&split.left, &split.right)
        elif search.node.tally >= 0:
            self.pass_on_tallies(&split.right, &split.left)
        return 0

    cdef int pass_on_tallies(self, Node* smaller, Node* larger) except -1 nogil:
        cdef Problem* problem = &self.problem
        cdef Handover* handover = &self.handover
        if not may_split(problem, larger) or larger.n_rows < problem.tuning.kept_tally_rows:
            return 0
        larger.tally, self.searches.node.tally = self.searches.node.tally, -1
        if may_split(problem, smaller):
            claim_slot(&self.tallies, problem, smaller)
        handover.smaller, handover.larger = smaller[0], larger[0]
        handover.smaller_runs = <Run*>self.runs.items + smaller.first_run
        handover.larger_runs = <Run*>self.runs.items + larger.first_run
        choose_handover(problem, handover)
        return self.do(HAND_OVER, smaller.n_rows * handover.n_features)

    cdef int record_counts(self, const Node* node, const Run* runs) except -1 nogil:
        cdef Py_ssize_t c, n = node.n_classes
        cdef CountRecord* counts = <CountRecord*>extend(&self.counts, n, sizeof(CountRecord))
        for c in range(n):
            counts[c] = CountRecord(self.n_nodes, runs[c].label, runs[c].weight)
        return 0

    cdef int visit(self, const Node* node, Split* split) except -1 nogil:
        """Record the node, and split it if the rules allow."""
        cdef Problem* problem = &self.problem
        cdef Search* search = self.searches
        cdef const Run* runs = <Run*>self.runs.items + node.first_run
        cdef NodeRecord* record = <NodeRecord*>extend(&self.nodes, 1, sizeof(NodeRecord))
        cdef Py_ssize_t n_categories = self.categories.size
        cdef Division division
        cdef double share
        if problem.monotonic:
            share = <double>runs[0].weight / node.weight if runs[0].label == 0 else 0
            (<double*>extend(&self.clipped, 1, sizeof(double)))[0] = (
                node.lower if share < node.lower else min(share, node.upper)
            )
        memset(record, 0, sizeof(NodeRecord))
        record.parent, record.rows = node.parent, node.n_rows
        split.is_leaf, split.improvement = True, 0
        if may_split(problem, node):
            open_node(search, node, runs)
            if self.choose_test(record, &division):
                split.is_leaf = not self.improves_enough(split)
        # Best-first growth may never get to a split, so any of its nodes may end as a leaf.
        if split.is_leaf or problem.rules.max_leaf_nodes:
            self.record_counts(node, runs)
        if not problem.rules.max_leaf_nodes:
            self.runs.size = node.first_run
        if split.is_leaf:
            record.kind, record.feature, record.threshold, split.improvement = LEAF, -1, 0, 0
            self.categories.size = n_categories
            self.finished_rows += node.n_rows
        else:
            if not division.has_missing:
                division.missing_left = 2 * division.n_left > node.n_rows
            record.missing = GO_LEFT if division.missing_left else GO_RIGHT
            self.make_children(split, &division)
        if may_split(problem, node):
            release_slot(&self.tallies, search.node.tally)
        self.n_nodes += 1
        self.cells += min(problem.rules.max_features, problem.n_features)  # the draws
        return 0

    # ---- The order of the nodes.

    cdef int step_depth_first(self) except -1 nogil:
        cdef Split split
        cdef Node* children
        self.stack.size -= 1
        self.visit(<Node*>self.stack.items + self.stack.size, &split)
        if not split.is_leaf:
            children = <Node*>extend(&self.stack, 2, sizeof(Node))
            children[0], children[1] = split.right, split.left
        return 0

    cdef int step_best_first(self) except -1 nogil:
        """The stack holds the children of the split that was taken last."""
        cdef Split split
        cdef Node* node
        self.stack.size -= 1
        node = <Node*>self.stack.items + self.stack.size
        node.n_constant = 0  # scikit-learn forgets them here, which changes its draws
        self.visit(node, &split)
        push_split(&self.frontier, split)
        while self.stack.size == 0 and self.frontier.size and self.splits_left:
            split = pop_split(&self.frontier)
            if not split.is_leaf:
                node = <Node*>extend(&self.stack, 2, sizeof(Node))
                node[0], node[1] = split.right, split.left
                self.splits_left -= 1
        return 0

    def next_batch(self, Py_ssize_t max_nodes):
        """The next nodes' records as bytes (nodes, counts, categories, clipped), or None."""
        if self.stack.size == 0:
            return None
        self.cells = 0
        self.nodes.size = self.counts.size = self.categories.size = self.clipped.size = 0
        with nogil:
            while self.stack.size and self.nodes.size < max_nodes and self.cells < BATCH_CELLS:
                if self.problem.rules.max_leaf_nodes:
                    self.step_best_first()
                else:
                    self.step_depth_first()
        return (
            as_bytes(&self.nodes, sizeof(NodeRecord)),
            as_bytes(&self.counts, sizeof(CountRecord)),
            as_bytes(&self.categories, sizeof(CategoryRecord)),
            as_bytes(&self.clipped, sizeof(double)),
        )


cdef object as_bytes(const Vector* vector, Py_ssize_t item_size):
    return PyBytes_FromStringAndSize(<char*>vector.items, vector.size * item_size)
