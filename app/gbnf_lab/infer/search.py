"""Finds the likeliest structure of the samples: the one that states them in the fewest bits."""

import math
from collections import Counter
from collections.abc import Sequence

from gbnf_lab.grammar.build.expressions import EMPTY, NOTHING, Expression
from gbnf_lab.infer.alternatives import alternatives, commands
from gbnf_lab.infer.divisions import Division, divisions, forced_division, recursion
from gbnf_lab.infer.fields import (
    PART_BITS,
    Background,
    Description,
    choice_bits,
    describe_field,
    describe_prose,
    describe_string,
)
from gbnf_lab.infer.pieces import Column, Pieces, split_pieces
from gbnf_lab.infer.prose import is_prose
from gbnf_lab.runtime import checkpoint

_DETOURS = 2  # How often one path may take another division than the most promising.
_WIDTH = 5  # Divisions to try for one column.
_WORK = 80_000  # Pieces to look at before the search takes no more detours.
_COLUMN_WORK = 30  # What a column costs, in pieces, beyond its own.
_MOST_DEPTH = 60
_IMPOSSIBLE = Description(math.inf, NOTHING)


def structure_of(samples: Sequence[str]) -> Expression:
    """An expression that takes every sample."""
    holders = Counter(one for sample in samples for one in set(sample) if _is_mark(one))
    delimiters = "".join(one for one, count in holders.items() if count > 0.8 * len(samples))
    column = tuple(map(split_pieces, samples))
    return _Search(Background(len(samples), delimiters)).describe(column, _DETOURS, 0).expression


def _is_mark(character: str) -> bool:
    return not character.isalnum() and character != " "


class _Search:
    """One search for the cheapest description of each column."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._work = _WORK
        self._known: dict[Column, tuple[int, Description]] = {}
        self._ranked: dict[Column, list[Division]] = {}

    def describe(self, column: Column, detours: int, depth: int) -> Description:
        if not any(column):
            return Description(0, EMPTY)
        if column not in self._known or self._known[column][0] < detours:
            checkpoint()
            self._work -= _COLUMN_WORK + sum(map(len, column))
            self._known[column] = detours, self._best(column, detours, depth)
        return self._known[column][1]

    def _best(self, column: Column, detours: int, depth: int) -> Description:
        if string := describe_string(column, self._background):
            return string
        is_in_all = len(column) == self._background.samples
        if forced := forced_division(column) or (is_in_all and commands(column)):
            return self._divided(forced, detours, depth)
        if rule := column[0][0].rule:
            return Description(0, rule)
        best = _IMPOSSIBLE
        if not any(map(_refers, column)):
            if is_prose(column):
                return describe_prose(column, self._background)
            best = describe_field(column, self._background)
        if depth > _MOST_DEPTH or self._work < -_WORK:
            return best
        found = [best, *(self._divided(one, detours, depth) for one in alternatives(column))]
        if detours == _DETOURS:  # Each try starts a search of its own, so only the main path does.
            found += (self._divided(one, detours - 1, depth) for one in recursion(column))
        for rank, division in enumerate(self._promising(column)):
            if not rank or (detours and self._work > 0):
                found.append(self._divided(division, detours - bool(rank), depth))
        return min(found, key=lambda one: one.bits)

    def _divided(self, division: Division, detours: int, depth: int) -> Description:
        parts = [self.describe(part, detours, depth + 1) for part in division.parts]
        bits = division.bits + sum(part.bits for part in parts)
        return Description(bits, division.join(*(part.expression for part in parts)))

    def _promising(self, column: Column) -> list[Division]:
        if column not in self._ranked:
            distinct = {division.parts: division for division in divisions(column)}
            self._ranked[column] = sorted(distinct.values(), key=_estimate)[:_WIDTH]
        return self._ranked[column]


def _refers(pieces: Pieces) -> bool:
    """Whether it holds a reference to a rule, which no single field can stand for."""
    return any(piece.inside and piece.inside[0].rule for piece in pieces)


def _estimate(division: Division) -> float:
    """The bits of a division if each part were just a list of the shapes that it has."""
    bits = division.bits
    for part in division.parts:
        shapes = [tuple(piece.kind for piece in pieces) for pieces in part]
        bits += choice_bits(shapes) + PART_BITS * sum(len(shape) + 1 for shape in set(shapes))
    return bits
