# The open nodes: a stack for depth-first growth, and a heap of ready splits for best-first.

cdef struct Split:
    Node left, right
    double improvement  # 0 in a leaf
    bint is_leaf

cdef struct Vector:
    # A list that doubles its memory when it is full.
    void* items
    Py_ssize_t size, capacity


cdef inline void* extend(Vector* vector, Py_ssize_t n, Py_ssize_t item_size) except NULL nogil:
    """Make the list n items longer, and return the first of them."""
    if vector.size + n > vector.capacity:
        resize(&vector.items, 2 * (vector.size + n) + 64, item_size)
        vector.capacity = 2 * (vector.size + n) + 64
    vector.size += n
    return <char*>vector.items + (vector.size - n) * item_size


# scikit-learn's order among equal improvements is that of C++'s push_heap and pop_heap, which
# these two follow.

cdef void sift_up(Split* heap, Py_ssize_t hole, Split split) noexcept nogil:
    while hole and heap[(hole - 1) // 2].improvement < split.improvement:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = split


cdef int push_split(Vector* frontier, Split split) except -1 nogil:
    extend(frontier, 1, sizeof(Split))
    sift_up(<Split*>frontier.items, frontier.size - 1, split)
    return 0


cdef Split pop_split(Vector* frontier) noexcept nogil:
    """Take the top; sink the hole to the bottom, right on a tie; raise the last item from there."""
    cdef Split* heap = <Split*>frontier.items
    cdef Split top = heap[0]
    cdef Py_ssize_t hole = 0, child = 1
    frontier.size -= 1
    while child < frontier.size:
        if child + 1 < frontier.size and not heap[child + 1].improvement < heap[child].improvement:
            child += 1
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    sift_up(heap, hole, heap[frontier.size])
    return top
