"""Works out the shapes of a term: references, "allOf", "anyOf", "oneOf", "not" and conditions."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.limits import MAX_CASES, Budget, TooComplex
from gbnf_lab.convert.schema.meaning.algebra import complement, joined, meet
from gbnf_lab.convert.schema.meaning.assertions import Assertions, only
from gbnf_lab.convert.schema.meaning.shapes import (
    ANYTHING,
    NEVER,
    Array,
    Gap,
    Has,
    Lacks,
    Not,
    Number,
    Object,
    Shape,
    Shapes,
    String,
    Term,
    both,
    opposite,
    term_of,
)
from gbnf_lab.convert.schema.meaning.simplify import simplify
from gbnf_lab.convert.schema.meaning.unevaluated import with_unevaluated
from gbnf_lab.convert.schema.meaning.unions import any_of, listed_values, union
from gbnf_lab.convert.schema.reading.keywords import DEPENDENCIES, KEYWORDS, REFERENCE
from gbnf_lab.convert.schema.reading.nodes import SchemaNode

_TOO_MANY = "with the rest of the schema it makes too many cases"
_LOOK_DEPTH = 3  # How far into properties and items to look for a contradiction.


class _Unfinished(Exception):
    """A search for a contradiction that has led back to a schema still being worked out."""


def _loosened(shapes: Shapes, *paths: JsonPath) -> list[Shape]:
    gaps = tuple(Gap(path, _TOO_MANY) for path in paths)
    return [replace(shape, gaps=joined(shape.gaps, gaps)) for shape in shapes]


def _size(shape: Shape) -> int:
    if isinstance(shape, Object):
        return len(shape.named) + len(shape.ruled) + 2 * sum(map(len, shape.clauses))
    if isinstance(shape, Array):
        return 2 * len(shape.prefix) + len(shape.contains)
    if isinstance(shape, String | Number):
        return (len(shape.values or ()) + len(shape.excluded)) // 4
    return 0


class ShapeSolver:
    """The solver that works out the shapes of terms, and remembers them.

    With `is_exact` off, negations and products of alternatives are left out, as gaps.
    """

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
        """Whether some value may satisfy the term. It errs only toward yes."""
        if self._depth == _LOOK_DEPTH and term not in self._known:
            return True
        self._depth += 1
        try:
            return bool(self.shapes(term))
        except _Unfinished:
            return True
        finally:
            self._depth -= 1

    def split(
        self, base: Term, terms: Iterable[Term], cause: JsonPath
    ) -> dict[frozenset[Term], Term]:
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
        return self._with(self.shapes(tuple(earlier)), last)

    def _with(self, shapes: Shapes, node: SchemaNode) -> Shapes:
        try:
            return self._meet(shapes, self.shapes(term_of(node)))
        except TooComplex:
            self._budget.spend(len(shapes) * (10 + len(shapes[0].gaps)))
            return _loosened(shapes, *map(node.at, node.keywords))

    def _of_node(self, node: SchemaNode) -> Shapes:
        shapes: Shapes = ANYTHING
        for keyword, value in node.keywords.items():
            if keyword == "not":
                shapes = self._without(shapes, self.shapes(term_of(value)), node.at(keyword))
            elif keyword == "allOf" or KEYWORDS[keyword] is REFERENCE:
                for schema in value if keyword == "allOf" else [value]:
                    shapes = self._with(shapes, schema)
            else:
                try:
                    for demand in self._demands(node, keyword):
                        shapes = self._meet(shapes, demand)
                except TooComplex:
                    shapes = _loosened(shapes, *_with_branches(node, keyword))
        return [with_unevaluated(shape, node) for shape in shapes]

    def _demands(self, node: SchemaNode, keyword: str) -> Iterator[Shapes]:
        value, path = node.keywords[keyword], node.at(keyword)
        if KEYWORDS[keyword] is DEPENDENCIES:
            yield from (self._dependency(key, schema, path) for key, schema in value.items())
        elif keyword == "anyOf":
            yield any_of([self.shapes(term_of(schema)) for schema in value], path)
        elif keyword == "oneOf":
            yield self._one_of([self.shapes(term_of(schema)) for schema in value], path)
        elif keyword == "if":
            yield self._condition(node)
        elif (shapes := self._assertions.shapes(node, keyword)) is not None:
            yield union(shapes)

    def _condition(self, node: SchemaNode) -> Shapes:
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
        if any(Gap(node.at("if"), _TOO_MANY) in shape.gaps for shape in failing):
            raise TooComplex
        return union([*self._meet(test, self.shapes(then)), *failing])

    def _dependency(self, key: str, schema: SchemaNode, path: JsonPath) -> Shapes:
        if schema.keywords.keys() == {"required"}:
            clauses = tuple((Lacks(key), Has(other)) for other in schema.keywords["required"])
            return only(Object(clauses=clauses, origins=(path,)))
        present = self._meet([Object(required=(key,))], self.shapes(term_of(schema)))
        return [*only(Object(named=((key, NEVER),))), *present]

    def _one_of(self, branches: list[Shapes], path: JsonPath) -> Shapes:
        numbered = [(index, shape) for index, shapes in enumerate(branches) for shape in shapes]
        left: list[Shapes] = [()] * len(numbered)
        for kind in map(type, ANYTHING):
            places = [place for place, (_, shape) in enumerate(numbered) if type(shape) is kind]
            tags = dict(zip(places, self._tags([numbered[p][1] for p in places]), strict=True))
            holders = defaultdict(list)
            for place in places:
                for tag in tags[place]:
                    holders[tag].append(place)
            for place in places:
                near = sorted({other for tag in tags[place] for other in holders[tag]})
                self._budget.spend(len(near) // 2)
                branch, shape = numbered[place]
                rivals = [numbered[other][1] for other in near if numbered[other][0] != branch]
                left[place] = self._without([shape], rivals, path)
        return union(shape for shapes in left for shape in shapes)

    def _tags(self, shapes: Shapes) -> list[tuple[Any, ...]]:
        """Tags for each shape, such that those with none in common share no value.

        They are its listed values, or those of a key that tells all the objects apart.
        """
        objects = [shape for shape in shapes if isinstance(shape, Object)]
        candidates: list[list[Shapes]] = [[[shape] for shape in shapes]]
        for key in objects[0].required if objects else ():
            terms = [dict(shape.named).get(key, ()) for shape in objects if key in shape.required]
            self._budget.spend(sum(map(_size, objects)) // 4)
            if len(terms) == len(objects) and all(map(self.possible, terms)):
                candidates.append([self._known.get(term, ANYTHING) for term in terms])
        listed = [
            tags for found in candidates if all(tags := [listed_values(one) for one in found])
        ]
        return max(listed, key=lambda tags: len(set(tags)), default=[(None,)] * len(shapes))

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

    def _without(self, shapes: Shapes, rivals: Shapes, cause: JsonPath) -> Shapes:
        """The values of the shapes that have none of the rival shapes."""
        found: list[Shape] = []
        for shape in shapes:
            left: Shapes | None = None
            same_type = [rival for rival in rivals if type(rival) is type(shape)]
            if self._is_exact or not same_type:
                with contextlib.suppress(TooComplex):
                    left = self._subtract(shape, same_type, cause)
            found += _loosened([shape], cause) if left is None else left
        return union(found)

    def _subtract(self, shape: Shape, rivals: Shapes, cause: JsonPath) -> Shapes:
        left: Shapes = [shape]
        for rival in rivals:
            if left and self._pair(shape, rival):
                left = union(self._meet(left, complement(rival, cause)))
        return left


def _with_branches(node: SchemaNode, keyword: str) -> list[JsonPath]:
    """The keyword's path, and for "if" those of "then" and "else", which fall with it."""
    names = ("if", "then", "else") if keyword == "if" else (keyword,)
    return [node.at(name) for name in names if name in node.keywords]
