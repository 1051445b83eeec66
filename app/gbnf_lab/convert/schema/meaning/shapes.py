"""A schema's meaning as a list of shapes: a value is valid if it has any one of them.

A shape is a set of constraints on one JSON type. What it asks of items and properties stays a
`Term`, to be worked out on demand, which is how recursive schemas stay finite.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.regex.scanner import Scanner
from gbnf_lab.convert.schema.reading.nodes import SchemaNode


@dataclass(frozen=True, slots=True)
class Not:
    """The values that fail a schema."""

    term: Term
    cause: JsonPath = field(compare=False)  # The keyword that asked for the negation.


Term = tuple[SchemaNode | Not, ...]
"""Schemas that must all hold. Any value satisfies the empty term."""


class Gap(NamedTuple):
    """A keyword that a shape leaves unenforced."""

    path: JsonPath
    reason: str


@dataclass(frozen=True, kw_only=True)
class Shape:
    """Values of one JSON type that meet some constraints."""

    gaps: tuple[Gap, ...] = ()
    origins: tuple[JsonPath, ...] = field(default=(), compare=False)  # The keywords that made it.

    def blame(self, *keywords: str) -> list[JsonPath]:
        """Where these keywords came from, with any keyword that may have negated them."""
        wanted = (*keywords, "not", "oneOf", "if")
        return [path for path in self.origins if path[-1] in wanted] or list(self.origins)


@dataclass(frozen=True)
class Literals(Shape):
    """Some of true, false and null."""

    values: tuple[str, ...] = ("true", "false", "null")


class Bound(NamedTuple):
    """One end of a range of numbers."""

    value: Fraction
    is_open: bool = False


@dataclass(frozen=True)
class Number(Shape):
    """Numbers within bounds and on steps."""

    values: tuple[int | Decimal, ...] | None = None
    excluded: tuple[int | Decimal, ...] = ()
    low: Bound | None = None
    high: Bound | None = None
    steps: tuple[tuple[Fraction, bool], ...] = ()  # With whether to be a multiple of it, or not.
    is_integer: bool = False  # Written without a point.


@dataclass(frozen=True)
class String(Shape):
    """Strings of some lengths and patterns, or from a list."""

    values: tuple[str, ...] | None = None
    excluded: tuple[str, ...] = ()
    low: int = 0
    high: int | None = None
    patterns: tuple[tuple[Scanner, bool], ...] = ()  # With whether to match it, or not.


class Contains(NamedTuple):
    """A demand that from index `start` on, between `low` and `high` items satisfy the term."""

    term: Term
    start: int = 0
    low: int = 1
    high: int | None = None


@dataclass(frozen=True)
class Array(Shape):
    """Arrays with demands on their length and their items."""

    prefix: tuple[Term, ...] = ()
    rest: Term = ()
    low: int = 0
    high: int | None = None
    contains: tuple[Contains, ...] = ()
    has_items: bool = field(default=False, compare=False)  # `rest` was stated, even if as true.
    evaluated: int = field(default=0, compare=False)  # The items that "prefixItems" covers.

    def item(self, index: int) -> Term:
        return self.prefix[index] if index < len(self.prefix) else self.rest


class KeySet(NamedTuple):
    """Those keys that match the pattern, if there is one, apart from the exceptions."""

    pattern: Scanner | None = None
    but_names: frozenset[str] = frozenset()
    but_patterns: tuple[Scanner, ...] = ()

    def covers(self, key: str) -> bool:
        return (
            key not in self.but_names
            and (self.pattern is None or self.pattern.matches(key))
            and not any(pattern.matches(key) for pattern in self.but_patterns)
        )


class Has(NamedTuple):
    """A demand that the key, or one of the keys, has a value that satisfies the term."""

    key: str | KeySet
    term: Term = ()


class Lacks(NamedTuple):
    """A demand that a key is absent."""

    key: str


Clause = tuple[Has | Lacks, ...]
"""At least one of these holds."""


@dataclass(frozen=True)
class Object(Shape):
    """Objects with demands on their keys and values."""

    named: tuple[tuple[str, Term], ...] = ()
    ruled: tuple[tuple[KeySet, Term], ...] = ()
    required: tuple[str, ...] = ()
    clauses: tuple[Clause, ...] = ()
    names: Term = ()
    low: int = 0
    high: int | None = None
    listed: tuple[str, ...] = ()  # The keys that the schema offers, in order.
    evaluated: tuple[str | Scanner, ...] = ()  # The keys of "properties" and "patternProperties".
    is_described: bool = False  # It has properties or pattern properties, so it can be closed.
    is_opened: bool = False  # It says what additional keys may hold.

    @cached_property
    def _named(self) -> dict[str, Term]:
        return dict(self.named)

    def value(self, key: str) -> Term:
        """All that the value under a key must satisfy."""
        ruled = (term for keys, term in self.ruled if term and keys.covers(key))
        return both(self._named.get(key, ()), *ruled)


Shapes = Sequence[Shape]

ANYTHING: Shapes = (Object(), Array(), String(), Number(), Literals())
NEVER: Term = (Not((), ()),)
WHOLE = Fraction(1), True


def term_of(node: SchemaNode) -> Term:
    """The node as a term. One that only refers to another is that other, and shares its rule."""
    while len(node.keywords) == 1 and node.keywords.keys() <= {"$ref", "allOf"}:
        if len(applied := node.applied()) != 1:
            break
        node = applied[0]
    if node.keywords.get("enum") == []:
        return NEVER
    return (node,) if node.keywords else ()


def both(*terms: Term) -> Term:
    parts = dict.fromkeys(part for term in terms for part in term)
    return NEVER if NEVER[0] in parts else tuple(parts)


def opposite(term: Term, cause: JsonPath) -> Term:
    if len(term) == 1 and isinstance(term[0], Not):
        return term[0].term
    return (Not(term, cause),)
