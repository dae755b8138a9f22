# The choice of a node's test: each column's best split, then the best of those.
#
# Rows of weight W, with the weight w in each class, have the loss W * impurity:
#
#     entropy   W log W - sum(w log w)           gini   W - sum(w * w) / W
#
# Moving a cell across a threshold changes one term of the sum on each side, so a scan costs the
# same for any number of classes. A split's gain is the loss that it removes, over the node's W.

# ID3's scores that are closer than this are equal but for rounding, and the first one wins.
cdef double TIE = 1e-10
# C4.5 compares by ratio the splits whose gain is at least the average, less this.
cdef double AVERAGE_SLACK = 1e-3
# Each side of a threshold in C4.5 needs this share of the weight per class, up to this weight.
cdef double SIDE_SHARE = 0.1, SIDE_CAP = 25

cdef enum:
    # Whole weights below this have their `w log w` looked up. Larger ones are rare in a scan.
    MAX_TERMS = 1 << 16

cdef struct Candidate:
    bint found
    uint8_t missing    # the side for missing values
    int32_t low, high  # the ranks on both sides of a threshold
    double gain
    double spread      # the entropy of the branches' sizes, by which the gain ratio divides

cdef struct Measure:
    bint gini
    double n_terms
    double* terms

cdef struct Share:  # one class's weight on both sides of a threshold, and their terms
    double left, right, left_term, right_term

cdef struct Sides:  # the sum of all classes' shares
    double left, right, left_terms, right_terms


cdef inline double weighted_log(double weight) noexcept nogil:
    return weight * log2(weight) if weight >= SMALL else 0


cdef inline double term(Measure measure, double weight) noexcept nogil:
    if measure.gini:
        return weight * weight
    if 0 <= weight < measure.n_terms and <int32_t>weight == weight:
        return measure.terms[<int32_t>weight]
    return weighted_log(weight)


cdef inline double loss(Measure measure, double weight, double terms) noexcept nogil:
    if measure.gini:  # bounded, since a light side's terms carry the heavy side's rounding
        return min(weight, max(0, weight - terms / weight))
    return term(measure, weight) - terms


cdef inline void move_left(
    Measure measure, Sides* sides, Share* share, double weight
) noexcept nogil:
    cdef Share old = share[0]
    share.left, share.right = old.left + weight, old.right - weight
    share.left_term, share.right_term = term(measure, share.left), term(measure, share.right)
    sides.left += weight
    sides.right -= weight
    sides.left_terms += share.left_term - old.left_term
    sides.right_terms += share.right_term - old.right_term


cdef inline double ratio(const Candidate* candidate) noexcept nogil:
    return candidate.gain / candidate.spread if candidate.spread > 0 else 0


