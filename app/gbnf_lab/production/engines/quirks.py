"""The table of what each engine does with each construct that one of them gets wrong.

Every cell is tested against the real engine. The other modules only find the constructs.
"""

from enum import Enum, auto, unique

from gbnf_lab.production.engines.names import Engine


class Effect(Enum):
    """What an engine does on meeting a construct."""

    REFUSES = auto()  # The request fails with an error.
    CRASHES = auto()  # The converter takes the whole program down, or never returns.
    DROPS = auto()  # The converter writes a grammar that the engine cannot load.
    IGNORES = auto()  # The grammar admits values that the schema does not.
    NARROWS = auto()  # The grammar cannot write values that the schema admits.
    REORDERS = auto()

    @property
    def code(self) -> str:
        """The code of the diagnostics that report this effect."""
        return _CODES[self]

    @property
    def is_failure(self) -> bool:
        return self in (Effect.REFUSES, Effect.CRASHES, Effect.DROPS)


_CODES = {
    Effect.REFUSES: "engine-refused",
    Effect.CRASHES: "engine-refused",
    Effect.DROPS: "grammar-dropped",
    Effect.IGNORES: "not-enforced",
    Effect.NARROWS: "cannot-write",
    Effect.REORDERS: "key-order",
}

# The table's cells. Its columns are the engines, in the order of `Engine`.
_R, _C, _D, _I, _N, _O = Effect
__ = None


