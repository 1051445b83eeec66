"""The characters that a terminal matches, as sorted and disjoint ranges."""

import functools

from gbnf_lab.grammar.syntax.nodes import AnyChar, CharClass, Ranges

UNICODE: Ranges = ((0, 0xD7FF), (0xE000, 0x10FFFF))
PRINTABLE_ASCII: Ranges = ((0x20, 0x7E),)
# In order of preference. NUL is absent: llama.cpp never allows a token that holds it.
_PLAIN_FIRST = ((0x61, 0x7A), (0x30, 0x39), (0x41, 0x5A), (0x20, 0x7E), (0xA1, 0x10FFFF), (1, 0xA0))


def characters(terminal: CharClass | AnyChar) -> Ranges:
    if isinstance(terminal, AnyChar):
        return UNICODE
    return _members(terminal.ranges, terminal.negated)


def intersect(first: Ranges, second: Ranges) -> Ranges:
    return tuple(
        (max(low, start), min(high, end))
        for low, high in first
        for start, end in second
        if low <= end and start <= high
    )


def without(ranges: Ranges, taken: Ranges) -> Ranges:
    return intersect(_members(ranges, False), _members(taken, True))


def contains(ranges: Ranges, code: int) -> bool:
    return any(low <= code <= high for low, high in ranges)


def is_writable(code: int) -> bool:
    """Whether a model can write the character. It cannot write NUL or a surrogate."""
    return 0 < code < 0xD800 or 0xDFFF < code < 0x110000


@functools.lru_cache(maxsize=1024)
def plainest(ranges: Ranges) -> str:
    """The most readable member, or "" if a model can write none."""
    for preferred in _PLAIN_FIRST:
        if shared := intersect(ranges, (preferred,)):
            return chr(shared[0][0])
    return ""


@functools.lru_cache(maxsize=1024)
def _members(written: Ranges, negated: bool) -> Ranges:
    gaps, start = [], 0
    for low, high in sorted(pair for pair in written if pair[0] <= pair[1]):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    if start <= UNICODE[-1][1]:
        gaps.append((start, UNICODE[-1][1]))
    return intersect(tuple(gaps), UNICODE) if negated else _members(tuple(gaps), True)
