"""Completing the name of a rule as it is typed."""

from typing import NamedTuple

from gbnf_lab.grammar.syntax.highlight import highlight
from gbnf_lab.grammar.syntax.lexicon import line_end, line_start
from gbnf_lab.grammar.syntax.names import mentions
from gbnf_lab.grammar.syntax.nodes import ROOT, Grammar, Span

_NAME_KINDS = ("reference", "definition")


class NameCompletion(NamedTuple):
    """A name to offer at the cursor."""

    name: str
    span: Span  # What it replaces: the part of the name that stands before the cursor.
    is_defined: bool


def completions(grammar: Grammar, offset: int) -> list[NameCompletion]:
    """The names that begin as the word before the cursor does, likeliest first.

    The grammar may be broken: `parse(text).grammar` will do. At the margin a rule is being
    defined, so names that are used but have no rule come first. Elsewhere they come last.
    """
    source, margin = grammar.source, line_start(grammar.source, offset)
    typed = Span(offset, offset)
    for start, end, kind in highlight(source[margin : line_end(source, offset)]):
        if kind in _NAME_KINDS and start < offset - margin <= end:
            typed = Span(margin + start, offset)
        elif start < offset - margin < end + (kind in ("comment", "string", "class", "escape")):
            return []
    prefix = source[typed.start : offset]
    # The word being typed is no evidence of a name.
    names = [
        name
        for name, spans in mentions(grammar).items()
        if any(span.start != typed.start for span in spans)
    ]
    found = [
        NameCompletion(name, typed, name in grammar.rules)
        for name in dict.fromkeys([*names, ROOT])
        if name.startswith(prefix)
    ]
    is_at_margin = typed.start == margin
    return sorted(found, key=lambda one: (one.is_defined == is_at_margin, one.name == ROOT))
