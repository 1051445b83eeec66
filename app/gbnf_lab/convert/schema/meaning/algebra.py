"""The intersection and the complement of shapes of one type."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.schema.meaning.shapes import (
    Array,
    Bound,
    Clause,
    Contains,
    Gap,
    Has,
    KeySet,
    Lacks,
    Literals,
    Number,
    Object,
    Shape,
    String,
    both,
    opposite,
)
from gbnf_lab.grammar.build.expressions import least

_NOT_NEGATED = "a schema under it has a keyword that cannot be negated"


def joined[Item: Hashable](first: tuple[Item, ...], second: tuple[Item, ...]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(first + second)) if first and second else first or second


def _common[Item: Hashable](
    first: tuple[Item, ...] | None, second: tuple[Item, ...] | None
) -> tuple[Item, ...] | None:
    if first is None or second is None:
        return second if first is None else first
    return tuple(filter(set(second).__contains__, first))


def meet[Same: Shape](first: Same, second: Same) -> Same:
    """The values that have both shapes. Keys keep their order, the first shape's first."""
    fields = _met_fields(first, second)
    gaps, origins = joined(first.gaps, second.gaps), joined(first.origins, second.origins)
    return type(first)(**fields, gaps=gaps, origins=origins)


def _met_fields(a: Any, b: Any) -> dict[str, Any]:
    if isinstance(a, Literals):
        return {"values": _common(a.values, b.values)}
    if isinstance(a, Number):
        lows, highs = filter(None, (a.low, b.low)), filter(None, (a.high, b.high))
        fields: dict[str, Any] = {
            "low": max(lows, default=None),
            "high": min(highs, key=lambda bound: (bound.value, not bound.is_open), default=None),
            "steps": joined(a.steps, b.steps),
            "is_integer": a.is_integer or b.is_integer,
        }
    else:
        fields = {"low": max(a.low, b.low), "high": least(a.high, b.high)}
    if isinstance(a, Number | String):
        fields |= {
            "values": _common(a.values, b.values),
            "excluded": joined(a.excluded, b.excluded),
        }
    if isinstance(a, String):
        fields["patterns"] = joined(a.patterns, b.patterns)
    elif isinstance(a, Array):
        length = max(len(a.prefix), len(b.prefix))
        fields |= {
            "prefix": tuple(both(a.item(index), b.item(index)) for index in range(length)),
            "rest": both(a.rest, b.rest),
            "contains": joined(a.contains, b.contains),
            "evaluated": max(a.evaluated, b.evaluated),
            "has_items": a.has_items or b.has_items,
        }
    elif isinstance(a, Object):
        named = dict(a.named)
        named |= {key: both(named[key], term) if key in named else term for key, term in b.named}
        lists = ("ruled", "required", "clauses", "listed", "evaluated")
        fields |= {name: joined(getattr(a, name), getattr(b, name)) for name in lists} | {
            "named": tuple(named.items()),
            "names": both(a.names, b.names),
            "is_described": a.is_described or b.is_described,
            "is_opened": a.is_opened or b.is_opened,
        }
    return fields


def complement(shape: Shape, cause: JsonPath) -> list[Shape]:
    """Shapes for the values of the same type that do not have this one."""
    found = list(_ways_to_fail(shape, cause))
    if shape.gaps:
        found.append(type(shape)(gaps=(*shape.gaps, Gap(cause, _NOT_NEGATED))))
    return [replace(way, origins=(*shape.origins, cause)) for way in found]


def _ways_to_fail(shape: Shape, cause: JsonPath) -> Iterator[Shape]:
    if isinstance(shape, Literals):
        yield Literals(tuple(word for word in Literals().values if word not in shape.values))
    elif isinstance(shape, Number):
        yield from _number_failures(shape)
    elif isinstance(shape, String):
        yield from _string_failures(shape)
    elif isinstance(shape, Array):
        yield from _array_failures(shape, cause)
    elif isinstance(shape, Object):
        yield from _object_failures(shape, cause)


def _size_failures(shape: String | Array | Object) -> Iterator[Shape]:
    if shape.low:
        yield type(shape)(high=shape.low - 1)
    if shape.high is not None:
        yield type(shape)(low=shape.high + 1)


def _number_failures(shape: Number) -> Iterator[Shape]:
    if shape.values is not None:  # They have passed the other constraints already.
        yield Number(excluded=shape.values)
        return
    if shape.excluded:
        yield Number(values=shape.excluded)
    if shape.low:
        yield Number(high=Bound(shape.low.value, not shape.low.is_open))
    if shape.high:
        yield Number(low=Bound(shape.high.value, not shape.high.is_open))
    for step, wanted in shape.steps:
        yield Number(low=shape.low, high=shape.high, steps=((step, not wanted),))


def _string_failures(shape: String) -> Iterator[Shape]:
    if shape.values is not None:
        yield String(excluded=shape.values)
        return
    if shape.excluded:
        yield String(values=shape.excluded)
    yield from _size_failures(shape)
    for pattern, wanted in shape.patterns:
        yield String(patterns=((pattern, not wanted),))


def _array_failures(shape: Array, cause: JsonPath) -> Iterator[Shape]:
    yield from _size_failures(shape)
    for index, term in enumerate(shape.prefix):
        if term:
            yield Array(prefix=(*[()] * index, opposite(term, cause)), low=index + 1)
    if shape.rest:
        yield Array(contains=(Contains(opposite(shape.rest, cause), len(shape.prefix)),))
    for wanted in shape.contains:
        if wanted.low:
            yield Array(contains=(wanted._replace(low=0, high=wanted.low - 1),))
        if wanted.high is not None:
            yield Array(contains=(wanted._replace(low=wanted.high + 1, high=None),))


def _object_failures(shape: Object, cause: JsonPath) -> Iterator[Shape]:
    yield from _size_failures(shape)
    # One clause holds all the ways for a key to be wrong, so that negations do not multiply.
    rules: list[tuple[str | KeySet, Any]] = [*shape.named, *shape.ruled]
    wrong = (Has(key, opposite(term, cause)) for key, term in rules if term)
    clause: Clause = (*map(Lacks, shape.required), *wrong)
    if clause:
        yield Object(clauses=(clause,))
    for clause in shape.clauses:
        yield _none_of(clause, cause)
    if shape.names:
        gaps = (Gap(path, "it cannot be negated") for path in shape.blame("propertyNames"))
        yield Object(gaps=(*gaps, Gap(cause, _NOT_NEGATED)), low=1)


def _none_of(clause: Clause, cause: JsonPath) -> Object:
    shape = Object(required=tuple(part.key for part in clause if isinstance(part, Lacks)))
    for part in clause:
        if isinstance(part, Has):
            term = opposite(part.term, cause)
            if isinstance(part.key, str):
                shape = meet(shape, Object(named=((part.key, term),)))
            else:
                shape = meet(shape, Object(ruled=((part.key, term),)))
    return shape
