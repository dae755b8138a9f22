# Splitting a categorical column into two sets of categories. Missing rows are one category more.
#
# A cut's key says how to make its set again: the bits of a mask over the node's categories, the
# length of a prefix of an order of them (`missing_left` says which order), or a random seed.

cdef enum:
    MAX_ENUMERATED = 10   # categories up to which every subset is tried: 1,023 with missing rows
    POWER_STEPS = 8       # towards the principal component; the order settles long before it does

cdef struct Categories:
    Group* groups
    Py_ssize_t n
    bint enumerated


cdef Categories list_categories(Search* search, const Column* column) noexcept nogil:
    """The node's categories by rank, each with an entry for every class that it holds."""
    cdef const Problem* problem = search.problem
    cdef const count_t* classes = classes_of_rows(search)
    cdef const uint64_t* items = sorted_items(search, column)
    cdef count_t* entry_of_class = search.unstored
    cdef Group* group = NULL
    cdef Py_ssize_t i, c, index, output, n = 0, n_entries = 0
    for c in range(search.node.n_classes):
        entry_of_class[c] = -1
    for i in range(search.node.n_rows):
        if n == 0 or <int32_t>key_of(items[i]) != group.rank:
            group = search.groups + n
            group[0] = Group(0, key_of(items[i]), 0, n_entries, n_entries)
            n += 1
        index = owner_of(items[i])
        for output in range(problem.n_outputs):
            c = classes[index * problem.n_outputs + output]
            if entry_of_class[c] < group.first_entry:
                entry_of_class[c] = n_entries
                search.entries[n_entries] = Entry(c, 0)
                n_entries += 1
            search.entries[entry_of_class[c]].weight += search.weights[index]
        group.n_rows += 1
        group.end_entry = n_entries
    # For two classes the best set is a prefix of the order by class share, if it is legal.
    cdef bint order_is_exact = search.node.n_classes == 2 and (
        problem.rules.min_samples_leaf == 1 and problem.least_weight == 1
    )
    cdef bint few = n - (group.rank == column.missing) <= MAX_ENUMERATED
    return Categories(search.groups, n, few and not order_is_exact)


cdef inline Py_ssize_t move_group(Search* search, const Group* group, int sign) noexcept nogil:
    """Add a category to the left side, or with a sign of -1 take it away. Returns the rows."""
    cdef Py_ssize_t i
    for i in range(group.first_entry, group.end_entry):
        search.left[search.entries[i].klass] += sign * search.entries[i].weight
    return sign * group.n_rows


cdef double place_groups(Search* search, Categories categories) noexcept nogil:
    """Project each category's class shares on `search.direction`. Returns the weighted mean."""
    cdef Py_ssize_t g, i
    cdef Group* group
    cdef double along, weight, total = 0
    for g in range(categories.n):
        group, along, weight = categories.groups + g, 0, 0
        for i in range(group.first_entry, group.end_entry):
            along += search.direction[search.entries[i].klass] * search.entries[i].weight
            weight += search.entries[i].weight
        group.position = along / weight
        total += along
    return total / search.node.weight / search.problem.n_outputs


cdef void turn_direction(Search* search, Categories categories, double mean) noexcept nogil:
    """One step of power iteration on the weighted covariance of the class shares."""
    cdef Py_ssize_t g, i
    cdef Group* group
    cdef double largest = 0
    memset(search.direction, 0, search.node.n_classes * sizeof(double))
    for g in range(categories.n):
        group = categories.groups + g
        for i in range(group.first_entry, group.end_entry):
            search.direction[search.entries[i].klass] += (
                (group.position - mean) * search.entries[i].weight
            )
    for i in range(search.node.n_classes):
        largest = max(largest, fabs(search.direction[i]))
    for i in range(search.node.n_classes):
        search.direction[i] = search.direction[i] / largest if largest > 0 else i


cdef int compare_groups(const void* first, const void* second) noexcept nogil:
    cdef const Group* a = <const Group*>first
    cdef const Group* b = <const Group*>second
    if a.position != b.position:
        return -1 if a.position < b.position else 1
    return a.rank - b.rank


