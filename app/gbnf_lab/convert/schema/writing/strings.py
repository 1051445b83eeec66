"""Grammars for JSON strings: values, lengths, patterns and formats, correctly escaped."""

import functools
from collections.abc import Callable
from dataclasses import replace

from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.limits import (
    EXCLUDED_STEM,
    MAX_EXCLUDED_LENGTH,
    MAX_STATES,
    Budget,
    TooComplex,
)
from gbnf_lab.convert.regex import automata
from gbnf_lab.convert.regex.automata import Automaton
from gbnf_lab.convert.schema.meaning.formats import LENGTH_LIMITS
from gbnf_lab.convert.schema.meaning.shapes import String
from gbnf_lab.convert.schema.writing.primitives import CHAR, NEEDS_ESCAPE, STRING, shared
from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.charsets import EVERY, CharSet
from gbnf_lab.grammar.build.expressions import (
    ANY_TEXT,
    NOTHING,
    Alternation,
    Chars,
    Concatenation,
    Expression,
    Nonterminal,
    Repetition,
    Text,
    chars,
    choice,
    least,
    lengths,
    minus,
    one_of,
    rebuild,
    repeat,
    sequence,
)
from gbnf_lab.grammar.regex.ecmascript import respell
from gbnf_lab.grammar.regex.patterns import is_plain, parse_pattern

_ANY_STRING = automata.of_length(0, None)
_CHARS = shared("chars", repeat(CHAR, 0, None))


def _escapes(members: CharSet) -> Expression:
    """What follows the backslash, spelled the one way that JSON writers spell it."""
    spellings = [json_text(chr(code))[2:-1] for code in range(0x60) if members >> code & 1]
    options = [one_of("".join(text for text in spellings if len(text) == 1))]
    for start in ("u000", "u001"):
        options.append(sequence(start, one_of("".join(s[4] for s in spellings if s[:4] == start))))
    return choice(*options)


_ESCAPE = shared("escape", sequence("\\", _escapes(NEEDS_ESCAPE)))


