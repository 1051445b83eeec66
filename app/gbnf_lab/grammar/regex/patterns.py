"""Reads a regular expression into an expression, with the parser behind Python's `re`."""

import functools
import importlib
import re
import warnings
from typing import Any

from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.expressions import (
    ANY_CHAR,
    ANY_TEXT,
    EMPTY,
    NOTHING,
    Alternation,
    Chars,
    Concatenation,
    Expression,
    Lookaround,
    Nonterminal,
    Repetition,
    chars,
    children,
    choice,
    lengths,
    rebuild,
    repeat,
    sequence,
    walk,
)
from gbnf_lab.grammar.regex.ecmascript import PatternError, Respelled
from gbnf_lab.text import inert

_parser: Any = importlib.import_module("re._parser")

_START = Lookaround(ANY_CHAR, behind=True, negated=True)
_END = Lookaround(ANY_CHAR, behind=False, negated=True)
_WORD = Chars(charsets.WORD)
_IN_LINE = Chars(~charsets.LINE_BREAKS)
_CASED_END = 0x600  # Case is folded for Latin, Greek, Cyrillic and Armenian.


def parse_pattern(respelled: Respelled, *, whole: bool, dot_all: bool) -> Expression:
    """The texts that match the pattern as a whole, or else that hold a match somewhere."""
    tree = _python_tree(respelled)
    if respelled.obstacle:
        raise respelled.obstacle
    expression = _TreeReader(respelled).read(tree, tree.state.flags | re.DOTALL * dot_all)
    padding = EMPTY if whole else ANY_TEXT
    return _unanchor(_unanchor(expression, _START, padding), _END, padding)


def unrolled_size(respelled: Respelled) -> int:
    """How large the pattern is with the minimum of each repeat written out."""
    return _unrolled(_python_tree(respelled))


def _unrolled(tree: Any) -> int:
    if isinstance(tree, tuple) and len(tree) == 2 and str(tree[0]).endswith("_REPEAT"):
        return int(max(tree[1][0], 1) * _unrolled(tree[1][2]))
    if isinstance(tree, tuple) and str(tree[0]) == "IN":
        return 1
    inside = getattr(tree, "data", tree)
    return 1 + sum(map(_unrolled, inside)) if isinstance(inside, list | tuple) else 0


def _python_tree(respelled: Respelled) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(respelled.text)
    except re.error as error:
        raise PatternError(respelled.origin(error.pos or 0), inert(error.msg)) from error
    except ValueError as error:  # Flags that contradict each other.
        raise respelled.obstacle or PatternError(respelled.origin(0), str(error)) from error


def is_plain(expression: Expression) -> bool:
    """Whether GBNF can say it as it stands: no assertions, and no repeats of the empty text."""
    return not any(
        isinstance(item, Lookaround)
        or (isinstance(item, Repetition) and item.high != 1 and lengths(item.item)[0] == 0)
        for item in walk(expression, into_rules=True)
    )


def _unanchor(item: Expression, anchor: Lookaround, padding: Expression) -> Expression:
    """Drops the anchor from one edge, and pads that edge in the branches that lack it."""
    at_start = anchor is _START
    if item is anchor:
        return EMPTY
    if any(inner is anchor for inner in walk(item, into_rules=True)):
        if isinstance(item, Nonterminal):
            return Nonterminal(item.name, _unanchor(item.body, anchor, padding))
        if isinstance(item, Alternation):
            return rebuild(item, lambda option: _unanchor(option, anchor, padding))
        if isinstance(item, Concatenation):
            items = list(item.items)
            edge = 0 if at_start else -1
            items[edge] = _unanchor(items[edge], anchor, padding)
            return sequence(*items)
    if padding is ANY_TEXT:
        # Beside any text, a repeat matches wherever its fewest rounds do.
        items = list(item.items if isinstance(item, Concatenation) else [item])[
            :: -1 if at_start else 1
        ]
        while items and isinstance(last := items[-1], Repetition) and last.low != last.high:
            items[-1:] = [repeat(last.item, last.low, last.low)] if last.low else []
        if not items or (len(items) == 1 and items[0] == EMPTY):
            return padding
        item = sequence(*items[:: -1 if at_start else 1])
    return sequence(padding, item) if at_start else sequence(item, padding)


