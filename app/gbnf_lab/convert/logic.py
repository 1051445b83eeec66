"""Works out the shapes of a term: references, "allOf", "anyOf", "oneOf", "not" and conditions."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gbnf_lab.convert.algebra import complement, joined, meet
from gbnf_lab.convert.assertions import Assertions, only
from gbnf_lab.convert.document import Node
from gbnf_lab.convert.jsontext import Path
from gbnf_lab.convert.keywords import DEPENDENCIES, KEYWORDS, REFERENCE
from gbnf_lab.convert.limits import MAX_CASES, Budget, TooComplex
from gbnf_lab.convert.shapes import (
    ANYTHING,
    NEVER,
    Array,
    Gap,
    Has,
    Keys,
    Lacks,
    Not,
    Number,
    Object,
    Shape,
    String,
    Term,
    both,
    opposite,
    term_of,
)
from gbnf_lab.convert.simplify import simplify

Shapes = Sequence[Shape]

_TOO_MANY = "with the rest of the schema it makes too many cases"
_LOOK_DEPTH = 3  # How far into properties and items to look for a contradiction.


class _Unfinished(Exception):
    """Looking for a contradiction has led back to a schema that is still being worked out."""


def _union(shapes: Iterable[Shape]) -> list[Shape]:
    found = dict.fromkeys(shapes)
    free = {type(shape) for shape in ANYTHING if shape in found}
    merged: dict[object, Any] = {}
    for shape in found:
        if type(shape) in free and shape not in ANYTHING:
            continue
        if (values := getattr(shape, "values", None)) is None:
            merged[shape] = shape
            continue
        key = type(shape), shape.gaps, isinstance(shape, Number) and shape.is_integer
        earlier = merged.setdefault(key, shape)
        if earlier is not shape:
            merged[key] = replace(earlier, values=joined(earlier.values, values))
    return list(merged.values())


def _loosened(shapes: Shapes, path: Path) -> list[Shape]:
    return [replace(shape, gaps=joined(shape.gaps, (Gap(path, _TOO_MANY),))) for shape in shapes]


def _size(shape: Shape) -> int:
    if isinstance(shape, Object):
        return len(shape.named) + len(shape.ruled) + 2 * sum(map(len, shape.clauses))
    if isinstance(shape, Array):
        return 2 * len(shape.prefix) + len(shape.contains)
    if isinstance(shape, String | Number):
        return (len(shape.values or ()) + len(shape.excluded)) // 4
    return 0


class Logic:
    """With `is_exact` off, negations and products of alternatives are left out, as gaps."""

    def __init__(self, assertions: Assertions, budget: Budget, *, is_exact: bool) -> None:
        self._assertions = assertions
        self._budget = budget
        self._is_exact = is_exact
        self._known: dict[Term, Shapes] = {(): ANYTHING, NEVER: ()}
        self._unfinished: set[Term] = set()
        self._depth = 0

    def shapes(self, term: Term) -> Shapes:
        if term not in self._known:
            if term in self._unfinished:
                raise _Unfinished
            self._unfinished.add(term)
            try:
                self._known[term] = self._work_out(term)
            finally:
                self._unfinished.remove(term)
        return self._known[term]

    def possible(self, term: Term) -> bool:
        """False only if no value satisfies the term."""
        if self._depth == _LOOK_DEPTH and term not in self._known:
            return True
        self._depth += 1
        try:
            return bool(self.shapes(term))
        except _Unfinished:
            return True
        finally:
            self._depth -= 1

    def split(self, base: Term, terms: Iterable[Term], cause: Path) -> dict[frozenset[Term], Term]:
        """Divides the values of `base` by which of the terms they satisfy."""
        parts = {frozenset[Term](): base}
        for term in dict.fromkeys(terms):
            divided = {}
            for held, part in parts.items():
                inside, outside = both(part, term), both(part, opposite(term, cause))
                if not self.possible(inside):
                    divided[held] = part
                elif inside == part or not self.possible(outside):
                    divided[held | {term}] = part
                else:
                    divided |= {held: outside, held | {term}: inside}
            self._budget.spend(10 * len(parts := divided))
            if len(parts) > MAX_CASES:
                raise TooComplex
        return parts

    def _work_out(self, term: Term) -> Shapes:
        *earlier, last = term
        if isinstance(last, Not):
            return self._without(self.shapes(tuple(earlier)), self.shapes(last.term), last.cause)
        if not earlier:
            return self._of_node(last)
        first, second = self.shapes(tuple(earlier)), self.shapes((last,))
        try:
            return self._meet(first, second)
        except TooComplex:
            combinator = next((k for k in ("anyOf", "oneOf", "allOf") if k in last.keywords), None)
            return _loosened(first, last.at(combinator) if combinator else last.path)

    def _of_node(self, node: Node) -> Shapes:
        shapes: Shapes = ANYTHING
        for keyword in node.keywords:
            try:
                if keyword == "not":
                    rivals = self.shapes(term_of(node.keywords[keyword]))
                    shapes = self._without(shapes, rivals, node.at(keyword))
                    continue
                for demand in self._demands(node, keyword):
                    shapes = self._meet(shapes, demand)
            except TooComplex:
                shapes = _loosened(shapes, node.at(keyword))
        return [_with_unevaluated(shape, node) for shape in shapes]

    def _demands(self, node: Node, keyword: str) -> Iterator[Shapes]:
        value, path = node.keywords[keyword], node.at(keyword)
        if KEYWORDS[keyword] is REFERENCE:
            yield self.shapes(term_of(value))
        elif KEYWORDS[keyword] is DEPENDENCIES:
            yield from (self._dependency(key, schema, path) for key, schema in value.items())
        elif keyword == "allOf":
            yield from (self.shapes(term_of(schema)) for schema in value)
        elif keyword == "anyOf":
            yield _any_of([self.shapes(term_of(schema)) for schema in value], path)
        elif keyword == "oneOf":
            yield self._one_of([self.shapes(term_of(schema)) for schema in value], path)
        elif keyword == "if":
            yield self._condition(node)
        elif (shapes := self._assertions.shapes(node, keyword)) is not None:
            yield _union(shapes)

    def _condition(self, node: Node) -> Shapes:
        then, otherwise = (
            term_of(node.keywords[keyword]) if keyword in node.keywords else ()
            for keyword in ("then", "else")
        )
        if not then and not otherwise:
            return ANYTHING
        test = self.shapes(term_of(node.keywords["if"]))
        # The keys of a condition are offered, but do not close an object that lists no others.
        test = [replace(s, is_described=False) if isinstance(s, Object) else s for s in test]
        failing = self._without(self.shapes(otherwise), test, node.at("if"))
        found = _union([*self._meet(test, self.shapes(then)), *failing])
        blamed = tuple(node.at(key) for key in ("then", "else") if key in node.keywords)
        return [
            replace(shape, gaps=shape.gaps + tuple(Gap(path, _TOO_MANY) for path in blamed))
            if Gap(node.at("if"), _TOO_MANY) in shape.gaps
            else shape
            for shape in found
        ]

    def _dependency(self, key: str, schema: Node, path: Path) -> Shapes:
        if schema.keywords.keys() == {"required"}:
            clauses = tuple((Lacks(key), Has(other)) for other in schema.keywords["required"])
            return only(Object(clauses=clauses, origins=(path,)))
        present = self._meet([Object(required=(key,))], self.shapes(term_of(schema)))
        return [*only(Object(named=((key, NEVER),))), *present]

    def _one_of(self, branches: list[Shapes], path: Path) -> Shapes:
        # Different strings, as in a list of titled constants, need not be compared in pairs.
        texts = [
            value
            for shapes in branches
            for shape in shapes
            if isinstance(shape, String)
            for value in shape.values or (None, None)
        ]
        apart = String if len(set(texts)) == len(texts) else None
        tagged = [(index, shape) for index, shapes in enumerate(branches) for shape in shapes]
        found: list[Shape] = []
        for index, shape in tagged:
            if type(shape) is apart:
                found.append(shape)
            else:
                self._budget.spend(len(tagged) // 8)
                found += self._without([shape], [s for i, s in tagged if i != index], path)
        return _union(found)

    def _pair(self, first: Shape, second: Shape) -> Shape | None:
        self._budget.spend(12 + _size(first) + _size(second))
        return simplify(meet(first, second), self.possible)

    def _meet(self, first: Shapes, second: Shapes) -> Shapes:
        limit = max(MAX_CASES * self._is_exact, len(first) + len(second))
        self._budget.spend(len(first) * len(second) // 8)
        found = []
        for one in first:
            for other in second:
                if type(one) is type(other):
                    if any(other is free for free in ANYTHING):
                        found.append(one)
                    elif shape := self._pair(one, other):
                        found.append(shape)
            if len(found) > limit:
                raise TooComplex
        return found

    def _without(self, shapes: Shapes, rivals: Shapes, cause: Path) -> Shapes:
        """The values of the shapes that have none of the rival shapes."""
        found: list[Shape] = []
        for shape in shapes:
            left: Shapes | None = None
            same_type = [rival for rival in rivals if type(rival) is type(shape)]
            if self._is_exact or not same_type:
                with contextlib.suppress(TooComplex):
                    left = self._subtract(shape, same_type, cause)
            found += _loosened([shape], cause) if left is None else left
        return _union(found)

    def _subtract(self, shape: Shape, rivals: Shapes, cause: Path) -> Shapes:
        left: Shapes = [shape]
        for rival in rivals:
            if left and self._pair(shape, rival):
                left = _union(self._meet(left, complement(rival, cause)))
        return left


def _any_of(branches: list[Shapes], path: Path) -> Shapes:
    """Objects that only ask for one key each become one clause, which keeps parsing unambiguous."""
    shapes = _union(shape for branch in branches for shape in branch)
    needing = [
        shape
        for shape in shapes
        if isinstance(shape, Object)
        and len(shape.required) == 1
        and shape == Object(required=shape.required)
    ]
    if len(needing) < 2:
        return shapes
    clause = tuple(Has(shape.required[0]) for shape in needing)
    merged = set(needing)
    return [Object(clauses=(clause,), origins=(path,)), *(s for s in shapes if s not in merged)]


def _with_unevaluated(shape: Shape, node: Node) -> Shape:
    properties, items = map(node.keywords.get, ("unevaluatedProperties", "unevaluatedItems"))
    if properties and isinstance(shape, Object) and not shape.is_opened:
        patterns = tuple(keys.pattern for keys, _ in shape.ruled if keys.pattern)
        others = Keys(None, frozenset(shape.listed), patterns)
        return replace(shape, ruled=(*shape.ruled, (others, term_of(properties))), is_opened=True)
    if items and isinstance(shape, Array) and not shape.has_items:
        return replace(shape, rest=both(shape.rest, term_of(items)), has_items=True)
    return shape
