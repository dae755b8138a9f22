"""A tree's predicted class as one expression that both SQLite and DuckDB run.

SQLite's parser gives up at under 20 nested CASEs, which a tree of 20 levels would need if each
node had its own. So a node's most nested branch continues the node's CASE:

    CASE WHEN a THEN 1 ELSE CASE WHEN b THEN 2 ELSE 3 END END
    CASE WHEN a THEN 1 WHEN b THEN 2 ELSE 3 END

Nesting then grows only where two branches are equally nested: with log2 of the leaves at most.
"""

from __future__ import annotations

import datetime as dt
import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastgini._core.records import Missing
from fastgini._render.branches import Branch, Condition, Levels, Span, others, walk
from fastgini._render.outline import Outline

#: The most that SQLite before 3.46 parses, with room left for a query around the expression.
MAX_NESTING = 14
#: Both databases read this as infinity. DuckDB's NaN is greater still; SQLite has none.
INFINITY = "9e999"
#: SQLite misreads the last digit of smaller numbers, so they are written as a quotient.
TINY, TINY_SCALE = 1e-50, 2.0**62
#: SQLite compares larger integers exactly, where `predict` rounds them to doubles first.
EXACT_INTEGERS = 2.0**53
UNWRITABLE = re.compile("[\x00\ud800-\udfff]")
NULL = "NULL"


@dataclass(slots=True)
class Case:
    """`WHEN condition THEN result` for each arm, last arm first, and then `ELSE otherwise`."""

    arms: list[tuple[str, Case]]
    otherwise: str
    nesting: int = 0


def to_sql(outline: Outline, null_if_shared: bool) -> str:
    writer = Writer(outline)
    if not null_if_shared and Missing.SHARE in outline.missing:
        name = outline.subject.name(outline.feature[outline.missing.index(Missing.SHARE)])
        raise ValueError(
            f"This tree shares a row between its branches where a value is missing or unseen (in "
            f"{name!r}, for one) and adds up their answers, which no SQL CASE can do. Pass "
            "shared='null' for an expression that gives NULL for such rows and the predicted "
            "class for all others, or fit a DecisionTreeClassifier."
        )
    below: dict[int, list[tuple[Any, Case]]] = {}  # by depth: finished branches, last first
    for branch in reversed(list(walk(outline, max_empty=0))):
        case = writer.case(branch, below.pop(branch.depth + 1, []))
        below.setdefault(branch.depth, []).append((branch.test, case))
    if case.nesting > MAX_NESTING:
        raise ValueError(
            f"This tree is too deep for SQL: it needs {case.nesting} nested CASE expressions, and "
            f"SQLite's parser takes about {MAX_NESTING}. Fit it with max_depth={MAX_NESTING}, "
            f"or with max_leaf_nodes={2 ** (MAX_NESTING + 1) - 1}."
        )
    return _text(case, "\n")


def _text(case: Case, newline: str) -> str:
    if not case.arms:
        return case.otherwise
    inner = newline + "  "
    arms = [f"{inner}WHEN {test} THEN {_text(then, inner)}" for test, then in reversed(case.arms)]
    return f"CASE{''.join(arms)}{inner}ELSE {case.otherwise}{newline}END"


