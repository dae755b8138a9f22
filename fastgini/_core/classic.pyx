"""Grows the trees of ID3 and C4.5, and prunes C4.5's as it goes.

One depth-first walk does it all. It writes nodes in preorder on a stack, so that the subtree just
finished is on top, and pruning it is a pop. To learn what raising a node's largest branch would
give, the walk sends the node's rows down a copy of that branch, which it writes above the original.
"""

cimport cython
from libc.math cimport INFINITY, fabs, log2, nextafter, pow, sqrt
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from fastgini._core.buffers cimport resize
from fastgini._core.records cimport (
    BRANCHES,
    EXACT,
    GO_LEFT,
    GO_RIGHT,
    LEAF,
    SHARE,
    STOP,
    CategoryRecord,
    CountRecord,
    NodeRecord,
)
from fastgini._core.sorting cimport item_of, key_of, owner_of, sort_items
from fastgini._core.table cimport Column, Table, rank_at, value_of

import numpy as np

from fastgini._core.records import CATEGORY, COUNT, NODE

# Weka takes weights, gains and values that are closer than this for equal.
cdef double SMALL = 1e-6
# C4.5 drops a subtree that saves no more training errors than this.
cdef double COLLAPSE_SLACK = 1e-3
# Pruning prefers the smaller tree unless it is expected to make this many more errors.
cdef double PRUNE_SLACK = 0.1


cdef inline bint at_least(double value, double bound) noexcept nogil:
    return bound - value < SMALL


include "classic/rows.pxi"
include "classic/cells.pxi"
include "classic/thresholds.pxi"
include "classic/search.pxi"
include "classic/errors.pxi"

cdef enum:  # why a subtree is walked
    GROW         # to search for its tests
    RAISE        # to keep a copy of its guide, with new rows, and prune that
    TRY          # to learn the errors that its guide would make on new rows
    TRY_FURTHER  # to learn how many more its guide would make with further rows beside its own

cdef enum:  # what an open node does next
    ENTER, SEARCH, DESCEND, JUDGE, REPLACE

cdef struct Node:
    Test test
    int32_t branch            # which of its parent's it is
    int32_t rows
    bint shares               # some of its rows go to every child
    Py_ssize_t size           # its next sibling is this many nodes on
    Py_ssize_t first_count    # its leaves' counts start here
    Py_ssize_t n_counts
    double expected           # errors of its leaves on new rows
    double grown_errors       # errors of its leaves on the training rows, before any pruning

cdef struct Visit:
    int purpose, stage
    Span span
    Py_ssize_t node
    Py_ssize_t guide          # the node that this one copies, or -1
    Py_ssize_t next_guide     # the first of the guide's children that has not been passed
    Py_ssize_t feature        # the next to try
    Fork fork
    Py_ssize_t n_children
    Py_ssize_t largest        # the heaviest child
    Span largest_span
    double largest_weight
    double as_leaf            # the errors to expect if this node were a leaf
    Py_ssize_t copy           # the root of the copy of the largest child
    bint further              # the copy was made by TRY_FURTHER


