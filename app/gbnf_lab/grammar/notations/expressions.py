"""The right-hand side of a foreign rule, written as GBNF."""

import re
from collections.abc import Callable

from gbnf_lab.grammar.diagnostics import excerpt
from gbnf_lab.grammar.notations.symbols import CLOSERS, Role, Symbol
from gbnf_lab.grammar.parsing.lexer import Lexer
from gbnf_lab.grammar.syntax.characters import read_string, write_members
from gbnf_lab.grammar.syntax.lexicon import STRING
from gbnf_lab.grammar.syntax.nodes import Span

_DEEPEST = 60
_REPEATS = {")": "", "]": "?", "}": "*", "}-": "+"}
_STOPS = (Role.BAR, Role.CLOSE, Role.END)


class UntranslatableError(Exception):
    """A part of a foreign rule that GBNF cannot say."""

    def __init__(self, span: Span, reason: str) -> None:
        self.span, self.reason = span, reason


class ExpressionWriter:
    """The translator of one rule's symbols, by recursive descent.

    `name_of` gives the GBNF name of a rule. `subtract` gives the GBNF for one item except
    another, if there is any.
    """

    def __init__(
        self,
        rule: list[Symbol],
        name_of: Callable[[str], str],
        subtract: Callable[[str, str], str | None],
    ) -> None:
        self._name_of, self._subtract = name_of, subtract
        self._last = Symbol(Role.END, "", rule[-1].span)
        self._pending = [self._last, *rule[:0:-1]]

    def alternatives(self) -> list[str]:
        found = self._alternatives(0)
        self._take(Role.END)
        if self._pending and self._pending[-1] is not self._last:
            raise _misplaced(self._pending[-1])
        return found

    def _take(self, role: Role) -> Symbol | None:
        return self._pending.pop() if self._pending[-1].role is role else None

    def _alternatives(self, depth: int) -> list[str]:
        if depth > _DEEPEST:
            raise UntranslatableError(self._pending[-1].span, "its brackets nest too deeply")
        found = [self._sequence(depth)]
        while self._take(Role.BAR):
            if dots := self._take(Role.ELLIPSIS):
                self._take(Role.BAR)
                found[-1] = _range(found[-1], self._sequence(depth), dots)
            else:
                found.append(self._sequence(depth))
        return found

    def _sequence(self, depth: int) -> str:
        items = []
        while self._pending[-1].role not in _STOPS:
            item = self._repeated(depth)
            if minus := self._take(Role.EXCEPT):
                item = self._except(item, self._repeated(depth), minus)
            items.append(item)
            self._take(Role.COMMA)
        return " ".join(items) or '""'

    def _except(self, whole: str, part: str, minus: Symbol) -> str:
        if re.fullmatch(STRING, whole):
            return _range(whole, part, minus)  # There is nothing to take from one string.
        if not (rest := self._subtract(whole, part)):
            reason = "GBNF can only say A - B where both are single characters"
            raise UntranslatableError(minus.span, reason)
        return rest

    def _repeated(self, depth: int) -> str:
        prefix = self._take(Role.PREFIX)
        item = self._item(depth)
        if dots := self._take(Role.ELLIPSIS):
            item = _range(item, self._item(depth), dots)
        while postfix := self._take(Role.POSTFIX):
            item += postfix.text
        return item + prefix.text if prefix else item

    def _item(self, depth: int) -> str:
        symbol = self._pending[-1]
        if self._take(Role.NAME):
            return self._name_of(symbol.text)
        if self._take(Role.TERMINAL):
            return symbol.text
        if not self._take(Role.OPEN):
            raise _misplaced(symbol)
        inner = " | ".join(self._alternatives(depth + 1))
        closer = self._take(Role.CLOSE)
        if not closer or closer.text[0] != CLOSERS[symbol.text]:
            raise UntranslatableError(symbol.span, f"this {symbol.text} is not closed")
        return (inner if len(Lexer(inner).words) == 1 else f"({inner})") + _REPEATS[closer.text]


def _misplaced(symbol: Symbol) -> UntranslatableError:
    if len(symbol.text) > 2 and symbol.text[0] + symbol.text[-1] in ("<>", "??"):
        return UntranslatableError(symbol.span, f"{excerpt(symbol.text)} is a description in words")
    what = f"{excerpt(symbol.text)} has no counterpart" if symbol.text else "the rule ends early"
    return UntranslatableError(symbol.span, what)


def _range(first: str, last: str, dots: Symbol) -> str:
    """The class that two characters with dots between them stand for."""
    ends = [read_string(end, dots.span).codes for end in (first, last) if re.fullmatch(STRING, end)]
    if [len(codes) for codes in ends] != [1, 1] or ends[0] > ends[1]:
        raise UntranslatableError(dots.span, f"{dots.text} is not between two characters")
    return f"[{write_members(((ends[0][0], ends[1][0]),))}]"
