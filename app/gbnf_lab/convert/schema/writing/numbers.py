"""Grammars for JSON numbers: values, bounds and multiples."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from gbnf_lab.convert.limits import Budget
from gbnf_lab.convert.regex import automata
from gbnf_lab.convert.regex.scanner import Scanner
from gbnf_lab.convert.schema.meaning.shapes import WHOLE, Bound, Number
from gbnf_lab.convert.schema.meaning.simplify import is_interval, takes_number
from gbnf_lab.convert.schema.writing.digits import magnitudes, naturals
from gbnf_lab.convert.schema.writing.primitives import (
    FRACTION,
    FRACTION_DIGITS,
    INTEGER,
    NONZERO,
    NUMBER,
)
from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.expressions import (
    NOTHING,
    Expression,
    Nonterminal,
    Text,
    choice,
    one_of,
    optional,
    sequence,
)

_ZERO = Fraction(0)
_MAX_LISTED = 200  # Multiples that are listed rather than counted out by an automaton.
# JSON writers turn to an exponent from 1e-05 down and from 1e+16 up.
_EXPONENTS = (("-", 5, 307), ("+", 16, 307))


def write_number(shape: Number, owner: Nonterminal, budget: Budget) -> Expression:
    """The shape's numerals. Raises `TooComplex` if the steps need too large an automaton."""
    if shape.values is not None:
        return choice(*(_spellings(value, shape.is_integer) for value in shape.values))
    if not (shape.low or shape.high or shape.excluded):
        if not shape.steps:
            return NUMBER
        if shape.is_integer and shape.steps == (WHOLE,):
            return INTEGER
    # Between excluded values lie intervals.
    holes = sorted(v for v in map(Fraction, shape.excluded) if takes_number(shape, v))
    edges = [shape.low, *(Bound(hole, is_open=True) for hole in holes), shape.high]
    return choice(
        *(
            _interval(replace(shape, low=low, high=high), owner, budget)
            for low, high in itertools.pairwise(edges)
        )
    )


def _spellings(value: int | Decimal, is_integer: bool) -> Expression:
    if isinstance(value, int) or is_integer:
        return Text(str(int(value)))
    texts = [f"{value:f}", repr(float(value)), str(int(value))]
    exact = [text for text in texts if Decimal(text) == value]
    return choice(*map(Text, [text for text in exact if len(text) < 30] or [str(value)]))


def _places(value: Fraction) -> int:
    """How many decimals a decimal fraction has."""
    return next(places for places in itertools.count() if 10**places % value.denominator == 0)


def _interval(shape: Number, owner: Nonterminal, budget: Budget) -> Expression:
    musts = [step for step, wanted in shape.steps if wanted]
    if not shape.steps:
        return _any_between(shape)
    if not musts:
        return _stepped(shape, _signed(shape, FRACTION_DIGITS), owner, budget)
    step = Fraction(
        math.lcm(*(must.numerator for must in musts)), math.gcd(*(m.denominator for m in musts))
    )
    found = _on_grid(shape, step, owner, budget)
    return found if _places(step) or shape.is_integer else sequence(found, optional(Text(".0")))


def _any_between(shape: Number) -> Expression:
    found = _signed(shape, None)
    if found is NOTHING and shape.low and shape.high and is_interval(shape.low, shape.high):
        # The bounds are closer than the digits on offer can tell apart.
        middle = (shape.low.value + shape.high.value) / 2
        return Text(str(Decimal(f"{middle * 10 ** _places(middle)}e-{_places(middle)}")).lower())
    return found


def _rounds(bound: Bound, step: Fraction) -> int:
    """The first count of steps that is not below the bound."""
    return bound.value // step + 1 if bound.is_open else -(-bound.value // step)


