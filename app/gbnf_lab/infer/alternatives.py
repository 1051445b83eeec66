"""The ways to divide a column's samples among alternatives, such as a language's commands."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, groupby

from gbnf_lab.grammar.build.expressions import Expression, Nonterminal, Text, choice, sequence
from gbnf_lab.infer.divisions import Division, rarity_bits
from gbnf_lab.infer.fields import PART_BITS, choice_bits, is_closed
from gbnf_lab.infer.pieces import SPACE, WORD, Column, Pieces, kinds_of, text_of

_MOST_ARGUMENTS = 3  # More words than these are rather a sentence.


def commands(column: Column) -> Division | None:
    """A division by the first word, if that plainly decides the shape of what follows.

    It needs no weighing: in a few samples, it never saves the bits that it costs.
    """
    if any(one[0].kind != WORD for one in column) or is_closed(list(map(text_of, column))):
        return None
    rests = _rests(column)
    if sum(len(group) == 1 for group in rests.values()) > 2:
        return None
    shapes = [frozenset(tuple(kinds_of([rest])) for rest in group) for group in rests.values()]
    repeats = len(column) - sum(map(len, shapes))
    if repeats < max(len(column) / 3, 2) or len(set(shapes)) == 1:
        return None
    if any(one & other for one, other in combinations(set(shapes), 2)):
        return None
    return _by_keyword(column, {word: _arguments(group) for word, group in rests.items()})


def alternatives(column: Column) -> Iterator[Division]:
    """Samples grouped by the kind of their first piece, or by the keyword that they start with."""
    kinds = [pieces[0].kind for pieces in column]
    if len(set(kinds)) > 1:
        groups = _grouped(column, kinds)
        bits = PART_BITS * len(groups) + choice_bits(kinds) + rarity_bits(kinds)
        yield Division(tuple(groups.values()), bits, choice)
        return
    rests = _rests(column)
    seen_once = sum(len(group) == 1 for group in rests.values())
    if kinds[0] != WORD or not 1 < len(rests) <= len(column) / 2.5 or seen_once > 2:
        return
    if sum(len(pieces) > 1 for pieces in column) >= len(column) / 2:
        yield _by_keyword(column, {word: [group] for word, group in rests.items()})


def _rests(column: Column) -> dict[str, Column]:
    """What follows each first piece, by its text."""
    return _grouped(tuple(pieces[1:] for pieces in column), [pieces[0].text for pieces in column])


def _arguments(rests: Column) -> list[Column]:
    """A column for each argument and each space, if the command always has the same few."""
    rows: list[list[Pieces]] = [
        [tuple(run) for _, run in groupby(rest, lambda piece: piece.kind == SPACE)]
        for rest in rests
    ]
    is_even = len(set(map(len, rows))) == 1 and len(rows[0]) <= 2 * _MOST_ARGUMENTS
    return list(zip(*rows, strict=True)) if is_even else [rests]


def _by_keyword(column: Column, rows: dict[str, list[Column]]) -> Division:
    """An alternative for each keyword, with the columns that follow it."""

    def join(*bodies: Expression) -> Expression:
        pending = iter(bodies)
        wholes = {word: sequence(word, *(next(pending) for _ in row)) for word, row in rows.items()}
        return choice(*(_command(word, whole) for word, whole in wholes.items()))

    words = [pieces[0].text for pieces in column]
    bits = 3 * PART_BITS * len(rows) + choice_bits(words) + rarity_bits(words)
    return Division(tuple(part for row in rows.values() for part in row), bits, join)


def _command(word: str, whole: Expression) -> Expression:
    return whole if isinstance(whole, Text) else Nonterminal(word, whole)


def _grouped(column: Column, keys: list[str]) -> dict[str, Column]:
    groups = defaultdict(list)
    for key, pieces in zip(keys, column, strict=True):
        groups[key].append(pieces)
    return {key: tuple(group) for key, group in groups.items()}
