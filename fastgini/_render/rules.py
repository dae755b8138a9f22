"""A tree as one record for each leaf."""

from __future__ import annotations

from typing import Any

from fastgini._core.records import Missing
from fastgini._render.branches import Branch, Condition, Levels, Span, others, walk
from fastgini._render.outline import Outline
from fastgini._render.words import Words

#: More empty branches of one node than this share a rule, so that the rules of a column with
#: very many categories do not number nodes x categories.
MAX_EMPTY = 255

#: By feature, what a path asks of it: in words, and as a record.
Path = dict[int, tuple[str, dict[str, Any]]]


def to_rules(words: Words, stops: bool) -> list[dict[str, Any]]:
    outline = words.outline
    rules = []
    paths: list[Path] = []  # one for each depth down to the current branch
    for branch in walk(outline, MAX_EMPTY):
        del paths[branch.depth :]
        paths.append({} if branch.merged is None else _extended(words, paths[-1], branch.merged))
        if branch.empty or not outline.children(branch.node):
            rules.append(_rule(outline, branch, paths[-1]))
        elif stops and outline.missing[branch.node] == Missing.STOP:
            feature = outline.feature[branch.node]
            if feature not in paths[-1]:  # or such rows have stopped further up
                path = _extended(words, paths[-1], Levels(feature, (), True))
                rules.append(_rule(outline, branch._replace(empty=True), path))
    return rules


def _extended(words: Words, path: Path, condition: Condition) -> Path:
    text = words.condition(condition)
    text = f"({text})" if words.or_missing(condition) else text
    return {**path, condition.feature: (text, _record(words.outline, condition))}


def _rule(outline: Outline, branch: Branch, path: Path) -> dict[str, Any]:
    node = branch.node
    texts, records = zip(*path.values(), strict=True) if path else (["always"], [])
    return {
        "node": node,
        "rule": " and ".join(texts),
        "class": outline.subject.classes[outline.label[node]],
        "support": 0.0 if branch.empty else outline.weight[node],
        "confidence": outline.confidence[node],
        "conditions": list(records),
    }


def _record(outline: Outline, condition: Condition) -> dict[str, Any]:
    subject, feature = outline.subject, condition.feature
    record: dict[str, Any] = {"feature": subject.name(feature), "position": feature}
    if isinstance(condition, Span):
        column = subject.schema.feature(feature)
        for key, node in ("above", condition.low), ("at_most", condition.high):
            if node is not None:
                record[key] = column.describe(outline.boundary[node])
    else:
        levels = subject.levels(feature) or ()
        codes, negated = condition.codes, condition.negated
        if condition.missing and subject.schema.feature(feature).levels is not None:
            # Unseen categories go with the missing values, and only "not_in" can hold them.
            codes, negated = others(codes, range(len(levels))), True
        record["not_in" if negated else "in"] = [levels[code] for code in codes]
    record["missing"] = condition.missing
    return record
