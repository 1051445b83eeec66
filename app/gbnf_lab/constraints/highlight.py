"""Colours for one line of any dialect."""

import functools
import re
from collections.abc import Callable

from gbnf_lab.constraints import lexemes
from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.grammar.syntax.highlight import highlight

Stretches = list[tuple[int, int, str]]

_WORDS = {
    Dialect.LARK: lexemes.LARK,
    Dialect.KBNF: lexemes.KBNF,
    Dialect.JSON: lexemes.JSON,
    Dialect.REGEX: lexemes.REGEX,
}
_KINDS = {"pattern": "class", "number": "repeat"}
_AROUND_ESCAPES = re.compile(r"(\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.))|\\?[^\\]*")


@functools.cache
def highlighter(dialect: Dialect) -> Callable[[str], Stretches]:
    """A function from a line to its (start, end, kind), in order and without overlaps."""
    return highlight if dialect is Dialect.GBNF else functools.partial(_stretches, _WORDS[dialect])


def _stretches(words: re.Pattern[str], line: str) -> Stretches:
    found: Stretches = []
    for word in words.finditer(line):
        assert word.lastgroup
        kind = _KINDS.get(word.lastgroup, word.lastgroup)
        if kind in ("string", "class"):
            parts = _AROUND_ESCAPES.finditer(line, *word.span())
            found += [(*part.span(), "escape" if part[1] else kind) for part in parts if part[0]]
        else:
            found.append((word.end() - len(word[0].lstrip(" \t")), word.end(), kind))
    return found