cdef void order_groups(Search* search, Categories categories, bint by_component) noexcept nogil:
    """Order by the share of the heaviest class, or by the shares' first principal component."""
    cdef Py_ssize_t c, heaviest = 0
    for c in range(search.node.n_classes):
        search.direction[c] = 0
        if search.runs[c].weight > search.runs[heaviest].weight:
            heaviest = c
    search.direction[heaviest] = 1
    cdef double mean = place_groups(search, categories)
    for c in range(POWER_STEPS if by_component else 0):
        turn_direction(search, categories, mean)
        mean = place_groups(search, categories)
    qsort(categories.groups, categories.n, sizeof(Group), compare_groups)


cdef void try_prefixes(
    Search* search, Py_ssize_t draw, Categories categories, bint by_component
) noexcept nogil:
    cdef Py_ssize_t g, rows = 0
    order_groups(search, categories, by_component)
    start_sweep(search)
    for g in range(categories.n - 1):
        rows += move_group(search, categories.groups + g, 1)
        judge_counts(search, Cut(draw, by_component, g, 0), rows)


cdef void search_subsets(Search* search, Py_ssize_t draw) noexcept nogil:
    cdef Categories categories = list_categories(search, drawn_column(search, draw))
    cdef Py_ssize_t step, g, mask = 0, rows = 0
    if not categories.enumerated:
        if search.node.n_classes > 2:
            try_prefixes(search, draw, categories, True)
        try_prefixes(search, draw, categories, False)
        return
    start_sweep(search)
    for step in range(1, 1 << (categories.n - 1)):  # a Gray code: each step moves one category
        g = lowest_bit(step)
        mask ^= 1 << g
        rows += move_group(search, categories.groups + g, 1 if mask >> g & 1 else -1)
        judge_counts(search, Cut(draw, False, mask, 0), rows)


cdef void toss_groups(Categories categories, uint32_t seed) noexcept nogil:
    """Set each category's position to 0 for left or 1 for right, at random but not all alike."""
    cdef Py_ssize_t g, n_right = 0
    for g in range(categories.n):
        categories.groups[g].position = next_random(&seed) >> 15 & 1
        n_right += categories.groups[g].position == 1
    if n_right == 0 or n_right == categories.n:
        categories.groups[next_random(&seed) % categories.n].position = n_right == 0


cdef void try_random_subset(Search* search, Py_ssize_t draw, uint32_t seed) noexcept nogil:
    cdef Categories categories = list_categories(search, drawn_column(search, draw))
    cdef Py_ssize_t g, rows = 0
    toss_groups(categories, seed)
    start_sweep(search)
    for g in range(categories.n):
        if categories.groups[g].position == 0:
            rows += move_group(search, categories.groups + g, 1)
    judge_counts(search, Cut(draw, False, seed, 0), rows)


cdef Categories best_subset(Search* search) noexcept nogil:
    """The best cut's categories by rank, at position 0 if they go left and 1 if they go right.

    The side with fewer rows is made the left one, so categories that the node never saw can go
    right with most of its rows.
    """
    cdef Categories categories = list_categories(search, drawn_column(search, search.best.draw))
    cdef Group* groups = categories.groups
    cdef Py_ssize_t g, left_rows = 0, key = search.best.key
    if search.problem.rules.random:
        toss_groups(categories, key)
    elif categories.enumerated:
        for g in range(categories.n):
            groups[g].position = not key >> g & 1
    else:
        order_groups(search, categories, search.best.missing_left)
        for g in range(categories.n):
            groups[g].position = groups[g].rank + (0.0 if g <= key else 0.5)
        qsort(groups, categories.n, sizeof(Group), compare_groups)
        for g in range(categories.n):
            groups[g].position = groups[g].position > groups[g].rank
    for g in range(categories.n):
        left_rows += groups[g].n_rows if groups[g].position == 0 else 0
    if 2 * left_rows + (groups[0].position == 1) > search.node.n_rows:
        for g in range(categories.n):
            groups[g].position = 1 - groups[g].position
        for g in range(search.node.n_classes):
            search.best_left[g] = search.runs[g].weight - search.best_left[g]
    return categories
