"""The ways to divide a column into smaller ones: in a row, as a list, or by recursion."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from gbnf_lab.grammar.build.expressions import (
    Expression,
    Nonterminal,
    Text,
    optional,
    repeat,
    sequence,
)
from gbnf_lab.infer.fields import PART_BITS, choice_bits, room_for
from gbnf_lab.infer.pieces import RULE, SPACE, WORD, Column, Pieces, SamplePiece, enclosed

# What is seen only once hints at more that is unseen, which a looser grammar would take.
RARITY_BITS = 10
_BINDING = "\n\t|;, =:"  # Marks that separate fields, the loosest first.
_BRACKETS = ("()", "[]", "{}")
_RECURSION_BITS = 40  # In its favour, since only recursion takes deeper nesting than was seen.
_MOST_ANCHORS = 16


class Division(NamedTuple):
    """Smaller columns, what it costs to say how they make up the column, and how to join them."""

    parts: tuple[Column, ...]
    bits: float
    join: Callable[..., Expression]


def forced_division(column: Column) -> Division | None:
    """The division that needs no weighing: of empty stretches, outer spaces or brackets."""
    if not all(column):
        present = list(map(bool, column))
        bits = PART_BITS + choice_bits(present) + rarity_bits(present)
        return Division((tuple(filter(None, column)),), bits, optional)
    if all(len(one) > 1 and one[0].kind == SPACE and one[1].kind == WORD for one in column):
        return _in_a_row(column, [[1]] * len(column))
    if all(len(one) > 1 and one[-1].kind == SPACE for one in column):
        return _in_a_row(column, [[len(one) - 1] for one in column])
    pair = column[0][0].kind
    insides = [one[0].inside for one in column if len(one) == 1 and one[0].kind == pair]
    if len(insides) == len(column) and None not in insides:
        parts = (tuple(inside or () for inside in insides),)
        return Division(parts, PART_BITS, lambda inner: sequence(pair[0], inner, pair[1]))
    return None


def divisions(column: Column) -> Iterator[Division]:
    if aligned := _aligned(column):
        yield aligned
    else:
        if all(pieces[0].is_mark for pieces in column):
            yield from filter(None, [_in_a_row(column, [[1]] * len(column))])
        if all(pieces[-1].is_mark for pieces in column):  # As sentences end in one of several.
            yield from filter(None, [_in_a_row(column, [[len(one) - 1] for one in column])])
        for anchor in _anchors(column):
            yield from _cuts(column, anchor)
            if anchor != WORD:
                yield from _lists(column, anchor)
        yield from _operator_list(column)


def rarity_bits(outcomes: Sequence[object]) -> float:
    return RARITY_BITS * sum(count == 1 for count in Counter(outcomes).values())


def _places(pieces: Pieces, anchor: str) -> list[int]:
    """Where an anchor stands. An anchor is a kind of piece, or a keyword after "="."""
    if len(anchor) > 1 and anchor[0] == "=":
        return [at for at, piece in enumerate(pieces) if piece.text == anchor[1:]]
    return [at for at, piece in enumerate(pieces) if piece.kind == anchor]


def _in_a_row(column: Column, cuts: list[list[int]]) -> Division | None:
    """The stretches between the cuts of each sample. None if that divides nothing."""
    rows = [
        [pieces[start:end] for start, end in pairwise([0, *at, len(pieces)])]
        for pieces, at in zip(column, cuts, strict=True)
    ]
    parts = tuple(part for part in zip(*rows, strict=True) if any(part))
    # Parts that never occur together are alternatives, and not a row.
    is_row = any(sum(map(bool, row)) > 1 for row in rows)
    return Division(parts, 0, sequence) if is_row else None


def _aligned(column: Column) -> Division | None:
    """Divides at the loosest mark that every sample has equally often."""
    counts = [Counter(piece.kind for piece in pieces) for pieces in column]
    even = [kind for kind, n in counts[0].items() if all(one[kind] == n for one in counts)]
    marks = [kind for kind in even if len(kind) <= 2]
    if not marks and not any(len(kind) <= 2 for one in counts for kind in one):
        marks = even
    for kind in sorted(marks, key=lambda kind: _BINDING.find(kind) % (len(_BINDING) + 1)):
        cuts = [[end for at in _places(one, kind) for end in (at, at + 1)] for one in column]
        if division := _in_a_row(column, cuts):
            return division
    return None


def _anchors(column: Column) -> list[str]:
    kinds = Counter(kind for one in column for kind in dict.fromkeys(p.kind for p in one))
    words = Counter(
        f"={word}"
        for one in column
        for word in dict.fromkeys(p.text for p in one if p.kind == WORD)
    )
    keywords = [word for word, count in words.most_common(4) if count >= max(4, len(column) / 4)]
    return [kind for kind, _ in kinds.most_common(_MOST_ANCHORS)] + keywords


def _cuts(column: Column, anchor: str) -> Iterator[Division]:
    """Cuts beside the anchor's first or last place. Where it is missing, its side is empty."""
    places = [_places(pieces, anchor) for pieces in column]
    for which in (0, -1):
        before, after = [], []
        for pieces, found in zip(column, places, strict=True):
            start, end = _with_spaces(pieces, found[which]) if found else (len(pieces), 0)
            before.append([start])
            after.append([end])
        yield from filter(None, (_in_a_row(column, before), _in_a_row(column, after)))


