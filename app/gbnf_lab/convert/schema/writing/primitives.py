"""The rules that all converted schemas share, and JSON's punctuation."""

from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.expressions import (
    EMPTY,
    Chars,
    Expression,
    Nonterminal,
    Text,
    choice,
    one_of,
    optional,
    repeat,
    sequence,
)

# Enough for 64-bit integers, and for any double that is written without an exponent.
INTEGER_DIGITS = 20
FRACTION_DIGITS = 20
MAX_INDENT = 64


def shared(name: str, body: Expression) -> Nonterminal:
    return Nonterminal(name, body, is_shared=True)


DIGIT = Chars(charsets.DIGITS)
NONZERO = one_of("123456789")
FRACTION = shared("fraction", sequence(".", repeat(DIGIT, 1, FRACTION_DIGITS)))
NATURAL = shared(
    "natural", choice(Text("0"), sequence(NONZERO, repeat(DIGIT, 0, INTEGER_DIGITS - 1)))
)
INTEGER = shared("integer", sequence(optional(Text("-")), NATURAL))
# No higher than 299, so that the number stays finite as a double.
_POWER = sequence(optional(one_of("012")), repeat(DIGIT, 1, 2))
_EXPONENT = shared("exponent", sequence(one_of("eE"), optional(one_of("-+")), _POWER))
NUMBER = shared("number", sequence(INTEGER, optional(FRACTION), optional(_EXPONENT)))
BOOLEAN = shared("boolean", choice(Text("true"), Text("false")))

NEEDS_ESCAPE = charsets.span(0, 0x1F) | charsets.of('"\\')
_HEX = shared("hex", one_of("0123456789abcdefABCDEF"))
# Surrogates come in pairs, so that one `char` is one character of the value.
_PAIR = sequence(one_of("89abAB"), _HEX, _HEX, "\\u", one_of("dD"), one_of("cdefCDEF"))
_CODE = choice(
    sequence(one_of("0123456789abcefABCEF"), repeat(_HEX, 3, 3)),
    sequence(one_of("dD"), choice(one_of("01234567"), _PAIR), _HEX, _HEX),
)
_ESCAPED = choice(one_of('"\\/bfnrt'), sequence("u", shared("char-code", _CODE)))
CHAR = shared("char", choice(Chars(~NEEDS_ESCAPE), sequence("\\", _ESCAPED)))
STRING = shared("string", sequence('"', repeat(CHAR, 0, None), '"'))

_LINE = sequence(optional(Text("\r")), "\n", repeat(one_of(" \t"), 0, MAX_INDENT))
_SPACE = shared("ws", optional(choice(Text(" "), _LINE)))


class JsonSyntax:
    """JSON's punctuation and its rules for any value, which depend on the choice of whitespace."""

    def __init__(self, compact: bool) -> None:
        self.space = EMPTY if compact else _SPACE
        self.comma = sequence(",", self.space)
        self.value = Nonterminal("value", is_shared=True)
        members = self.listing(self.member(STRING, self.value), 1, None)
        self.object = shared("object", self.enclose("{}", members, may_be_empty=True))
        items = self.listing(self.value, 1, None)
        self.array = shared("array", self.enclose("[]", items, may_be_empty=True))
        self.value.body = choice(self.object, self.array, STRING, NUMBER, BOOLEAN, Text("null"))

    def member(self, key: Expression, value: Expression) -> Expression:
        return sequence(key, ":", self.space, value)

    def listing(self, item: Expression, low: int, high: int | None) -> Expression:
        """From `low` to `high` items with commas between them, and at least one."""
        more = None if high is None else high - 1
        return sequence(item, repeat(sequence(self.comma, item), max(low - 1, 0), more))

    def then(self, more: Expression, *, may_end: bool) -> Expression:
        """What follows an item: a comma and more, or if the list may end there, nothing."""
        following = sequence(self.comma, more)
        return optional(following) if may_end else following

    def enclose(self, brackets: str, inside: Expression, *, may_be_empty: bool) -> Expression:
        inside = sequence(inside, self.space)
        return sequence(
            brackets[0], self.space, optional(inside) if may_be_empty else inside, brackets[1]
        )