def _fit(expression: Expression, low: int, high: int | None) -> Expression | None:
    """The expression held to a length, if that needs no more than one count changed."""
    shortest, longest = lengths(expression)
    if low <= shortest and (high is None or (longest is not None and longest <= high)):
        return expression
    if shortest == longest:
        return NOTHING
    if isinstance(expression, Alternation):
        options = [fit for o in expression.options if (fit := _fit(o, low, high)) is not None]
        return choice(*options) if len(options) == len(expression.options) else None
    if isinstance(expression, Repetition):
        width, widest = lengths(expression.item)
        if width != widest:
            return None
        most = least(expression.high, None if high is None else high // width)
        return repeat(expression.item, max(expression.low, -(-low // width)), most)
    if isinstance(expression, Concatenation):
        items = list(expression.items)
        varying = [index for index, item in enumerate(items) if len(set(lengths(item))) > 1]
        fixed = shortest - lengths(items[varying[0]])[0]
        if len(varying) == 1 and (fit := _fit(items[varying[0]], low - fixed, minus(high, fixed))):
            items[varying[0]] = fit
            return sequence(*items)
    return None


def _limited_formats(shape: String) -> list[str]:
    """The string's formats that have limits on their length."""
    wanted = (pattern.expression for pattern, is_wanted in shape.patterns if is_wanted)
    names = (one.name for one in wanted if isinstance(one, Nonterminal) and one.is_shared)
    return [name for name in names if name in LENGTH_LIMITS]


@functools.cache
def _within_limits(name: str) -> Nonterminal:
    body = parse_pattern(respell(LENGTH_LIMITS[name].within), whole=True, dot_all=False)
    return shared(f"short-{name}", body)


def _class_name(members: CharSet) -> str:
    """A name for a class that has to be a rule, since some of its members need escapes."""
    names = {
        ~charsets.LINE_BREAKS: "line-char",
        charsets.SPACES: "space",
        ~charsets.SPACES: "non-space",
    }
    if members < 0 and (~members).bit_count() == 1:
        missing = chr((~members).bit_length() - 1)
        if missing.isascii() and missing.isalnum():
            return f"not-{'capital-' * missing.isupper()}{missing}"
        return f"not-{ord(missing):x}"
    return names.get(members, "char-class")


class StringWriter:
    """The writer of strings' grammars, which tells `give_up` of each constraint that it drops."""

    def __init__(self, budget: Budget, work: Budget, give_up: Callable[..., None]) -> None:
        self._budget = budget
        self._work = work
        self._give_up = give_up
        self._room_to_exclude = MAX_EXCLUDED_LENGTH
        self._classes: dict[CharSet, Expression] = {EVERY: CHAR}
        self._endings: dict[CharSet, Expression] = {}
        self._rules: dict[Nonterminal, Nonterminal] = {}
        self._format_rules: dict[str, Nonterminal] = {}
        self._automata: dict[String, Expression] = {}

    def write(self, shape: String, owner: Nonterminal) -> Expression:
        if shape.values is not None:
            return choice(*(Text(json_text(value)) for value in shape.values))
        if replace(shape, gaps=()) == String():
            return STRING
        limited = _limited_formats(shape)
        if len(limited) == len(shape.patterns) == 1 and not shape.excluded:
            usual = _within_limits(limited[0])
            if _fit(usual, shape.low, shape.high) is usual:
                return sequence('"', self._escaped(usual), '"')
        try:
            found = sequence('"', self._inside(shape, owner), '"')
        except TooComplex:
            return self.write(self._weakened(shape), owner)
        for name in limited:
            safe = LENGTH_LIMITS[name].always_met
            if shape.high is None or shape.high > safe:
                reason = "beside the other constraints, its limits on length need"
                self._give_up(shape, "format", reason=f'{reason} a "maxLength" of {safe} or less')
        return found

    def is_empty(self, shape: String) -> bool:
        """Whether the patterns rule each other out."""
        return self._intersect(shape).is_empty

    def _weakened(self, shape: String) -> String:
        """The shape without the constraint that is likeliest to be the costly one."""
        if shape.high is not None:
            self._give_up(shape, "maxLength", "propertyNames")
            return replace(shape, high=None)
        if shape.low:
            self._give_up(shape, "minLength", "propertyNames")
            return replace(shape, low=0)
        self._give_up(shape, "pattern", "format", "patternProperties", "propertyNames")
        return replace(shape, patterns=shape.patterns[:-1])

    def _inside(self, shape: String, owner: Nonterminal) -> Expression:
        shape = self._without_needless(shape)
        if not shape.excluded and [wanted for _, wanted in shape.patterns] in ([], [True]):
            plain = shape.patterns[0][0].expression if shape.patterns else ANY_TEXT
            if is_plain(plain) and (fitted := _fit(plain, shape.low, shape.high)):
                return self._escaped(fitted)
        if shape not in self._automata:
            found = automata.to_expression(self._automaton(shape), owner, self._class, self._ending)
            self._automata[shape] = found
        return self._automata[shape]

    def _without_needless(self, shape: String) -> String:
        """Drops the exclusions that the wanted patterns see to anyway."""
        wanted = replace(shape, patterns=tuple(pair for pair in shape.patterns if pair[1]))
        if not wanted.patterns:
            return shape
        unwanted = tuple(
            pair
            for pair in shape.patterns
            if not pair[1]
            and not self.is_empty(String(patterns=(*wanted.patterns, (pair[0], True))))
        )
        excluded = tuple(
            word for word in shape.excluded if all(p.matches(word) for p, _ in wanted.patterns)
        )
        return replace(shape, patterns=wanted.patterns + unwanted, excluded=excluded)

    def _intersect(self, shape: String) -> Automaton:
        found = _ANY_STRING
        for pattern, wanted in shape.patterns:
            found = automata.product(found, pattern.automaton, wanted, self._budget)
        return found

    def _automaton(self, shape: String) -> Automaton:
        found = self._intersect(shape)
        if len(shape.patterns) > 1:
            found = automata.minimize(found, self._budget)
        if shape.excluded:
            size = sum(map(len, shape.excluded))
            depth = None if size <= self._room_to_exclude else EXCLUDED_STEM
            self._room_to_exclude -= 0 if depth else size
            words = automata.of_words(shape.excluded, depth, self._work)
            # Excluding words alone takes linear work, which the schema's own size pays for.
            budget = self._budget if shape.patterns else self._work
            found = automata.product(found, words, False, budget, MAX_STATES + len(words.edges))
        if shape.low or shape.high is not None:
            length = automata.of_length(shape.low, shape.high)
            found = automata.product(found, length, True, self._budget)
        if shape.patterns:
            automata.pay_for_writing(found, self._budget)
        return found

    def _escaped(self, item: Expression) -> Expression:
        """The expression over characters as one over their JSON spellings."""
        if isinstance(item, Text):
            return Text(json_text(item.text)[1:-1])
        if isinstance(item, Chars):
            return self._class(item.members)
        if not isinstance(item, Nonterminal):
            return rebuild(item, self._escaped)
        if item.is_shared:
            return self._format(item)
        if item not in self._rules:
            self._rules[item] = Nonterminal(item.name, self._escaped(item.body))
        return self._rules[item]

    def _format(self, item: Expression) -> Expression:
        """A format's rules. Formats share the parts that have the same name."""
        if not isinstance(item, Nonterminal):
            leaf = isinstance(item, Text | Chars)
            return self._escaped(item) if leaf else rebuild(item, self._format)
        if item.name not in self._format_rules:
            self._format_rules[item.name] = shared(item.name, self._format(item.body))
        return self._format_rules[item.name]

    def _spellings(self, members: CharSet) -> Expression:
        special = members & NEEDS_ESCAPE
        escape = _ESCAPE if special == NEEDS_ESCAPE else sequence("\\", _escapes(special))
        return choice(chars(members & ~NEEDS_ESCAPE), escape)

    def _class(self, members: CharSet) -> Expression:
        if members not in self._classes:
            found = self._spellings(members)
            if isinstance(found, Alternation):
                found = shared(_class_name(members), found)
            self._classes[members] = found
        return self._classes[members]

    def _ending(self, members: CharSet) -> Expression:
        """A character of the class and then any text."""
        if members not in self._endings:
            if members == EVERY:
                found = repeat(CHAR, 1, None)
            else:
                found = sequence(self._spellings(members), _CHARS)
            if members < 0 and (~members).bit_count() == 1:
                found = shared(f"{_class_name(members)}-first", found)
            self._endings[members] = found
        return self._endings[members]