@cython.final
cdef class Search:
    cdef bint c45, by_ratio
    cdef double min_leaf, n_declared
    cdef const uint8_t[::1] branching, averaged
    cdef const Column* columns
    cdef Py_ssize_t n_features
    cdef Measure measure
    cdef Thresholds thresholds

    cdef Tally tally     # of the node
    cdef double weight   # of the node
    cdef Cells cells
    cdef Share* shares   # by place in the tally
    cdef Candidate* candidates

    def __cinit__(self, Table table, Rows rows, n_classes, method):
        cdef Py_ssize_t weight, n_terms = min(<Py_ssize_t>MAX_TERMS, 2 * table.n_rows)
        self.c45, self.by_ratio = method.c45, method.criterion == "gain_ratio"
        self.min_leaf, self.n_declared = method.min_leaf, method.n_declared_classes
        self.branching = method.branching.view(np.uint8)
        self.columns, self.n_features = table.columns, table.n_features
        if self.c45:
            self.averaged, self.thresholds = method.averaged.view(np.uint8), Thresholds(table)
        self.tally, self.cells = rows.tally, Cells(rows)
        resize(&self.shares, n_classes, sizeof(Share))
        resize(&self.candidates, self.n_features, sizeof(Candidate))
        resize(&self.measure.terms, n_terms, sizeof(double))
        self.measure.gini, self.measure.n_terms = method.criterion == "gini", n_terms
        for weight in range(n_terms):
            self.measure.terms[weight] = weighted_log(weight)

    def __dealloc__(self):
        free(self.shares)
        free(self.candidates)
        free(self.measure.terms)

    cdef bint begin(self, const Entry* entries, Span node) noexcept nogil:
        """Start on the node whose classes are in the tally, unless it must be a leaf."""
        self.weight = self.tally.total()
        if self.tally.errors() < SMALL or not at_least(self.weight, 2 * self.min_leaf):
            return False
        self.cells.take(entries, node, self.tally)
        return True

    cdef void try_feature(self, Py_ssize_t feature) noexcept nogil:
        cdef Candidate* candidate = self.candidates + feature
        candidate.found, candidate.gain = False, 0
        if not self.cells.read(self.columns[feature]):
            return
        if self.branching[feature]:
            self.try_branches(candidate)
        elif self.c45:
            self.try_c45_threshold(candidate, feature)
        else:
            self.try_id3_threshold(candidate)

    cdef Sides all_right(self, Py_ssize_t n_cells) noexcept nogil:
        """Put the rows of the first cells on the right of a threshold, and none on the left."""
        cdef Sides sides = Sides(0, 0, 0, 0)
        cdef Py_ssize_t i
        for i in range(self.tally.size):
            self.shares[i] = Share(0, self.tally.weights[i], 0, 0)
        for i in range(n_cells, self.cells.size):
            self.shares[self.cells.cells[i].place].right -= self.cells.cells[i].weight
        for i in range(self.tally.size):
            self.shares[i].right_term = term(self.measure, self.shares[i].right)
            sides.right += self.shares[i].right
            sides.right_terms += self.shares[i].right_term
        return sides

    cdef double spread(self, double known, double size_terms) noexcept nogil:
        """The entropy of the branches' sizes, with the missing values as one more."""
        cdef double bits = term(self.measure, self.weight) - size_terms
        bits -= term(self.measure, self.weight - known)
        return bits / self.weight if bits >= SMALL else 0

    cdef void try_branches(self, Candidate* candidate) noexcept nogil:
        cdef const Cell* cells = self.cells.cells
        cdef Py_ssize_t i, start = 0, end = 0, n = self.cells.n_known, n_large = 0
        cdef Sides known = self.all_right(n)
        cdef double removed = loss(self.measure, known.right, known.right_terms)
        cdef double weight, terms, size_terms = 0
        while end < n:
            start, weight, terms = end, 0, 0
            while end < n and cells[end].rank == cells[start].rank:
                self.shares[cells[end].place].left += cells[end].weight
                weight += cells[end].weight
                end += 1
            for i in range(start, end):
                terms += term(self.measure, self.shares[cells[i].place].left)
                self.shares[cells[i].place].left = 0
            removed -= loss(self.measure, weight, terms)
            size_terms += term(self.measure, weight)
            n_large += at_least(weight, self.min_leaf)
        candidate.found, candidate.missing = n_large >= 2, SHARE if self.c45 else STOP
        if fabs(removed) * known.right >= SMALL * self.weight:
            candidate.gain = removed / self.weight
        candidate.spread = self.spread(known.right, size_terms)

    cdef Py_ssize_t scan(
        self, Candidate* best, Sides sides, Py_ssize_t n_cells, double min_side, const Column* close
    ) noexcept nogil:
        """Move the first cells left, and keep any threshold between them that beats `best`.

        `close` is the column, if its values may be too close to part. Returns how many
        thresholds were legal.
        """
        cdef const Cell* cells = self.cells.cells
        cdef Measure measure = self.measure
        cdef double known = sides.left + sides.right, terms = 0, after, left = 0
        cdef Py_ssize_t i, chosen = -1, n_legal = 0
        for i in range(self.tally.size):
            if sides.left:
                terms += term(measure, self.shares[i].left + self.shares[i].right)
        cdef double before = loss(measure, known, terms if sides.left else sides.right_terms)
        cdef double step = self.weight * (SMALL if self.c45 else TIE)
        cdef double to_beat = before - best.gain * self.weight - step
        for i in range(n_cells - 1):
            move_left(measure, &sides, self.shares + cells[i].place, cells[i].weight)
            if cells[i].rank == cells[i + 1].rank or not at_least(sides.left, min_side):
                continue
            if not at_least(sides.right, min_side):
                break
            if close and not has_room(close, cells[i].rank, cells[i + 1].rank):
                continue
            n_legal += 1
            after = loss(measure, sides.left, sides.left_terms)
            after += loss(measure, sides.right, sides.right_terms)
            if after < to_beat:
                chosen, left, to_beat = i, sides.left, after - step
        if chosen >= 0:
            best.found, best.low, best.high = True, cells[chosen].rank, cells[chosen + 1].rank
            best.gain = (before - to_beat - step) / self.weight
            best.spread = self.spread(known, term(measure, left) + term(measure, known - left))
            best.missing = GO_LEFT if left > known - left else GO_RIGHT
        return n_legal

    cdef void try_id3_threshold(self, Candidate* candidate) noexcept nogil:
        """Missing values go to the side where they gain more, or if there are none, the heavier."""
        cdef const Cell* cells = self.cells.cells
        cdef Py_ssize_t i, n_known = self.cells.n_known, n = self.cells.size
        self.scan(candidate, self.all_right(n), min(n_known + 1, n), self.min_leaf, NULL)
        if n_known == n:
            return
        cdef double gain_right = candidate.gain
        cdef Sides sides = self.all_right(n)
        for i in range(n_known, n):
            move_left(self.measure, &sides, self.shares + cells[i].place, cells[i].weight)
        self.scan(candidate, sides, n_known, self.min_leaf, NULL)
        candidate.missing = GO_LEFT if candidate.gain > gain_right else GO_RIGHT

    cdef void try_c45_threshold(self, Candidate* candidate, Py_ssize_t feature) noexcept nogil:
        """The gain on the known values, less the bits that it takes to name the threshold."""
        cdef Sides sides = self.all_right(self.cells.n_known)
        cdef double min_side = SIDE_SHARE * sides.right / self.n_declared
        min_side = self.min_leaf if at_least(self.min_leaf, min_side) else min(min_side, SIDE_CAP)
        if not at_least(self.cells.n_known_rows, 2 * min_side):  # J48 counts rows here, not weight
            return
        cdef const Column* close = NULL
        if self.thresholds.spacing[feature] == CLOSE:
            close = self.columns + feature
        cdef Py_ssize_t n_legal = self.scan(candidate, sides, self.cells.n_known, min_side, close)
        if candidate.found:
            candidate.gain -= log2(n_legal) / self.weight
            candidate.found, candidate.missing = candidate.gain >= SMALL, SHARE

    cdef double least_gain(self) noexcept nogil:
        """The gain that a split needs in order to compete."""
        cdef double total = 0
        cdef Py_ssize_t feature, n = 0
        if not self.c45:
            return SMALL
        for feature in range(self.n_features):
            if self.candidates[feature].found and self.averaged[feature]:
                total += self.candidates[feature].gain
                n += 1
        return total / n - AVERAGE_SLACK if n else INFINITY

    cdef int choose(self, Test* test) except -1 nogil:
        """Fill in the best test, once all features have been tried. It is LEAF if none will do."""
        cdef double score, best_score = 0, least = self.least_gain()
        cdef Py_ssize_t feature, chosen = -1
        cdef const Candidate* candidate
        for feature in range(self.n_features):
            candidate = self.candidates + feature
            if candidate.found and candidate.gain >= least:
                score = ratio(candidate) if self.by_ratio else candidate.gain
                if score - best_score > (SMALL if self.c45 else TIE):
                    chosen, best_score = feature, score
        test[0] = no_test()
        if chosen < 0:
            return 0
        candidate = self.candidates + chosen
        test.feature, test.missing = chosen, candidate.missing
        test.kind = BRANCHES if self.branching[chosen] else EXACT
        if test.kind == EXACT and self.c45:
            self.thresholds.place(test, candidate.low, candidate.high)
        elif test.kind == EXACT:
            test.cut = candidate.low
            test.threshold = midpoint(self.columns + chosen, candidate.low, candidate.high)
        return 0
