"""Sets of characters as the bits of an int, so that `&`, `|` and `~` are the set operations.

A set that reaches the end of Unicode is a negative number, which keeps `[^a]` as small as `[a]`.
"""

import functools
import sys
from collections.abc import Iterable

from gbnf_lab.grammar.syntax.nodes import Ranges

CharSet = int
EVERY: CharSet = -1


def span(low: int, high: int) -> CharSet:
    return -1 << low if high >= sys.maxunicode else (1 << high + 1) - (1 << low)


def of(characters: Iterable[str]) -> CharSet:
    return sum(1 << ord(character) for character in set(characters))


def weight(members: CharSet) -> int:
    """What a set costs to keep and combine, in steps, beyond what an ASCII one does."""
    return members.bit_length() // 2048


def has(members: CharSet, character: str) -> bool:
    return bool(members >> ord(character) & 1)


@functools.lru_cache(maxsize=512)
def ranges(members: CharSet) -> Ranges:
    changes, edges = members ^ members << 1, [sys.maxunicode + 1] * (members < 0)
    while changes:
        edges.append(changes.bit_length() - 1)
        changes ^= 1 << edges[-1]
    return tuple((low, end - 1) for low, end in zip(edges[::-2], edges[-2::-2], strict=True))


def without_surrogates(members: CharSet) -> CharSet:
    """Text never holds surrogates. They stay only where they join two ranges into one."""
    if members.bit_length() < 0xD800:
        return members
    surrogates = span(0xD800, 0xDFFF)
    if has(members, "\ud7ff") and has(members, "\ue000"):
        return members | surrogates
    return members & ~surrogates


def partition(sets: Iterable[CharSet]) -> list[CharSet]:
    """Splits all characters into blocks that none of the sets cuts through."""
    blocks = [EVERY]
    for members in sets:
        blocks = [part for block in blocks for part in (block & members, block & ~members) if part]
    return blocks


DIGITS = span(ord("0"), ord("9"))
WORD = DIGITS | span(ord("A"), ord("Z")) | span(ord("a"), ord("z")) | of("_")
LINE_BREAKS = of("\n\r\u2028\u2029")
SPACES = LINE_BREAKS | span(0x2000, 0x200A) | of("\t\v\f \xa0\u1680\u202f\u205f\u3000\ufeff")
