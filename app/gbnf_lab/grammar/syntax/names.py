"""Rule names: valid ones, fresh ones, and where they stand."""

import re
import unicodedata
from collections.abc import Iterable

from gbnf_lab.grammar.syntax.nodes import Grammar, Reference, Span, walk


class FreshNames:
    """A source of names that are not yet taken."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._numbers: dict[str, int] = {}

    def like(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._numbers[wanted] = self._numbers.get(wanted, 1) + 1
            name = f"{wanted}-{self._numbers[wanted]}"
        self._taken.add(name)
        return name


def valid_spelling(name: str) -> str:
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9-]", "-", unaccented.strip("<>_$@ ")) or "rule"


def bare(name: str) -> str:
    """The name without what tells its spellings apart: case and separators."""
    return valid_spelling(name).replace("-", "").lower()


def mentions(grammar: Grammar) -> dict[str, list[Span]]:
    """Where each name is defined or used, in source order."""
    found: dict[str, list[Span]] = {}
    for rule in grammar.definitions:
        found.setdefault(rule.name, []).append(rule.name_span)
        for node in walk(rule):
            if type(node) is Reference:
                found.setdefault(node.name, []).append(node.span)
    return found
