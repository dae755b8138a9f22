"""Conditions and nodes in words, for every export that people read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from fastgini._core.records import Missing
from fastgini._data.values import label_order
from fastgini._render.branches import Condition, Levels, Span, others
from fastgini._render.outline import Outline
from fastgini._render.thresholds import threshold_text

#: A longer list of categories is given by those that it lacks, if they are fewer.
MAX_PLAIN_LEVELS = 12
#: Characters that would break a line or that XML forbids, and halves of surrogate pairs.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
#: A category that could be misread among others, or as a missing value.
AMBIGUOUS = re.compile(r"^$|^\s|\s$|[,{}]|(^| or )missing$")
NOTES = {
    Missing.SHARE: "A row with a missing or unseen value is shared between the branches.",
    Missing.STOP: "A missing or unseen category gets the class of the node that tests it.",
}


def printable(value: Any) -> str:
    """The user's text as typed, on one line."""
    text = str(value)
    return text if text.isprintable() else UNPRINTABLE.sub(lambda m: ascii(m[0])[1:-1], text)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def amount(weight: float) -> str:
    return f"{weight:,.2f}".rstrip("0").rstrip(".") if 1 <= weight < 1e15 else f"{weight:.3g}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if share >= 0.9995:
        return ">99.9%" if share < 1 - 1e-12 else "100%"
    return "<0.1%" if 0 < share < 0.0005 else f"{100 * share:.1f}".removesuffix(".0") + "%"


class Words:
    """Names and thresholds are worked out once each."""

    def __init__(
        self,
        outline: Outline,
        decimals: int | None = None,
        show_missing: bool = True,
        at_most: str = "<=",
        max_levels: int | None = None,
    ) -> None:
        self.outline = outline
        self._subject = outline.subject
        self._decimals, self._show_missing = decimals, show_missing
        self._at_most, self._max_levels = at_most, max_levels
        self._names: dict[int, str] = {}
        self._thresholds: dict[int, str] = {}

    def name(self, feature: int) -> str:
        if feature not in self._names:
            self._names[feature] = printable(self._subject.name(feature))
        return self._names[feature]

    def label(self, label: int) -> str:
        return printable(self._subject.classes[label])

    def size(self, node: int) -> str:
        rows, weight = self.outline.rows[node], self.outline.weight[node]
        return counted(rows, "row") + ("" if weight == rows else f", weight {amount(weight)}")

    def notes(self) -> list[str]:
        """What becomes of the missing values that go down no one branch."""
        rules = set(self.outline.missing) if self._show_missing else ()
        return [note for rule, note in NOTES.items() if rule in rules]

    def condition(self, condition: Condition) -> str:
        """A whole clause, such as `1 < x <= 3 or missing`."""
        name = self.name(condition.feature)
        if isinstance(condition, Span) and None not in (condition.low, condition.high):
            low, high = self._threshold(condition.low), self._threshold(condition.high)
            clause = f"{low} < {name} {self._at_most} {high}"
        else:
            clause = f"{name} {self.values(condition)}"
        return clause + " or missing" if self.or_missing(condition) else clause

    def or_missing(self, condition: Condition) -> bool:
        """Whether `values` is to be followed by "or missing"."""
        some_values = isinstance(condition, Span) or len(condition.codes) > 0
        return condition.missing and some_values and self._show_missing

    def values(self, test: Condition) -> str:
        """What follows the name in a node's own test, such as `<= 3` or `in {a, b}`."""
        if isinstance(test, Levels):
            return self._levels(test)
        if test.high is not None:
            return f"{self._at_most} {self._threshold(test.high)}"
        if test.low is not None:
            return f"> {self._threshold(test.low)}"
        return "is any value" if test.missing else "is not missing"

    def _threshold(self, node: Any) -> str:
        if node not in self._thresholds:
            self._thresholds[node] = threshold_text(self.outline, node, self._decimals)
        return self._thresholds[node]

    def _levels(self, test: Levels) -> str:
        codes, negated = test.codes, test.negated
        if not codes:
            return "is missing" if test.missing else "in {}"
        levels = self._subject.levels(test.feature) or ()
        if len(codes) == len(levels) > 1 and not test.missing:
            return "is not missing"
        lacking = len(levels) - len(codes)
        if 0 < lacking < len(codes) and (negated or len(codes) > MAX_PLAIN_LEVELS):
            codes, negated = others(codes, range(len(levels))), not negated
        if len(codes) == 1:
            return f"{'!=' if negated else '='} {_level_text(levels[codes[0]])}"
        values = [levels[code] for code in codes]
        if self._subject.schema.feature(test.feature).kind == "category":
            values.sort(key=label_order)
        return f"{'not in' if negated else 'in'} {{{self._listed(values)}}}"

    def _listed(self, values: Sequence[Any]) -> str:
        if self._max_levels is None or len(values) <= self._max_levels + 1:
            return ", ".join(map(_level_text, values))
        shown = ", ".join(map(_level_text, values[: self._max_levels]))
        return f"{shown}, and {len(values) - self._max_levels:,} more"


def _level_text(level: Any) -> str:
    text = printable(level)
    return f'"{text}"' if AMBIGUOUS.search(text) else text