class Writer:
    def __init__(self, outline: Outline) -> None:
        self._outline, self._subject = outline, outline.subject
        self._columns: dict[int, str] = {}
        self._labels = {k: literal(self._subject.classes[k]) for k in set(outline.label)}

    def case(self, branch: Branch, children: list[tuple[Condition, Case]]) -> Case:
        """The expression of a node, from those of its children, which it uses up."""
        own = self._labels[self._outline.label[branch.node]]
        if not children:
            return Case([], own)
        rule = self._outline.missing[branch.node]
        # The answer for rows that meet no child's test, where there can be any.
        stray = NULL if rule == Missing.SHARE else own if rule == Missing.STOP else None
        test, case = max(children, key=lambda child: (child[1].nesting, child[0].missing))
        rest = [child for child in children if child[1] is not case]
        if stray is not None and case.arms:
            case.arms.append((f"({self._present(test)}) IS NOT TRUE", Case([], stray)))
            rest = [(t, then) for t, then in rest if then.arms or then.otherwise != stray]
        elif stray is not None:
            case, rest = Case([], stray), children
        for test, then in rest:
            if case.arms or then.arms or then.otherwise != case.otherwise:
                case.arms.append((self._condition(test), then))
                case.nesting = max(case.nesting, then.nesting + 1)
        return case

    def _condition(self, test: Condition) -> str:
        """True for the rows that meet a node's test, and false or NULL for the others."""
        if not test.missing:
            return self._present(test)
        if isinstance(test, Span):
            if test.low is None and test.high is None:
                return "TRUE"
            return f"({self._present(Span(test.feature, test.high, test.low, False))}) IS NOT TRUE"
        if self._subject.levels(test.feature) is None:
            return f"({self._present(Span(test.feature, None, None, False))}) IS NOT TRUE"
        return f"({self._present(test._replace(negated=not test.negated))}) IS NOT TRUE"

    def _present(self, test: Condition) -> str:
        """True for the values that meet a test and are neither missing nor unseen."""
        column = self._column(test.feature)
        if isinstance(test, Levels):
            levels = self._subject.levels(test.feature) or ()
            codes = others(test.codes, range(len(levels))) if test.negated else test.codes
            listed = ", ".join([literal(levels[code]) for code in codes])
            if len(codes) <= 1:
                return f"{column} = {listed}" if codes else "FALSE"
            return f"{column} IN ({listed})"
        is_number = self._subject.schema.feature(test.feature).kind == "number"
        node = test.high if test.low is None else test.low
        if node is None:
            return f"{column} <= {INFINITY}" if is_number else f"{column} IS NOT NULL"
        boundary, sign = self._outline.boundary[node], "<=" if test.low is None else ">"
        if not is_number:
            return self._compare_date(test.feature, sign, boundary)
        if abs(boundary) >= EXACT_INTEGERS:
            column = f"CAST({column} AS DOUBLE)"
        not_nan = "" if test.low is None else f" AND {column} <= {INFINITY}"
        return f"{column} {sign} {double(boundary)}{not_nan}"

    def _compare_date(self, feature: int, sign: str, boundary: float) -> str:
        """As text, since that is what SQLite has, and DuckDB would round to the column's unit."""
        column = self._subject.schema.feature(feature)
        time = column.describe(boundary)
        if column.kind == "duration":
            cause, fix = "durations", "numbers"
        elif column.utc:
            cause, fix = "dates with a time zone", "UTC dates without a zone"
        elif not isinstance(time, dt.datetime):
            cause, fix = "dates outside the years 1 to 9999", "numbers"
        else:
            text = f"replace(CAST({self._column(feature)} AS TEXT), 'T', ' ')"
            return f"{text} {sign} '{time.isoformat(' ', 'microseconds')}000'"
        raise ValueError(
            f"Column {self._subject.name(feature)!r} holds {cause}, which no one expression "
            f"compares in both SQLite and DuckDB. Convert it to {fix} and fit again."
        )

    def _column(self, feature: int) -> str:
        if feature not in self._columns:
            name = self._subject.name(feature)
            if not name or self._spellings[_folded(name)] > 1:
                raise ValueError(
                    f"SQL cannot refer to the column {name!r}: its name is empty, or differs from "
                    "another's at most in letter case. Give other names with feature_names."
                )
            self._columns[feature] = _quoted(name, '"')
        return self._columns[feature]

    @cached_property
    def _spellings(self) -> Counter[bytes]:
        return Counter(map(_folded, self._subject.names or self._subject.schema.names or ()))


def _folded(name: str) -> bytes:
    """Both databases ignore the case of ASCII letters only."""
    return name.encode(errors="surrogatepass").lower()


def _quoted(text: str, quote: str) -> str:
    if UNWRITABLE.search(text):
        raise ValueError(f"SQL text cannot hold {text!r}. Remove its NUL or surrogate characters.")
    return quote + text.replace(quote, 2 * quote) + quote


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return double(value)
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return _quoted(str(value), "'")


def double(number: float) -> str:
    """Text that both databases read as this very double.

    DuckDB reads a number with no exponent as a DECIMAL, and SQLite can be one bit off when it is
    given only the fewest digits that identify a double.
    """
    if math.isinf(number):
        return INFINITY if number > 0 else f"-{INFINITY}"
    if 0 < abs(number) < TINY:
        return f"{double(number * TINY_SCALE)} / {int(TINY_SCALE)}"
    if abs(number) > 1 / TINY:
        return f"{double(number / TINY_SCALE)} * {int(TINY_SCALE)}"
    text = f"{number:.17g}"
    return text if "e" in text else f"{text}e0"
