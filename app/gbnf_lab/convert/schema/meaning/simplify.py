"""Puts a shape in its plainest form, and finds most shapes that no value has."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from gbnf_lab.convert.limits import TooComplex
from gbnf_lab.convert.schema.meaning.algebra import meet
from gbnf_lab.convert.schema.meaning.shapes import (
    NEVER,
    Array,
    Bound,
    Clause,
    Gap,
    Has,
    Lacks,
    Literals,
    Number,
    Object,
    Shape,
    String,
    Term,
    both,
)

TOO_LARGE = "it would make the grammar too large"

Possible = Callable[[Term], bool]


def simplify(shape: Shape, possible: Possible) -> Shape | None:
    """The plainest form of the shape, or None if no value has it. `possible` may err toward yes."""
    if isinstance(shape, Literals):
        return shape if shape.values else None
    if isinstance(shape, Number):
        return _number(shape)
    assert isinstance(shape, String | Array | Object)
    if shape.high is not None and shape.low > shape.high:
        return None
    if isinstance(shape, String):
        return _string(shape)
    return _array(shape, possible) if isinstance(shape, Array) else _object(shape, possible)


def is_interval(low: Bound | None, high: Bound | None) -> bool:
    """Whether any number lies between the bounds."""
    if low is None or high is None:
        return True
    return low.value < high.value or (low.value == high.value and not (low.is_open or high.is_open))


def takes_number(shape: Number, value: Fraction) -> bool:
    """Whether the value meets the bounds and the steps."""
    return (
        is_interval(shape.low, Bound(value))
        and is_interval(Bound(value), shape.high)
        and all((value % step == 0) == wanted for step, wanted in shape.steps)
    )


def _number(shape: Number) -> Number | None:
    if shape.values is not None:
        excluded = set(shape.excluded)
        values = [v for v in shape.values if v not in excluded and takes_number(shape, Fraction(v))]
        return (
            Number(tuple(values), is_integer=shape.is_integer, gaps=shape.gaps) if values else None
        )
    musts = [step for step, wanted in shape.steps if wanted]
    if any(must % step == 0 for step, wanted in shape.steps if not wanted for must in musts):
        return None
    return shape if is_interval(shape.low, shape.high) else None


def takes_string(shape: String, value: str) -> bool:
    return (
        (shape.values is None or value in shape.values)
        and value not in shape.excluded
        and shape.low <= len(value) <= (len(value) if shape.high is None else shape.high)
        and all(pattern.matches(value) == wanted for pattern, wanted in shape.patterns)
    )


def _string(shape: String) -> String | None:
    if len(dict(shape.patterns)) < len(shape.patterns):  # One is both wanted and not.
        return None
    if shape.values is None:
        return shape
    values, gaps = shape.values, shape.gaps
    if shape.excluded or shape.low or shape.high is not None or shape.patterns:
        excluded, others = set(shape.excluded), replace(shape, values=None, excluded=())
        try:
            values = tuple(v for v in values if v not in excluded and takes_string(others, v))
        except TooComplex:
            gaps += tuple(Gap(path, TOO_LARGE) for path in shape.blame("pattern", "format"))
            return _string(replace(shape, patterns=(), gaps=gaps))
    return String(values, gaps=gaps) if values else None


def _array(shape: Array, possible: Possible) -> Array | None:
    if any(wanted.high is not None and wanted.low > wanted.high for wanted in shape.contains):
        return None
    needed = (shape.item(index) for index in range(min(shape.low, len(shape.prefix) + 1)))
    return shape if all(_may_hold(term, possible) for term in needed) else None


def _may_hold(term: Term, possible: Possible) -> bool:
    # A lone schema is seldom empty, and the finished grammar is pruned of those that are.
    return term != NEVER and (len(term) < 2 or possible(term))


def _object(shape: Object, possible: Possible) -> Object | None:
    if shape.high is not None and len(shape.required) > shape.high:
        return None
    try:
        if not all(_may_hold(shape.value(key), possible) for key in shape.required):
            return None
        return _with_settled_clauses(shape, possible) if shape.clauses else shape
    except TooComplex:  # A key's pattern, which is reported when the object is written.
        return shape


def _with_settled_clauses(shape: Object, possible: Possible) -> Object | None:
    """Drops what cannot hold from each clause. One left with a single key becomes plain."""
    required = set(shape.required)

    def may_hold(part: Has | Lacks) -> bool:
        if isinstance(part, Lacks):
            return part.key not in required
        key = part.key
        return not isinstance(key, str) or _may_hold(both(shape.value(key), part.term), possible)

    kept: list[Clause] = []
    facts = []
    for clause in shape.clauses:
        if not (clause := tuple(filter(may_hold, clause))):
            return None
        key = clause[0].key
        terms = [part.term for part in clause if isinstance(part, Has)]
        if isinstance(key, str) and len(terms) < 2 and all(part.key == key for part in clause):
            needed = (key,) if len(terms) == len(clause) else ()
            facts.append(Object(((key, terms[0] if terms else NEVER),), required=needed))
        elif not any(isinstance(p, Has) and not p.term and p.key in required for p in clause):
            kept.append(clause)
    shape = replace(shape, clauses=tuple(kept))
    for fact in facts:
        shape = meet(shape, fact)
    return _object(shape, possible) if facts else shape