def nonempty_rounds(item: Expression) -> Expression:
    """What `item*` repeats, without the empty text: llama.cpp refuses `(a* b?)*`."""
    if lengths(item)[0] or any(
        isinstance(inner, Lookaround) for inner in walk(item, into_rules=True)
    ):
        return item
    inside = (item.body,) if isinstance(item, Nonterminal) else children(item)
    return choice(*map(nonempty_rounds, inside))


@functools.lru_cache(maxsize=256)
def _with_both_cases(members: charsets.CharSet) -> charsets.CharSet:
    if members < 0:
        return ~_with_both_cases(~members)
    codes = (range(low, min(high + 1, _CASED_END)) for low, high in charsets.ranges(members))
    own = {chr(code) for run in codes for code in run}
    others = {char.swapcase() for char in own if char.swapcase().swapcase() == char} - own
    return members | charsets.of(other for other in others if len(other) == 1)


def _assertion(name: str, flags: int) -> Expression:
    if name.endswith("BOUNDARY"):
        same = name == "AT_NON_BOUNDARY"
        return choice(
            *(
                sequence(
                    Lookaround(_WORD, True, outside), Lookaround(_WORD, False, outside == same)
                )
                for outside in (False, True)
            )
        )
    behind = name.startswith("AT_BEGINNING")
    if flags & re.MULTILINE and not name.endswith("STRING"):
        return Lookaround(_IN_LINE, behind, negated=True)
    return _START if behind else _END


class _TreeReader:
    """The reader of the tree that Python's parser makes of a pattern."""

    def __init__(self, respelled: Respelled) -> None:
        self._names = respelled.group_names
        self._classes: dict[tuple[charsets.CharSet, bool], Expression] = {}

    def read(self, tree: Any, flags: int) -> Expression:
        return sequence(*(self._item(kind.name, value, flags) for kind, value in tree))

    def _item(self, kind: str, value: Any, flags: int) -> Expression:
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return self._class(1 << value, kind == "NOT_LITERAL", flags)
            case "IN":
                members = 0
                for member, code in value:
                    if member.name != "NEGATE":
                        members |= charsets.span(*code) if member.name == "RANGE" else 1 << code
                return self._class(members, value[0][0].name == "NEGATE", flags)
            case "ANY":
                return ANY_CHAR if flags & re.DOTALL else _IN_LINE
            case "BRANCH":
                return choice(*(self.read(branch, flags) for branch in value[1]))
            case "SUBPATTERN":
                group, added, removed, tree = value
                body = self.read(tree, (flags | added) & ~removed)
                name = group and self._names[group - 1]
                return Nonterminal(name, body) if name and body is not NOTHING else body
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(self.read(value[2], flags), value[0], value[1])
            case "ASSERT" | "ASSERT_NOT":
                return Lookaround(self.read(value[1], flags), value[0] < 0, kind == "ASSERT_NOT")
            case "AT":
                return _assertion(value.name, flags)
        return NOTHING  # FAILURE, which is (?!). The rest were refused as obstacles.

    def _class(self, members: charsets.CharSet, negated: bool, flags: int) -> Expression:
        if flags & re.IGNORECASE:
            members = _with_both_cases(members)
        if (members, negated) not in self._classes:
            found = charsets.without_surrogates(~members if negated else members)
            self._classes[members, negated] = chars(found)
        return self._classes[members, negated]

    def _repeat(self, item: Expression, low: int, high: int) -> Expression:
        if high != _parser.MAXREPEAT:
            return repeat(item, low, high)
        rounds = nonempty_rounds(item)
        return repeat(rounds, low if rounds is item else 0, None)