@cython.final
cdef class Grower:
    """Grower(table, labels, weights, n_classes, method)

    The table is dense and sorted, with rounding="never". Every weight is above 0.
    `method` is a `_tree.classic.Method`.
    """

    cdef Table table
    cdef Rows rows
    cdef Tally tally
    cdef Search search
    cdef bint collapse, prune
    cdef Confidence confidence
    cdef Py_ssize_t work

    cdef Node* nodes
    cdef CountRecord* counts
    cdef Visit* visits  # the open nodes, from the root down
    cdef Py_ssize_t n_nodes, n_counts, depth, node_room, count_room, visit_room

    def __cinit__(self, Table table, labels, weights, n_classes, method):
        self.table, self.rows = table, Rows(table, labels, weights, n_classes)
        self.tally, self.search = self.rows.tally, Search(table, self.rows, n_classes, method)
        self.collapse, self.prune = method.c45, method.confidence is not None
        if self.prune:
            self.confidence.level, self.confidence.deviate = method.confidence
        self.push(GROW, Span(0, table.n_rows), -1, 0)

    def __dealloc__(self):
        free(self.nodes)
        free(self.counts)
        free(self.visits)

    def advance(self, Py_ssize_t work):
        """Go on until about `work` values have been read. Returns whether the tree is finished."""
        self.work = 0
        with nogil:
            while self.depth and self.work < work:
                self.step()
        return self.depth == 0

    def close_columns(self):
        """The columns in which C4.5 met values too close to put a threshold between."""
        if not self.search.c45:
            return []
        return np.flatnonzero(np.asarray(self.search.thresholds.spacing) != APART).tolist()

    def records(self):
        """The finished tree's nodes, in preorder; its counts, by node; and its categories."""
        cdef Py_ssize_t i, child, n_categories = 0
        cdef const Node* node
        result = np.zeros(self.n_nodes, NODE), np.zeros(self.n_counts, COUNT)
        listed = np.empty(self.n_nodes, CATEGORY)
        cdef NodeRecord[::1] nodes = result[0]
        cdef CountRecord[::1] counts = result[1]
        cdef CategoryRecord[::1] categories = listed
        nodes[0].parent = -1
        for i in range(self.n_nodes):
            node = self.nodes + i
            nodes[i].kind, nodes[i].feature = node.test.kind, node.test.feature
            nodes[i].threshold, nodes[i].missing = node.test.threshold, node.test.missing
            nodes[i].rows = node.rows
            for child in range(node.first_count, node.first_count + node.n_counts):
                counts[child] = CountRecord(i, self.counts[child].label, self.counts[child].weight)
            child = i + 1
            while child < i + node.size:
                nodes[child].parent = i
                if node.test.kind == BRANCHES:
                    categories[n_categories] = CategoryRecord(i, self.code_of(node, child))
                    n_categories += 1
                child += self.nodes[child].size
        return *result, listed[:n_categories].copy()

    cdef int32_t code_of(self, const Node* parent, Py_ssize_t child) noexcept:
        return <int32_t>value_of(self.table.columns + parent.test.feature, self.nodes[child].branch)

    cdef int step(self) except -1 nogil:
        # With room for one more of each, no step moves the nodes or the visits.
        reserve(&self.visits, &self.visit_room, self.depth + 1, sizeof(Visit))
        reserve(&self.nodes, &self.node_room, self.n_nodes + 1, sizeof(Node))
        cdef Visit* visit = self.visits + self.depth - 1
        self.work += length(visit.fork.child if visit.stage == DESCEND else visit.span) + 1
        if visit.stage == ENTER:
            return self.enter(visit)
        if visit.stage == SEARCH:
            return self.search_on(visit)
        if visit.stage == DESCEND:
            return self.descend(visit)
        if visit.stage == JUDGE:
            return self.judge(visit)
        return self.replace(visit)

    cdef int push(self, int purpose, Span span, Py_ssize_t guide, int32_t branch) except -1 nogil:
        """Open a new node, as a leaf without counts."""
        reserve(&self.visits, &self.visit_room, self.depth + 1, sizeof(Visit))
        reserve(&self.nodes, &self.node_room, self.n_nodes + 1, sizeof(Node))
        cdef Visit* visit = self.visits + self.depth
        memset(visit, 0, sizeof(Visit))
        visit.purpose, visit.stage, visit.span = purpose, ENTER, span
        visit.node, visit.guide, visit.next_guide = self.n_nodes, guide, guide + 1
        cdef Node* node = self.nodes + visit.node
        memset(node, 0, sizeof(Node))
        node.test, node.branch, node.rows = no_test(), branch, length(span)
        node.first_count = self.n_counts
        self.n_nodes += 1
        self.depth += 1
        return 0

    cdef int pop(self) except -1 nogil:
        """Close the deepest open node, and add what it found to its parent."""
        self.depth -= 1
        cdef Py_ssize_t index = self.visits[self.depth].node
        cdef Node* node = self.nodes + index
        node.size = self.n_nodes - index
        if self.depth == 0 or self.visits[self.depth - 1].stage != DESCEND:
            return 0
        cdef Visit* above = self.visits + self.depth - 1
        self.nodes[above.node].expected += node.expected
        self.nodes[above.node].grown_errors += node.grown_errors
        above.n_children += 1
        if at_least(above.fork.child_weight, above.largest_weight):  # the last one wins a tie
            above.largest, above.largest_span = index, above.fork.child
            above.largest_weight = above.fork.child_weight
        return 0

    cdef int enter(self, Visit* visit) except -1 nogil:
        if visit.guide >= 0 and self.nodes[visit.guide].test.kind != LEAF:
            return self.split(visit, self.nodes[visit.guide].test)
        self.tally.count(self.rows.entries, visit.span)
        if visit.purpose == GROW and self.search.begin(self.rows.entries, visit.span):
            visit.stage = SEARCH
            return 0
        return self.end_as_new_leaf(visit)

    cdef int search_on(self, Visit* visit) except -1 nogil:
        cdef Test test
        self.search.try_feature(visit.feature)
        visit.feature += 1
        if visit.feature < self.table.n_features:
            return 0
        self.search.choose(&test)
        return self.end_as_new_leaf(visit) if test.kind == LEAF else self.split(visit, test)

    cdef int split(self, Visit* visit, Test test) except -1 nogil:
        cdef Node* node = self.nodes + visit.node
        self.rows.open(&visit.fork, test, visit.span)
        node.test, node.shares, visit.stage = test, visit.fork.n_parked > 0, DESCEND
        if visit.purpose == TRY_FURTHER and (node.shares or self.nodes[visit.guide].shares):
            # The further rows would change the shares of the guide's own, so give up.
            self.rows.unpark(&visit.fork, visit.span.start)
            node.expected = INFINITY
            return self.pop()
        return 0

    cdef int descend(self, Visit* visit) except -1 nogil:
        cdef Fork* fork = &visit.fork
        if not self.rows.next_child(fork):
            return self.pop() if visit.purpose >= TRY or not self.collapse else self.review(visit)
        if fork.child_weight < SMALL:  # scraps of shared rows, which count as an empty branch
            return 0
        return self.push(visit.purpose, fork.child, self.guide_for(visit), fork.branch)

    cdef Py_ssize_t guide_for(self, Visit* visit) noexcept nogil:
        """The child that the node's guide has on the current branch, or -1."""
        if visit.guide < 0:
            return -1
        cdef Py_ssize_t end = visit.guide + self.nodes[visit.guide].size
        while visit.next_guide < end and self.nodes[visit.next_guide].branch < visit.fork.branch:
            visit.next_guide += self.nodes[visit.next_guide].size
        if visit.next_guide < end and self.nodes[visit.next_guide].branch == visit.fork.branch:
            return visit.next_guide
        return -1

    cdef double expected_in_tally(self) noexcept nogil:
        if not self.prune:
            return 0
        return expected_errors(self.confidence, self.tally.total(), self.tally.errors())

    cdef int end_as_new_leaf(self, Visit* visit) except -1 nogil:
        """Close a node that never had children. Its rows are in the tally."""
        cdef Node* node = self.nodes + visit.node
        cdef const Node* guide
        cdef Py_ssize_t i
        if visit.purpose < TRY:
            node.grown_errors = self.tally.errors()
            return self.end_as_leaf(visit)
        if visit.purpose == TRY_FURTHER and visit.guide >= 0:
            guide = self.nodes + visit.guide
            for i in range(guide.first_count, guide.first_count + guide.n_counts):
                self.tally.add(self.counts[i].label, self.counts[i].weight)
            node.expected = -guide.expected
        node.expected += self.expected_in_tally()
        return self.pop()

    cdef int end_as_leaf(self, Visit* visit) except -1 nogil:
        """Close a node as a leaf, dropping all that is below it. Its rows are in the tally."""
        cdef Node* node = self.nodes + visit.node
        cdef Py_ssize_t i
        node.test, node.n_counts = no_test(), self.tally.size
        self.n_nodes, self.n_counts = visit.node + 1, node.first_count + node.n_counts
        reserve(&self.counts, &self.count_room, self.n_counts, sizeof(CountRecord))
        cdef CountRecord* counts = self.counts + node.first_count
        for i in range(node.n_counts):
            counts[i] = CountRecord(0, self.tally.labels[i], self.tally.weights[i])
        node.expected = self.expected_in_tally()
        return self.pop()

    cdef int review(self, Visit* visit) except -1 nogil:
        """Decide whether a node of C4.5 keeps the children that are now finished."""
        cdef const Node* node = self.nodes + visit.node
        self.work += length(visit.span)
        self.tally.count(self.rows.entries, visit.span)
        if visit.n_children < 2 or (
            visit.purpose == GROW and node.grown_errors >= self.tally.errors() - COLLAPSE_SLACK
        ):
            return self.end_as_leaf(visit)
        if not self.prune:
            return self.pop()
        visit.as_leaf = self.expected_in_tally()
        if self.nodes[visit.largest].test.kind == LEAF:
            return self.prune_or_raise(visit, visit.as_leaf)
        # Sending down only the rows that the branch lacks keeps a deep tree from costing its
        # depth squared for every row.
        visit.stage, visit.copy, visit.further = JUDGE, self.n_nodes, not node.shares
        if node.shares:
            return self.push(TRY, visit.span, visit.largest, 0)
        cdef Span others = self.rows.all_but(visit.span, visit.largest_span)
        return self.push(TRY_FURTHER, others, visit.largest, 0)

    cdef int judge(self, Visit* visit) except -1 nogil:
        """Read the result of trying the largest branch."""
        cdef double if_raised = self.nodes[visit.copy].expected
        self.n_nodes = visit.copy
        if visit.further and if_raised == INFINITY:
            visit.further = False
            return self.push(TRY, visit.span, visit.largest, 0)
        if visit.further:
            if_raised += self.nodes[visit.largest].expected
        return self.prune_or_raise(visit, if_raised)

    cdef int prune_or_raise(self, Visit* visit, double if_raised) except -1 nogil:
        cdef const Node* node = self.nodes + visit.node
        if at_least(min(node.expected, if_raised) + PRUNE_SLACK, visit.as_leaf):
            self.tally.count(self.rows.entries, visit.span)
            return self.end_as_leaf(visit)
        if not at_least(node.expected + PRUNE_SLACK, if_raised):
            return self.pop()
        # The copy's counts take the place of the subtree's, which nothing reads again.
        visit.stage, self.n_counts = REPLACE, node.first_count
        return self.push(RAISE, visit.span, visit.largest, node.branch)

    cdef int replace(self, Visit* visit) except -1 nogil:
        """Put the finished copy of the largest branch in the node's place."""
        cdef Py_ssize_t size = self.n_nodes - visit.copy
        self.nodes[visit.copy].grown_errors = self.nodes[visit.node].grown_errors
        memmove(self.nodes + visit.node, self.nodes + visit.copy, size * sizeof(Node))
        self.n_nodes = visit.node + size
        return self.pop()
