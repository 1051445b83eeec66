"""Gives an inferred grammar's rules the names that the samples suggest."""

import re
from collections.abc import Hashable, Sequence

from gbnf_lab.grammar.build.expressions import (
    Concatenation,
    Expression,
    Nonterminal,
    Repetition,
    Text,
    children,
    rebuild,
    sequence,
)

_KEY = re.compile(r"""([A-Za-z][-\w]*)["']?\s*[=:]\s*["']?\Z""")


def with_key_names(expression: Expression) -> Expression:
    """Names a field after the key that stands before it, as in `user=` or `Total: `."""
    return _Renamer().renamed(expression)


def with_column_names(row: Expression, header: Sequence[str], separator: str) -> Expression:
    """Names the fields of a table's row after its header, if they correspond one to one."""
    cells: list[list[Expression]] = [[]]
    parts: list[Expression] = []
    for item in row.items if isinstance(row, Concatenation) else [row]:
        if isinstance(item, Text) and separator in item.text:
            parts += [*_named(cells[-1], header, len(cells) - 1), item]
            cells += ([] for _ in range(item.text.count(separator)))
        else:
            cells[-1].append(item)
    parts += _named(cells[-1], header, len(cells) - 1)
    return sequence(*parts) if len(cells) == len(header) else row


def _named(cell: list[Expression], header: Sequence[str], index: int) -> list[Expression]:
    if not cell or index >= len(header):
        return cell
    body = sequence(*cell)
    return [Nonterminal(header[index], body.body if isinstance(body, Nonterminal) else body)]


def _shape(item: Expression) -> Hashable:
    """A value that is equal for expressions that are written alike."""
    counts = (item.low, item.high) if isinstance(item, Repetition) else ()
    inside = tuple(map(_shape, children(item)))
    return type(item).__name__, counts, inside or item


class _Renamer:
    """A copier of rules under their new names, which merges those that come out the same."""

    def __init__(self) -> None:
        self._copies: dict[tuple[Nonterminal, str], Nonterminal] = {}
        self._by_shape: dict[Hashable, Nonterminal] = {}

    def renamed(self, item: Expression, key: str = "") -> Expression:
        if isinstance(item, Nonterminal):
            if (item, key) not in self._copies:
                self._copies[item, key] = copy = Nonterminal(key or item.name)
                copy.body = self.renamed(item.body)
                shape = copy.name, _shape(copy.body)
                self._copies[item, key] = self._by_shape.setdefault(shape, copy)
            return self._copies[item, key]
        if not isinstance(item, Concatenation):
            return rebuild(item, self.renamed)
        keys = (isinstance(one, Text) and _KEY.search(one.text[-60:]) for one in item.items)
        names = ["", *(key[1] if key else "" for key in keys)]
        return sequence(*map(self.renamed, item.items, names, strict=False))
