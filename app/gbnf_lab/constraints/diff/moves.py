"""The ways on from a pair of states: one for each set of characters that both treat alike."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from gbnf_lab.constraints.diff.reader import JSON_WHITESPACE, Terminals
from gbnf_lab.constraints.gbnf.program import Char, WholeToken
from gbnf_lab.grammar.analysis.alphabet import plainest
from gbnf_lab.grammar.analysis.shortest import Speller, spell_token
from gbnf_lab.grammar.syntax.nodes import Ranges

_QUOTE: Ranges = ((0x22, 0x22),)
_BACKSLASH: Ranges = ((0x5C, 0x5C),)


Members = tuple[int, ...]
"""Indexes into a list of terminals, or of sets of characters."""


class Quoting(Enum):
    """Where a text stands in JSON's strings, which tells whether whitespace is mere spacing."""

    NOT_JSON = auto()
    OUTSIDE = auto()
    INSIDE = auto()
    ESCAPE = auto()

    def after(self, character: str) -> Quoting:
        if self is Quoting.ESCAPE:
            return Quoting.INSIDE
        if self is Quoting.OUTSIDE and character == '"':
            return Quoting.INSIDE
        if self is Quoting.INSIDE and character in ('"', "\\"):
            return Quoting.OUTSIDE if character == '"' else Quoting.ESCAPE
        return self


# The characters that need moves of their own.
_MARKS = {Quoting.OUTSIDE: (JSON_WHITESPACE, _QUOTE), Quoting.INSIDE: (_QUOTE, _BACKSLASH)}


class JointMove(NamedTuple):
    """A character or a token, and the terminals that take it in each of the two grammars."""

    text: str
    takers: tuple[Terminals, Terminals]


def moves(
    first: Terminals, second: Terminals, quoting: Quoting, speller: Speller | None
) -> Iterator[JointMove]:
    """The ways on from both states. Token terminals are equal only where they are written alike."""
    both = [*first, *second]
    sets = tuple([one.characters if isinstance(one, Char) else () for one, _ in both])
    groups = _character_groups(sets, quoting)
    if () in sets:
        groups = [*groups, *_token_groups(both, speller)]
    for text, members in groups:
        in_first = [both[index] for index in members if index < len(first)]
        yield JointMove(text, (in_first, [both[index] for index in members[len(in_first) :]]))


@functools.lru_cache(maxsize=4096)
def _character_groups(sets: tuple[Ranges, ...], quoting: Quoting) -> list[tuple[str, Members]]:
    """The plainest character for each combination of the sets."""
    marks = _MARKS.get(quoting, ())
    alike = defaultdict(list)
    for low, high, members in _overlay((*sets, *marks)):
        if not (quoting is Quoting.OUTSIDE and len(sets) in members):
            alike[members].append((low, high))
    groups = [
        (character, tuple(index for index in members if index < len(sets)))
        for members, ranges in alike.items()
        if members[0] < len(sets) and (character := plainest(tuple(ranges)))
    ]
    return sorted(groups, key=lambda group: (not group[0].isalnum(), not group[0].isprintable()))


def _overlay(sets: Iterable[Ranges]) -> Iterator[tuple[int, int, Members]]:
    """The characters of all the sets, in ranges that no set cuts through."""
    toggles = defaultdict[int, set[int]](set)
    for index, ranges in enumerate(sets):
        for low, high in ranges:
            toggles[low] ^= {index}
            toggles[high + 1] ^= {index}
    inside: set[int] = set()
    for start, end in itertools.pairwise(sorted(toggles)):
        inside ^= toggles[start]
        if inside:
            yield start, end - 1, tuple(sorted(inside))


def _token_groups(terminals: Terminals, speller: Speller | None) -> Iterator[tuple[str, Members]]:
    alike = defaultdict(list)
    for index, (terminal, _) in enumerate(terminals):
        if isinstance(terminal, WholeToken):
            node = terminal.node
            alike[spell_token(node, speller), node.ranges, node.name, node.negated].append(index)
    return ((text, tuple(members)) for (text, *_), members in alike.items())
