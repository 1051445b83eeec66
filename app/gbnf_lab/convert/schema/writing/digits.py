"""Decimal numerals between two bounds, digit by digit."""

import math
from fractions import Fraction

from gbnf_lab.convert.schema.meaning.shapes import Bound
from gbnf_lab.convert.schema.writing.primitives import (
    DIGIT,
    FRACTION,
    FRACTION_DIGITS,
    INTEGER_DIGITS,
    NATURAL,
    NONZERO,
)
from gbnf_lab.grammar.build.charsets import span
from gbnf_lab.grammar.build.expressions import (
    EMPTY,
    NOTHING,
    Expression,
    Repetition,
    Text,
    chars,
    choice,
    optional,
    repeat,
    sequence,
)

# With more zeros, a number just past an exclusive bound would be read back as the bound.
_MAX_ZEROS = 9


def _digit(low: int, high: int) -> Expression:
    return chars(span(ord("0") + low, ord("0") + high)) if low <= high else NOTHING


def _same_length(low: str, high: str) -> Expression:
    if low == high:
        return Text(low)
    first, last, rest = int(low[0]), int(high[0]), len(low) - 1
    if first == last:
        return sequence(low[0], _same_length(low[1:], high[1:]))
    bottom = top = NOTHING
    if low[1:].strip("0"):
        bottom, first = sequence(low[0], _same_length(low[1:], "9" * rest)), first + 1
    if high[1:].strip("9"):
        top, last = sequence(high[0], _same_length("0" * rest, high[1:])), last - 1
    return choice(bottom, sequence(_digit(first, last), repeat(DIGIT, rest, rest)), top)


def naturals(low: int, high: int) -> Expression:
    """The whole numbers from `low` to `high`, neither of which is negative."""
    if low > high:
        return NOTHING
    if (low, high) == (0, 10**INTEGER_DIGITS - 1):
        return NATURAL
    first, last = str(low), str(high)
    if len(first) == len(last):
        return _same_length(first, last)
    shortest, longest = len(first), len(last)
    bottom = top = NOTHING
    if first.rstrip("0") != "1":
        bottom, shortest = _same_length(first, "9" * shortest), shortest + 1
    if last.strip("9"):
        top, longest = _same_length("1".ljust(longest, "0"), last), longest - 1
    return choice(bottom, sequence(NONZERO, repeat(DIGIT, shortest - 1, longest - 1)), top)


def _decimals(low: str, low_open: bool, high: str | None, high_open: bool, room: int) -> Expression:
    """The digits after a point, perhaps none. Bounds end in no zero; a `high` of None is 1."""
    takes_zero = not low and not low_open
    if high == "":
        return repeat(Text("0"), 0, room) if takes_zero and not high_open else NOTHING
    if not room:
        return EMPTY if takes_zero else NOTHING
    if not low and high is None:
        if takes_zero:
            return repeat(DIGIT, 0, room)
        if room > _MAX_ZEROS:  # This can overrun the room, so exact steps never come here.
            return sequence(repeat(Text("0"), 0, _MAX_ZEROS), NONZERO, repeat(DIGIT, 0, room - 1))
    first, last = int(low[:1] or 0), 10 if high is None else int(high[0])
    if high and first == last:
        options = [sequence(high[0], _decimals(low[1:], low_open, high[1:], high_open, room - 1))]
    else:
        options = [NOTHING, NOTHING, NOTHING]
        if low[1:] or low_open:
            options[0] = sequence(str(first), _decimals(low[1:], low_open, None, False, room - 1))
            first += 1
        options[1] = sequence(_digit(first, last - 1), repeat(DIGIT, 0, room - 1))
        if high:
            options[2] = sequence(high[0], _decimals("", False, high[1:], high_open, room - 1))
    return optional(choice(*options)) if takes_zero else choice(*options)


def _point(decimals: Expression) -> Expression:
    if not isinstance(decimals, Repetition) or decimals.low:
        return decimals if decimals == EMPTY else sequence(".", decimals)
    if (decimals.item, decimals.high) == (DIGIT, FRACTION_DIGITS):
        return optional(FRACTION)
    return optional(sequence(".", repeat(decimals.item, 1, decimals.high)))


def _rounded_inward(bound: Bound, places: int, *, is_low: bool) -> tuple[int, str, bool]:
    """The whole part, the decimals, and whether the bound is still open."""
    scaled: Fraction = bound.value * 10**places
    rounded = math.ceil(scaled) if is_low else math.floor(scaled)
    whole, rest = divmod(rounded, 10**places)
    return whole, str(rest).zfill(places).rstrip("0"), bound.is_open and rounded == scaled


def magnitudes(low: Bound, high: Bound | None, places: int) -> Expression:
    """Numerals without sign or exponent that have up to `places` decimals."""
    first, above, low_open = _rounded_inward(low, places, is_low=True)
    largest = 10 ** max(INTEGER_DIGITS, len(str(first)) + 1) - 1
    last, below, high_open = largest + 1, "", True
    if high and high.value <= largest:
        last, below, high_open = _rounded_inward(high, places, is_low=False)
    if (first, above) > (last, below):
        return NOTHING
    if not places:
        return naturals(first + low_open, last - high_open)
    if first == last:
        return sequence(str(first), _point(_decimals(above, low_open, below, high_open, places)))
    bottom = NOTHING
    if above or low_open:
        bottom = sequence(str(first), _point(_decimals(above, low_open, None, False, places)))
        first += 1
    middle = sequence(naturals(first, last - 1), _point(repeat(DIGIT, 0, places)))
    top = sequence(str(last), _point(_decimals("", False, below, high_open, places)))
    return choice(bottom, middle, top)
