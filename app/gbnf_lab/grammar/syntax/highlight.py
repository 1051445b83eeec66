"""What each stretch of a line is, for an editor to colour."""

import re

from gbnf_lab.grammar.syntax.lexicon import DEFINE, ESCAPE, WORD

_ESCAPE = re.compile(ESCAPE)
_DEFINED = re.compile(rf"[ \t]*{DEFINE}")
_KINDS = {
    "name": "reference",
    "any": "class",
    **dict.fromkeys(("define", "bar", "open", "close"), "operator"),
    **{kind: kind for kind in ("string", "class", "token", "repeat", "comment")},
}
# While it is being typed, a terminal runs to the end of the line.
_OPENERS = {'"': "string", "[": "class", "<": "token"}


def highlight(line: str) -> list[tuple[int, int, str]]:
    """(start, end, kind) in order and without overlaps, in characters."""
    found: list[tuple[int, int, str]] = []
    offset = 0
    while word := WORD.match(line, offset):
        group = word.lastgroup or ""
        start, offset = word.span(group)
        kind = _KINDS.get(group)
        if group == "other" and (kind := _OPENERS.get(word[group])):
            offset = len(line)
        elif group == "name" and _DEFINED.match(line, offset):
            kind = "definition"
        if kind in ("string", "class"):
            for escape in _ESCAPE.finditer(line, start, offset):
                found += (start, escape.start(), kind), (*escape.span(), "escape")
                start = escape.end()
        if kind:
            found.append((start, offset, kind))
    return [stretch for stretch in found if stretch[0] < stretch[1]]
