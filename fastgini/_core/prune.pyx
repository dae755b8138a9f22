"""Weakest-link pruning of a binary tree.

A node's *risk* is its impurity times its share of the weight, and its *alpha* is the risk that
cutting its branch adds for each leaf removed. Every node knows the weakest link in its branch,
so a cut costs one walk to the root. Sums run in scikit-learn's order, which settles its ties.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from fastgini._core.records cimport NodeRecord

import numpy as np


cdef struct Link:
    double alpha
    int32_t node  # -1 where the branch is one leaf


cdef struct Branch:
    Link weakest
    double risk       # of the node as a leaf
    double leaf_risk  # of its leaves together
    int32_t n_leaves, parent, left, right


cdef inline Link weaker(Link a, Link b) noexcept nogil:
    return b if b.alpha < a.alpha or (b.alpha == a.alpha and b.node < a.node) else a


cdef inline void find_weakest(Branch* branches, int32_t node) noexcept nogil:
    cdef Branch* branch = &branches[node]
    cdef Link own
    if branch.n_leaves == 1:
        branch.weakest = Link(INFINITY, -1)
    else:
        own = Link((branch.risk - branch.leaf_risk) / (branch.n_leaves - 1), node)
        branch.weakest = weaker(
            own, weaker(branches[branch.left].weakest, branches[branch.right].weakest)
        )


cdef void measure(Branch* branches, const NodeRecord[::1] nodes,
                  const double[::1] risk) noexcept nogil:
    cdef int32_t node, above, n = nodes.shape[0]
    for node in range(n):
        above = nodes[node].parent
        branches[node] = Branch(Link(INFINITY, -1), risk[node], 0, 0, above, -1, -1)
        if above >= 0 and branches[above].left < 0:
            branches[above].left = node
        elif above >= 0:
            branches[above].right = node
    for node in range(n):
        above = node if branches[node].left < 0 else -1
        while above >= 0:
            branches[above].leaf_risk += risk[node]
            branches[above].n_leaves += 1
            above = branches[above].parent
    for node in range(n - 1, -1, -1):
        find_weakest(branches, node)


cdef void cut(Branch* branches, int32_t node) noexcept nogil:
    cdef double added = branches[node].risk - branches[node].leaf_risk
    cdef int32_t removed = branches[node].n_leaves - 1
    cdef int32_t above = node
    while above >= 0:
        branches[above].n_leaves -= removed
        if above == node:
            branches[above].leaf_risk = branches[above].risk
        else:
            branches[above].leaf_risk += added
        find_weakest(branches, above)
        above = branches[above].parent


def weakest_links(const NodeRecord[::1] nodes, const double[::1] risk, double max_alpha):
    """Cut the weakest link for as long as its alpha is at most `max_alpha`.

    Returns the alphas and the tree's risks, from the whole tree on, then two masks of the last
    tree's nodes: its leaves, and all that it keeps.
    """
    cdef Py_ssize_t node, n = nodes.shape[0], steps = 1
    alphas, risks = np.zeros(n // 2 + 1), np.zeros(n // 2 + 1)
    leaves, keeps = np.empty(n, np.uint8), np.empty(n, np.uint8)
    cdef double[::1] alpha = alphas, total = risks
    cdef uint8_t[::1] is_leaf = leaves, kept = keeps
    cdef double[::1] memory = np.empty(n * sizeof(Branch) // sizeof(double))
    cdef Branch* branches = <Branch*> &memory[0]
    cdef int32_t above
    with nogil:
        measure(branches, nodes, risk)
        total[0] = branches[0].leaf_risk
        while branches[0].weakest.node >= 0 and branches[0].weakest.alpha <= max_alpha:
            alpha[steps] = branches[0].weakest.alpha
            cut(branches, branches[0].weakest.node)
            total[steps] = branches[0].leaf_risk
            steps += 1
        for node in range(n):
            above = branches[node].parent
            kept[node] = above < 0 or (kept[above] and not is_leaf[above])
            is_leaf[node] = kept[node] and branches[node].n_leaves == 1
    return alphas[:steps], risks[:steps], leaves.view(bool), keeps.view(bool)
