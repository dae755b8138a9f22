"""A tree as indented text."""

from __future__ import annotations

from fastgini._render.branches import LEAF, Branch, walk
from fastgini._render.words import Words, amount, counted, percent

#: More empty branches of one node than this share a line.
MAX_EMPTY = 12


def to_text(words: Words, spacing: int, show_weights: bool) -> str:
    outline = words.outline
    indent, twig = "|" + " " * spacing, "|" + "-" * spacing + " "
    lines = []
    for branch in walk(outline, MAX_EMPTY):
        if branch.test is not None:
            lines.append(indent * (branch.depth - 1) + twig + words.condition(branch.test))
        if branch.empty or not outline.children(branch.node):
            lines.append(indent * branch.depth + twig + _ending(words, branch, show_weights))
    return "\n".join([*lines, *words.notes(), ""])


def _ending(words: Words, branch: Branch, show_weights: bool) -> str:
    outline, node = words.outline, branch.node
    label = words.label(outline.label[node])
    if branch.empty:
        return f"class: {label} (no rows)"
    facts = f"{percent(outline.confidence[node])} of {words.size(node)}"
    if show_weights:
        weights = (f"{words.label(k)}: {amount(w)}" for k, w in outline.class_weights[node])
        facts += "; " + ", ".join(weights)
    if outline.kind[node] == LEAF:
        return f"class: {label} ({facts})"
    return f"... {counted(outline.n_hidden[node], 'more node')}, mostly {label} ({facts})"