def _on_grid(shape: Number, step: Fraction, owner: Nonterminal, budget: Budget) -> Expression:
    """The multiples of the step, which is one of every step that the shape wants."""
    low = shape.low and _rounds(shape.low, step)
    high = shape.high and -_rounds(Bound(-shape.high.value, shape.high.is_open), step)

    def in_steps_of(size: Fraction) -> Number:
        # Closed bounds on the grid keep the count of digits exact.
        first, last = (None if end is None else Bound(end * size) for end in (low, high))
        return replace(shape, low=first, high=last)

    places, is_only_step = _places(step), all(wanted for _, wanted in shape.steps)
    if is_only_step and step * 10**places == 1:
        return _signed(in_steps_of(step), places)
    if not places and low is not None and high is not None and high - low < _MAX_LISTED:
        values = (count * step for count in range(low, high + 1))
        return choice(*(Text(str(value)) for value in values if takes_number(shape, value)))
    if is_only_step and step % 10 == 0:  # Smaller numbers with zeros after them.
        core = Fraction(str(step).rstrip("0"))
        smaller = replace(in_steps_of(core), steps=((core, True),), excluded=(0,), is_integer=True)
        zeros = str(step).removeprefix(str(core))
        zero = Text("0") if takes_number(shape, _ZERO) else NOTHING
        return choice(zero, sequence(write_number(smaller, owner, budget), zeros))
    return _stepped(shape, _signed(in_steps_of(step), places), owner, budget)


def _signed(shape: Number, places: int | None) -> Expression:
    """Numerals within the bounds. With no limit on `places`, exponents are taken too."""
    low, high = shape.low, shape.high
    positive = _unsigned(max(low or Bound(_ZERO), Bound(_ZERO)), high, places)
    nearest = Bound(_ZERO, is_open=True) if places is None else Bound(Fraction(1, 10**places))
    if high:
        nearest = max(nearest, Bound(-high.value, high.is_open))
    negative = _unsigned(nearest, low and Bound(-low.value, low.is_open), places)
    return choice(positive, sequence("-", negative))


def _unsigned(low: Bound, high: Bound | None, places: int | None) -> Expression:
    if not is_interval(low, high):
        return NOTHING
    if places is not None:
        return magnitudes(low, high, places)
    return choice(magnitudes(low, high, FRACTION_DIGITS), _scientific(low, high))


def _scientific(low: Bound, high: Bound | None) -> Expression:
    """Numerals such as 1.5e-07, for each power of ten whose whole decade is within the bounds."""
    lowest, highest = -math.inf, math.inf
    if low.value:
        lowest = _power_below(low.value)
        lowest += low.is_open or Fraction(10) ** int(lowest) < low.value
    if high:
        highest = _power_below(high.value) - 1 if high.value else -math.inf
    options = []
    for sign, first, last in _EXPONENTS:
        start, end = (-highest, -lowest) if sign == "-" else (lowest, highest)
        if max(first, start) <= min(last, end):
            start, end = int(max(first, start)), int(min(last, end))
            padded = sequence(optional(Text("0")), naturals(start, min(end, 9)))
            mark = Text(sign) if sign == "-" else optional(Text(sign))
            options.append(sequence(mark, choice(padded, naturals(max(start, 10), end))))
    return sequence(NONZERO, optional(FRACTION), one_of("eE"), choice(*options))


def _power_below(value: Fraction) -> int:
    power = len(str(value.numerator)) - len(str(value.denominator))
    return power - (Fraction(10) ** power > value)


def _stepped(shape: Number, numerals: Expression, owner: Nonterminal, budget: Budget) -> Expression:
    """Those of the numerals that meet the steps, by following the remainder digit by digit."""
    found = Scanner(numerals, budget).automaton
    has_point = any(charsets.has(on, ".") for row in found.edges for on in row.values())
    for step, wanted in shape.steps:
        multiples = automata.minimize(_multiples(step, has_point, budget), budget)
        found = automata.product(found, multiples, wanted, budget)
    found = automata.minimize(found, budget)
    automata.pay_for_writing(found, budget)
    return automata.to_expression(found, owner)


def _multiples(step: Fraction, has_point: bool, budget: Budget) -> automata.Automaton:
    places = _places(step)
    modulus = int(step * 10**places)
    State = tuple[int, int | None]  # The remainder, and the decimals read if past the point.

    def moves(state: State) -> Iterator[tuple[charsets.CharSet, State]]:
        remainder, read = state
        if read is None:
            yield charsets.of("-"), state
        if read is None and has_point:
            yield charsets.of("."), (remainder, 0)
        if read == places:
            yield charsets.of("0"), state
            return
        for digit in range(10):
            following = (remainder * 10 + digit) % modulus, None if read is None else read + 1
            yield charsets.of(str(digit)), following

    def accepts(state: State) -> bool:
        return bool(state[0] * 10 ** (places - (state[1] or 0)) % modulus == 0)

    start: State = 0, None
    return automata.explore(start, moves, accepts, budget)
