"""Turns sets of characters into choices between bytes, exactly as UTF-8 encodes them."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from gbnf_lab.grammar.analysis.alphabet import UNICODE
from gbnf_lab.grammar.syntax.nodes import Ranges

Members = tuple[int, ...]
"""Indexes of the character sets that hold a character."""
Shape = tuple[tuple[int, int, Members], ...]

# First and last character, continuation bytes and first lead byte, for each longer encoding.
_LENGTHS = (
    (0x80, 0x7FF, 1, 0xC0),
    (0x800, 0xFFFF, 2, 0xE0),
    (0x10000, 0x10FFFF, 3, 0xF0),
)
_BEYOND_ASCII = sum(high - low + 1 for low, high in UNICODE) - 0x80


class Fork(NamedTuple):
    """After any of `values`, `owed` bytes remain, and `shape` sorts the number that they spell."""

    values: bytes
    owed: int
    shape: Shape


class Layout(NamedTuple):
    forks: tuple[Fork, ...]
    values: bytes  # Of all the forks.
    beyond_ascii: frozenset[Members]  # Empty unless every non-ASCII character is taken.


def overlay(sets: Iterable[Ranges]) -> Shape:
    """The characters of all the sets, in ranges that no set cuts through."""
    toggles = defaultdict(list)
    for index, ranges in enumerate(sets):
        for low, high in ranges:
            toggles[low].append(index)
            toggles[high + 1].append(index)
    shape = []
    inside: set[int] = set()
    for start, end in pairwise(sorted(toggles)):
        inside.symmetric_difference_update(toggles[start])
        if inside:
            shape.append((start, end - 1, tuple(sorted(inside))))
    return tuple(shape)


@functools.lru_cache(maxsize=4096)
def first_byte(sets: tuple[Ranges, ...]) -> Layout:
    shape = overlay(sets)
    alike: dict[Members, bytes] = defaultdict(bytes)
    for low, high, members in _clip(shape, 0, 0x7F):
        alike[members] += bytes(range(low, high + 1))
    leads, beyond_ascii = _lead_bytes(_clip(shape, 0x80, 0x10FFFF))
    forks = (*(Fork(values, 0, ((0, 0, members),)) for members, values in alike.items()), *leads)
    return Layout(forks, b"".join(fork.values for fork in forks), beyond_ascii)


@functools.lru_cache(maxsize=1024)
def _lead_bytes(shape: Shape) -> tuple[list[Fork], frozenset[Members]]:
    forks = [
        fork
        for first, last, owed, lead in _LENGTHS
        for fork in _forks(_clip(shape, first, last), owed, lead)
    ]
    takes_all = sum(high - low + 1 for low, high, _ in shape) == _BEYOND_ASCII
    return forks, frozenset(members for _, _, members in shape if takes_all)


@functools.lru_cache(maxsize=4096)
def next_byte(shape: Shape, owed: int) -> tuple[Fork, ...]:
    return tuple(_forks(shape, owed - 1, 0x80))


def still_owed(owed: int, piece: bytes) -> int | None:
    """Continuation bytes due after the piece, by llama.cpp's lenient count; None if it objects."""
    if any(byte >> 6 != 2 for byte in piece[:owed]):
        return None
    index = owed
    while index < len(piece):
        if (lead := piece[index]) >> 6 == 2:
            return None
        index += 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    return index - len(piece)


def _clip(shape: Iterable[tuple[int, int, Members]], first: int, last: int) -> Shape:
    return tuple(
        (max(low, first), min(high, last), members)
        for low, high, members in shape
        if low <= last and first <= high
    )


def _forks(shape: Shape, owed: int, first_value: int) -> list[Fork]:
    size = 64**owed
    blocks = defaultdict(list)
    for low, high, members in shape:
        for block in range(low // size, high // size + 1):
            base = block * size
            blocks[block].append((max(low - base, 0), min(high - base, size - 1), members))
    alike = defaultdict(list)
    for block, part in blocks.items():
        alike[tuple(part)].append(first_value + block)
    return [Fork(bytes(values), owed, part) for part, values in alike.items()]
