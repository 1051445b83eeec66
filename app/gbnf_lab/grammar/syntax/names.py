"""Rule names: valid ones, fresh ones, and changing them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, error, excerpt
from gbnf_lab.grammar.syntax.lexicon import NAME
from gbnf_lab.grammar.syntax.nodes import Grammar, Reference, Span, walk
from gbnf_lab.text import quote


class FreshNames:
    """Hands out names that are not yet taken."""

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


def renaming(spans: Iterable[Span], name: str) -> Fix:
    return Fix(f"Rename to {name}", tuple(Edit(span, name) for span in spans))


def invalid_names(grammar: Grammar) -> Iterator[Diagnostic]:
    places = mentions(grammar)
    invalid = [name for name in places if not NAME.fullmatch(name)]
    spellings = {name: valid_spelling(name) for name in invalid}
    fresh = FreshNames(grammar.rules)
    for name, spelling in spellings.items():
        # Two defined rules must stay two; an undefined name may well mean the valid one.
        new = fresh.like(spelling) if name in grammar.rules or spelling == "rule" else spelling
        valid_part = NAME.match(name)
        skipped = valid_part.end() if valid_part else 0
        first = places[name][0]
        cause = {"_": "an underscore", "<": "angle brackets"}.get(
            name[skipped], quote(name[skipped])
        )
        yield error(
            "invalid-name",
            Span(first.start + skipped, first.end),
            f"{excerpt(name)} has {cause}. Names take only ASCII letters, digits and hyphens.",
            renaming(places[name], new),
        )
