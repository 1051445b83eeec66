"""Writes rules as GBNF that is pleasant to read and edit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from gbnf_lab.grammar.build.charsets import DIGITS, EVERY, CharSet, ranges
from gbnf_lab.grammar.build.expressions import (
    Alternation,
    Chars,
    Concatenation,
    Expression,
    Nonterminal,
    Repetition,
    Text,
    Verbatim,
    children,
)
from gbnf_lab.grammar.build.tidy import tidy
from gbnf_lab.grammar.syntax.characters import write_members
from gbnf_lab.grammar.syntax.counts import write_counts
from gbnf_lab.grammar.syntax.nodes import ROOT
from gbnf_lab.text import quote

_WIDTH = 100
_NAME_LENGTH = 40
_INDENT = "  "
_RUN = re.compile("[0-9]{3,}|[A-Z]{3,}|[a-z]{3,}|.", re.DOTALL)
_DASH = ord("-"), ord("-")


def write(root: Nonterminal) -> str | None:
    """The grammar that starts at the rule, or None if it matches nothing."""
    bodies = tidy(root)
    if not bodies:
        return None
    writer = _Writer(_names(root, bodies))
    sections = (
        "".join(
            writer.rule(rule, body) for rule, body in bodies.items() if rule.is_shared == shared
        )
        for shared in (False, True)
    )
    return "\n".join(filter(None, sections))


def write_item(item: Expression) -> str:
    """An expression that refers to no rule, as one item that a repeat operator may follow."""
    text = _Writer({}).flat(item)
    return f"({text})" if children(item) else text


def _slug(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name[: _NAME_LENGTH * 2]).encode("ascii", "ignore")
    words = re.findall(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+", plain.decode())
    return "-".join(words).lower()[:_NAME_LENGTH].rstrip("-") or "field"


def _names(root: Nonterminal, rules: Iterable[Nonterminal]) -> dict[Nonterminal, str]:
    names = {root: ROOT}
    taken = {ROOT}
    numbers: Counter[str] = Counter()
    for rule in sorted(rules, key=lambda rule: (not rule.is_shared, not rule.keeps_name)):
        if rule is root:
            continue
        name = _slug(rule.name)
        if rule.parent and (rule.is_part or name in taken):
            parent = names.get(rule.parent) or _slug(rule.parent.name)
            if parent != ROOT:
                name = f"{parent[:_NAME_LENGTH].rstrip('-')}-{name}"
            elif name in taken or name.isdigit():
                name = f"state-{name}" if name.isdigit() else f"{name}-value"
        unique = name
        while unique in taken:
            numbers[name] += 1
            unique = f"{name}-{numbers[name] + 1}"
        taken.add(unique)
        names[rule] = unique
    return names


def _legible(low: int, high: int) -> Iterator[tuple[int, int]]:
    """A range in parts that hide nothing: [A-z] and [&-.] hold more than they seem to."""
    if high - low > 1 and (low <= ord(" ") or high >= ord("~")):
        yield low, high
        return
    for run in _RUN.findall("".join(map(chr, range(low, high + 1)))):
        yield ord(run[0]), ord(run[-1])


def _char_class(members: CharSet) -> str:
    if members == EVERY:
        return "."
    parts = [
        part for whole in ranges(~members if members < 0 else members) for part in _legible(*whole)
    ]
    if members > 0 and not members & ~DIGITS and len(parts) > 1:  # [13-9] reads like "13 to 9".
        parts = [(code, code) for low, high in parts for code in range(low, high + 1)]
    # Last in a class, a dash needs no escape.
    inside = write_members(tuple(part for part in parts if part != _DASH)) + "-" * (_DASH in parts)
    return f"[{'^' * (members < 0)}{inside}]"


def _operator(item: Repetition) -> str:
    return write_counts(item.low, item.high)


def _is_line(item: Expression) -> bool:
    inner = item.item if isinstance(item, Repetition) else item
    return isinstance(inner, Concatenation) and inner.is_line


class _Writer:
    """The layout of rules as lines of GBNF."""

    def __init__(self, names: dict[Nonterminal, str]) -> None:
        self._names = names
        self._written: dict[Expression, str] = {}

    def rule(self, rule: Nonterminal, body: Expression) -> str:
        head = f"{self._names[rule]} ::= "
        if len(head + self.flat(body)) <= _WIDTH or not children(body):
            return f"{head}{self.flat(body)}\n"
        if isinstance(body, Repetition):
            return head + "\n".join(self._item_lines(body, _WIDTH - len(head))) + "\n"
        return head + "\n".join(self._group_lines(body, _WIDTH)) + "\n"

    def flat(self, item: Expression) -> str:
        """The expression on one line, with no parentheses around it."""
        if item not in self._written:
            self._written[item] = self._write_flat(item)
        return self._written[item]

    def _write_flat(self, item: Expression) -> str:
        if isinstance(item, Nonterminal):
            return self._names[item]
        if isinstance(item, Text):
            return quote(item.text)
        if isinstance(item, Verbatim):
            return item.text
        if isinstance(item, Chars):
            return _char_class(item.members)
        if isinstance(item, Repetition):
            inner = self.flat(item.item)
            return (f"({inner})" if children(item.item) else inner) + _operator(item)
        if isinstance(item, Alternation):
            return " | ".join(map(self.flat, item.options))
        return " ".join(map(self._flat_item, children(item)))

    def _flat_item(self, item: Expression) -> str:
        return f"({self.flat(item)})" if isinstance(item, Alternation) else self.flat(item)

    def _item_lines(self, item: Expression, width: int) -> list[str]:
        """The lines of one item of a sequence."""
        if len(self._flat_item(item)) <= width or not children(item):
            return [self._flat_item(item)]
        if isinstance(item, Concatenation):
            return self._lines(item, width)
        if not isinstance(item, Repetition):
            return self._group_lines(item, width)
        if not children(item.item):
            return [self.flat(item)]
        *lines, last = self._group_lines(item.item, width)
        return [*lines, last + _operator(item)]

    def _group_lines(self, item: Expression, width: int) -> list[str]:
        return ["(", *(_INDENT + line for line in self._lines(item, width - len(_INDENT))), ")"]

    def _lines(self, item: Expression, width: int) -> list[str]:
        """The lines of what stands between parentheses."""
        if not isinstance(item, Alternation | Concatenation):
            return self._item_lines(item, width)
        is_choice = isinstance(item, Alternation)
        joint = " | " if is_choice else " "
        lines: list[str] = []
        can_join = False
        for child in children(item):
            first, *rest = self._item_lines(child, width - 2 * is_choice)
            stands_alone = _is_line(child) or (is_choice and bool(children(child)))
            if can_join and not stands_alone and len(lines[-1] + joint + first) <= width:
                lines[-1] += joint + first
            else:
                lines.append("| " + first if is_choice and lines else first)
            lines += (_INDENT * is_choice + line for line in rest)
            can_join = not stands_alone
        return lines
