"""Keeps lists of alternative shapes short."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.schema.meaning.shapes import ANYTHING, Has, Number, Object, Shape, Shapes


def union(shapes: Iterable[Shape]) -> list[Shape]:
    """Drops what a free shape of the same type covers, and joins lists of values."""
    found = dict.fromkeys(shapes)
    free = {type(shape) for shape in ANYTHING if shape in found}
    groups: dict[object, list[Any]] = {}
    for shape in found:
        if type(shape) not in free or shape in ANYTHING:
            kind = type(shape), shape.gaps, isinstance(shape, Number) and shape.is_integer
            groups.setdefault(kind if listed_values([shape]) else shape, []).append(shape)
    return [
        replace(first, values=tuple(dict.fromkeys(listed_values([first, *rest]))))
        if rest
        else first
        for first, *rest in groups.values()
    ]


def listed_values(shapes: Shapes) -> tuple[Any, ...]:
    """All the values that the shapes have. Empty unless each lists its own."""
    lists = [getattr(shape, "values", None) or () for shape in shapes]
    return tuple(value for values in lists for value in values) if all(lists) else ()


def any_of(branches: list[Shapes], path: JsonPath) -> Shapes:
    """Objects that only ask for one key each become one clause, which keeps parsing unambiguous."""
    shapes = union(shape for branch in branches for shape in branch)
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