def _with_spaces(pieces: Pieces, at: int) -> tuple[int, int]:
    """The start and end of a piece together with the spaces beside it."""
    has_before = at > 0 and pieces[at - 1].kind == SPACE
    has_after = at + 1 < len(pieces) and pieces[at + 1].kind == SPACE
    return at - has_before, at + 1 + has_after


def _count_bits(counts: list[int]) -> float:
    return 2 * PART_BITS + len(counts) * math.log2(max(counts) - min(counts) + 1)


def _lists(column: Column, anchor: str) -> Iterator[Division]:
    """Items that each start with the anchor, that each end with it, or that it separates."""
    places = [_places(pieces, anchor) for pieces in column]
    pairs = list(zip(column, places, strict=True))
    starts = [[_with_spaces(one, place)[0] for place in at] for one, at in pairs]
    if anchor != SPACE and all(at and at[0] == 0 for at in starts):
        rows = zip(column, starts, strict=True)
        yield from _repeated([[one[a:b] for a, b in pairwise([*at, None])] for one, at in rows])
    elif anchor != SPACE and all(at and at[-1] == len(one) - 1 for one, at in pairs):
        yield from _repeated(
            [[one[a + 1 : b + 1] for a, b in pairwise([-1, *at])] for one, at in pairs]
        )
    elif anchor[0] == "=" or len(anchor) == 1:
        gaps = [{n for place in at for n in range(*_with_spaces(one, place))} for one, at in pairs]
        yield from _separated(column, gaps)


def _operator_list(column: Column) -> Iterator[Division]:
    """Operands with any marks between them, as in arithmetic."""
    gaps = [{at for at, piece in enumerate(pieces) if piece.is_mark} for pieces in column]
    yield from _separated(column, gaps)


def _repeated(rows: list[list[Pieces]]) -> Iterator[Division]:
    counts = list(map(len, rows))
    items = tuple(item for row in rows for item in row)
    if max(counts) > 1:
        most = room_for(max(counts), 8)
        yield Division((items,), _count_bits(counts), lambda item: repeat(_item(item), 1, most))


def _separated(column: Column, gaps: list[set[int]]) -> Iterator[Division]:
    """The division into list items. `gaps` has the places of each sample's separators."""
    items: list[Pieces] = []
    separators: list[Pieces] = []
    counts = []
    for pieces, gap in zip(column, gaps, strict=True):
        if 0 in gap or len(pieces) - 1 in gap:
            return
        runs = [
            tuple(pieces[n] for n in run)
            for _, run in groupby(range(len(pieces)), gap.__contains__)
        ]
        items += runs[::2]
        separators += runs[1::2]
        counts.append(len(runs[::2]))
    if max(counts) < 2:
        return

    def join(item: Expression, separator: Expression) -> Expression:
        item = _item(item)
        return sequence(item, repeat(sequence(separator, item), 0, room_for(max(counts), 8)))

    yield Division((tuple(items), tuple(separators)), _count_bits(counts), join)


def _item(item: Expression) -> Expression:
    return item if isinstance(item, Nonterminal | Text) else Nonterminal("item", item)


def recursion(column: Column) -> Iterator[Division]:
    """Takes what brackets enclose for further samples of the column itself."""
    rule = Nonterminal("expression")
    reference = (SamplePiece(RULE, "", rule=rule),)
    pooled, flat = list(column), []
    for pieces in pooled:
        nested = [one for one in pieces if one.inside and one.kind in _BRACKETS]
        if any(one.inside and one.inside[0].rule for one in nested):
            return
        pooled += (one.inside for one in nested if one.inside)
        flat.append(tuple(enclosed(p.kind[0], reference) if p in nested else p for p in pieces))

    def join(body: Expression) -> Expression:
        rule.body = body
        return rule

    # Brackets within brackets are the sign of it. One level is as well described without.
    outer = sum(piece.kind in _BRACKETS and bool(piece.inside) for one in column for piece in one)
    if len(pooled) > len(column) + outer:
        yield Division((tuple(flat),), -_RECURSION_BITS, join)