@unique
class Quirk(Enum):
    """A row: what is said of the keyword, with {} for a detail, and then each engine's effect."""

    # Schemas
    MALFORMED = "is malformed", _R, _R, _R, _R
    UNTIDY = "is malformed in a way that some let pass", _R, __, _R, __
    BAD_REQUIRED = "is not a list of keys", __, __, _R, __
    BOOLEAN = "is {}, where the converters want an object", _R, _R, _R, _R
    FALSE_AFTER_TUPLE = "is false, after a tuple", _R, _R, __, _R
    TYPELESS = "has no type, which older builds of llama.cpp also need", __, __, _R, _R
    EMPTY = "is empty, which is read as any object and nothing else", __, _N, _N, _N
    KEYWORD = "is a keyword that no converter reads", _I, _I, _I, _I
    SHADOWED = "is not read beside {}", _I, _I, _I, _I
    NEEDS_TYPE = "is not read without a type", _I, _I, __, __
    TYPE_LIST = "is a list, beside which the converter skips {}", __, __, _I, __
    QUOTE_IN_LITERAL = "holds a quote, which is escaped wrongly", __, __, _D, __
    ESCAPE_IN_LITERAL = "holds a backslash, a control character or an emoji", __, __, _N, __
    # Alternatives and combinations
    UNION_SIBLINGS = "makes the converter skip {} beside it", _I, _I, _I, _I
    UNION_KEYS = "has no branch with {}, and keys beside it are skipped", _N, _N, _N, _N
    OVERLAP = "has branches that may overlap, and is read as anyOf", _I, _I, _I, _I
    ALL_OF_PARTS = "is read for its properties alone, without {}", _I, _I, _I, _I
    ALL_OF_OPTIONAL = "makes the optional {} required", _N, _N, _N, _N
    ALL_OF_SCALAR = "lists no properties, and is read as the empty object", __, _I, _I, _I
    ALL_OF_ENUM = "joins enums, which are not read there", __, __, _I, __
    ENDLESS_ALL_OF = "is copied into itself by allOf without end", _R, _C, _R, _C
    # Objects
    KEY_ORDER = "is optional, and stands before the required {}", _O, _O, _O, _O
    UNLISTED_REQUIRED = 'names {}, which "properties" does not list', _I, _I, _I, _I
    PATTERN_KEYS = "is not read, so no such key is written", _N, _N, _N, _N
    BRACKET_IN_KEY = "lets in other keys beside {}, which is not escaped", _R, _D, __, _D
    EXTRA_AS_LISTED = "lets an optional key pass for an extra one", __, __, _I, __
    EXTRA_AS_OBJECT = "is true, which is read as: every extra value is an object", __, __, _N, __
    # Arrays and counts
    EMPTY_ITEMS = "is empty", __, __, _R, __
    COUNT_WITHOUT_ITEMS = 'is not read without "items"', __, _I, _I, _I
    TUPLE = "is read as a list of exactly {}", _N, _N, _N, _N
    COUNT_OVER_256 = "allows over 256 more repeats than it requires", __, __, _D, __
    COUNT_OF_2000 = "needs 2,000 rules or more", __, _D, __, __
    COUNT_OVER_2000 = "allows over 2,000 repeats", _I, __, __, _D
    GROUP_OVER_2000 = "needs over 2,000 rules in an optional group", _R, __, __, __
    MINIMUM_OVER_2000 = "requires over 2,000 repeats", _R, __, __, _D
    COUNT_OVERFLOW = "does not fit in 32 bits", _R, _D, _R, _D
    # Numbers and formats
    NUMBER_BOUND = "bounds a number that need not be whole", _I, _I, _I, _I
    INTEGER_BOUND = "bounds an integer", __, __, _I, __
    FRACTIONAL_BOUND = "is a fraction, which is cut towards zero", __, _I, __, _I
    LONE_BOUND = "is the only bound, and its digits are converted wrongly", _I, _I, __, _I
    FLAG_AS_BOUND = "is not a number", _R, _R, __, _R
    WIDEST_BOUNDS = "is the limit of 64 bits, and no other bound is left", __, _R, __, _R
    HUGE_BOUND = "does not fit in 64 bits", _N, _N, __, _N
    FORMAT = "is {}, which the converters do not know", _I, _I, _I, _I
    MONTH_LENGTH = "is read with 31 days in every month", _I, _I, _I, _I
    # Patterns
    UNANCHORED = "does not start with ^ and end with $", _I, _R, _R, _R
    INNER_ANCHOR = "has ^ or $ inside it", _I, _I, _I, _I
    UNKNOWN_ESCAPE = "uses {}", _I, _D, _D, _D
    ESCAPED_DASH = "uses the escape {}", __, _D, __, _D
    ESCAPED_DOT = "uses {} outside brackets", __, __, _D, __
    PLAIN_GROUP = "uses the group (?:…)", __, __, _R, _C
    LOOKAROUND = "uses the {}", _I, _I, _R, _C
    NAMED_GROUP = "uses a named group or a flag", _I, _I, _R, _C
    BARE_CHOICE = "has | outside any group", __, __, _N, __
    LAZY_REPEAT = "has a lazy repeat, which is read as optional", _I, _I, _I, _I
    REPEATED_ESCAPE = "repeats {}, and the text before it is repeated too", _I, _I, _I, _I
    REPEATED_WIDE = "repeats {}, which is split into bytes", _R, _D, __, _N
    EMPTY_LOOP = "repeats an empty alternative without end", _R, _D, _D, _D
    OPTIONAL_LOOP = "repeats without end what can be empty", __, __, __, _D
    LITERAL_BRACE = "has a { that starts no count", _I, _R, _R, _R
    STRAY_BRACKET = "has an unescaped {}", _I, _C, _C, _C
    NOTHING_TO_REPEAT = "has a repeat of nothing", _R, _C, _R, _C
    UNBALANCED = "has unbalanced parentheses", _R, __, __, __
    RAW_CHARACTER = "can match {}, which is then written without JSON's escape", _I, _I, _I, _I
    # References
    BAD_REFERENCE = 'is not a plain path from "#/" to a schema in this document', _R, _R, _R, _R
    UNUSED_BAD_REFERENCE = "cannot be followed, though nothing uses it", __, _R, _R, _R
    WEB_REFERENCE = "names a document that is not fetched", _R, _I, _R, _I
    REFERENCE_INTO_LIST = "leads through a list", __, __, _R, __
    HIDDEN_REFERENCE = 'is not resolved, since it stands beside another "$ref"', __, _I, _R, _I
    RECURSIVE_NAME = "is recursive, and its name is not a rule name", __, __, _D, __
    NAME_TAKEN = "is mistaken for another schema of a like name", _I, _I, _I, _I
    NAME_IN_OTHER_TOOL = "shares one rule with a different definition in {}", _I, _I, __, __
    CIRCULAR = "leads back to itself before anything is written", _R, _D, _D, _D
    TOO_DEEP = "leads more than 128 schemas deep", _R, __, __, __
    # Ollama's own reading
    LARGE_GRAMMAR = "makes a grammar of about {}, which is cut short", __, __, __, _D
    TOOL_FIELD = "is not {}, as it must be in a tool", __, __, __, _R

    def __init__(self, wording: str, *effects: Effect | None) -> None:
        self._wording = wording
        self.effects = {
            engine: effect for engine, effect in zip(Engine, effects, strict=True) if effect
        }

    def describe(self, detail: str) -> str:
        return self._wording.replace("{}", detail)
