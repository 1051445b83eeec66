"""The symbols into which each notation is read, and the readings that notations share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from gbnf_lab.grammar.diagnostics import excerpt
from gbnf_lab.grammar.syntax.characters import code_of
from gbnf_lab.grammar.syntax.lexicon import ESCAPE
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import quote

LINE_START = r"(?<![^\r\n\ufeff])[ \t]*+"
# Where a backslash stands alone between quotes, it is itself.
QUOTED = r""""\\"(?=[\s,;|)\]}]|\Z)|'\\'(?=[\s,;|)\]}]|\Z)""" + "".join(
    rf"|{mark}(?:[^{mark}\\\r\n]|\\[^\r\n])*+{mark}" for mark in "\"'"
)
POSTFIX = r"[*+?]|\{[0-9]++(?:,[0-9]*+)?\}"
ELLIPSIS = r"\.\.\.?|…"
BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)|\(\*(?!\)).*?(?:\*\)|\Z)"
CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ESCAPE = re.compile(rf"{ESCAPE}|\\'")


class Role(Enum):
    """What a symbol does in its rule."""

    HEAD = auto()  # The name that a rule defines.
    NAME = auto()
    TERMINAL = auto()
    BAR = auto()
    OPEN = auto()
    CLOSE = auto()
    POSTFIX = auto()  # A repeat of the item before it.
    PREFIX = auto()  # A repeat of the item after it.
    EXCEPT = auto()
    ELLIPSIS = auto()
    COMMA = auto()
    END = auto()
    COMMENT = auto()
    UNKNOWN = auto()


class Symbol(NamedTuple):
    """One word of a foreign grammar."""

    role: Role
    text: str  # For terminals and repeats, as GBNF writes them.
    span: Span


@dataclass
class ForeignGrammar:
    """A source read by the rules of one notation."""

    notation: str
    symbols: list[Symbol] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # Each continues "It is unclear whether".
    built_in: dict[str, str] = field(default_factory=dict)  # Rules that need no definition.

    def add(self, role: Role, found: re.Match[str], text: str | None = None) -> None:
        self.symbols.append(Symbol(role, found[0] if text is None else text, Span(*found.span())))

    def add_string(self, found: re.Match[str]) -> None:
        """Adds a string, with any escapes read. BNF and EBNF have none, but people write them."""
        body = found[0][1:-1]
        if _ESCAPE.search(body):
            self.doubts.append(f"the backslash in {excerpt(found[0])} begins an escape")
        text = _ESCAPE.sub(lambda escape: chr(min(code_of(escape[0]), 0x10FFFF)), body)
        self.add(Role.TERMINAL, found, quote(text))

    def texts(self, role: Role) -> list[str]:
        return [symbol.text for symbol in self.symbols if symbol.role is role]

    def rules(self) -> Iterator[list[Symbol]]:
        """The symbols of each rule from its head on, without comments."""
        rule: list[Symbol] = []
        for symbol in self.symbols:
            if symbol.role is Role.HEAD and rule:
                yield rule
                rule = []
            if symbol.role is not Role.COMMENT:
                rule.append(symbol)
        if rule:
            yield rule

    def take_terminator(self, *marks: str) -> bool:
        """Makes an END of the mark with which every rule ends, if there is one."""
        lasts = {rule[-1] for rule in self.rules()}
        if not any(all(last.text == mark for last in lasts) for mark in marks):
            return False
        self.symbols = [s._replace(role=Role.END) if s in lasts else s for s in self.symbols]
        return True
