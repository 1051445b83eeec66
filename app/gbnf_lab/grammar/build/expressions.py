"""The grammar under construction. The lower-case constructors simplify as they build."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from gbnf_lab.grammar.build.charsets import EVERY, CharSet, of


@dataclass(frozen=True, slots=True)
class Text:
    """A fixed text."""

    text: str


@dataclass(frozen=True, slots=True)
class Verbatim:
    """One item that is GBNF already, such as a token, and is written as it is."""

    text: str


@dataclass(frozen=True, slots=True)
class Chars:
    """One character of a set."""

    members: CharSet


@dataclass(frozen=True, slots=True, eq=False)
class Concatenation:
    """Expressions one after another."""

    items: tuple[Expression, ...]
    is_line: bool = False  # Stays whole, and starts a new line when its rule is wrapped.


@dataclass(frozen=True, slots=True, eq=False)
class Alternation:
    """One of several expressions. With none, it matches nothing."""

    options: tuple[Expression, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Repetition:
    """An expression from `low` to `high` times. None is no limit."""

    item: Expression
    low: int
    high: int | None


@dataclass(frozen=True, slots=True, eq=False)
class Lookaround:
    """A regex assertion. GBNF has none, so these are compiled away before writing."""

    item: Expression
    behind: bool
    negated: bool


@dataclass(slots=True, eq=False)
class Nonterminal:
    """A rule and every reference to it. The body may be set later, which allows recursion."""

    name: str
    body: Expression = field(default=Alternation(()), repr=False)
    parent: Nonterminal | None = field(
        default=None, repr=False
    )  # Lends its name when this one is taken.
    is_part: bool = False  # Always named after its parent.
    keeps_name: bool = False  # Is named before other rules are, and never merged into the root.
    is_shared: bool = False  # A primitive: keeps its name, and is written last.


Expression = (
    Text | Verbatim | Chars | Concatenation | Alternation | Repetition | Lookaround | Nonterminal
)

EMPTY = Text("")
NOTHING: Expression = Alternation(())
ANY_CHAR = Chars(EVERY)
ANY_TEXT = Repetition(ANY_CHAR, 0, None)


def chars(members: CharSet) -> Expression:
    if members > 0 and members.bit_count() == 1:
        return Text(chr(members.bit_length() - 1))
    return Chars(members) if members else NOTHING


def one_of(characters: str) -> Expression:
    return chars(of(characters))


def sequence(*parts: Expression | str, is_line: bool = False) -> Expression:
    items: list[Expression] = []
    for part in parts:
        if part is NOTHING:
            return NOTHING
        if isinstance(part, str):
            part = Text(part)
        for item in part.items if isinstance(part, Concatenation) and not part.is_line else (part,):
            if isinstance(item, Text) and items and isinstance(items[-1], Text):
                items[-1] = Text(items[-1].text + item.text)
            elif not isinstance(item, Text) or item.text:
                items.append(item)
    if len(items) > 1:
        return Concatenation(tuple(items), is_line)
    return items[0] if items else EMPTY


def choice(*parts: Expression) -> Expression:
    options = dict.fromkeys(
        option
        for part in parts
        for option in (part.options if isinstance(part, Alternation) else [part])
    )
    if EMPTY in options:
        del options[EMPTY]
        return optional(choice(*options))
    if len(options) > 1:
        return Alternation(tuple(options))
    return next(iter(options), NOTHING)


def repeat(item: Expression, low: int, high: int | None) -> Expression:
    if high is not None and low > high:
        return NOTHING
    if item is NOTHING:
        return NOTHING if low else EMPTY
    if high == 0 or item == EMPTY:
        return EMPTY
    if low == high == 1:
        return item
    if isinstance(item, Repetition):
        # The counts multiply unless that would fill a hole, as between 2 and 4 in (a{2}){1,2}.
        reach = times(item.high, low)
        if low == high or reach is None or (low + 1) * item.low <= reach + 1:
            return Repetition(item.item, item.low * low, times(item.high, high))
    return Repetition(item, low, high)


def optional(item: Expression) -> Expression:
    return repeat(item, 0, 1)


def part_of(parent: Nonterminal, name: str, body: Expression) -> Expression:
    """The body as a rule of its own, unless it is as short as a name."""
    if body is NOTHING or isinstance(body, Text | Nonterminal):
        return body
    return Nonterminal(name, body, parent, is_part=True)


def times(first: int | None, second: int | None) -> int | None:
    """The product of two counts, where None is "no limit"."""
    if first == 0 or second == 0:
        return 0
    return None if first is None or second is None else first * second


def minus(count: int | None, taken: int) -> int | None:
    return None if count is None else count - taken


def least(first: int | None, second: int | None) -> int | None:
    return min((count for count in (first, second) if count is not None), default=None)


def children(expression: Expression) -> tuple[Expression, ...]:
    """What stands directly inside. A rule is a reference, and so has nothing."""
    if isinstance(expression, Concatenation):
        return expression.items
    if isinstance(expression, Alternation):
        return expression.options
    return (expression.item,) if isinstance(expression, Repetition | Lookaround) else ()


def walk(expression: Expression, *, into_rules: bool = False) -> Iterator[Expression]:
    """The expression and all inside it, in reading order. Recursive rules cannot be entered."""
    pending = [expression]
    while pending:
        yield (current := pending.pop())
        if into_rules and isinstance(current, Nonterminal):
            pending.append(current.body)
        pending.extend(reversed(children(current)))


def rebuild(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """The expression with each of its children changed."""
    if isinstance(expression, Concatenation):
        return sequence(*map(change, expression.items), is_line=expression.is_line)
    if isinstance(expression, Alternation):
        return choice(*map(change, expression.options))
    if isinstance(expression, Repetition):
        return repeat(change(expression.item), expression.low, expression.high)
    return expression


def lengths(expression: Expression) -> tuple[int, int | None]:
    """The fewest and the most characters that an expression without recursion matches."""
    if isinstance(expression, Text):
        return len(expression.text), len(expression.text)
    if isinstance(expression, Chars):
        return 1, 1
    if isinstance(expression, Verbatim):
        return 0, None
    if isinstance(expression, Nonterminal):
        return lengths(expression.body)
    if isinstance(expression, Repetition):
        low, high = lengths(expression.item)
        return low * expression.low, times(high, expression.high)
    if isinstance(expression, Lookaround) or expression is NOTHING:
        return 0, 0
    lows, highs = zip(*map(lengths, children(expression)), strict=True)
    if isinstance(expression, Alternation):
        return min(lows), None if None in highs else max(highs)
    return sum(lows), None if None in highs else sum(highs)
