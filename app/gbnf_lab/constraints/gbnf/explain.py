"""A matcher state in the grammar's own words."""

from gbnf_lab.constraints.gbnf.program import ACCEPT, Char, Count, Position, Return, WholeToken
from gbnf_lab.constraints.gbnf.states import Frame, MatchState
from gbnf_lab.constraints.protocol import Terminal
from gbnf_lab.grammar.syntax.nodes import AnyChar, Literal
from gbnf_lab.runtime import checkpoint
from gbnf_lab.text import inert, quote, shorten

MAX_LABEL = 40
MAX_PATH = 32


def terminal(source: str, place: Char | WholeToken, below: MatchState) -> Terminal:
    checkpoint()
    node = place.node
    if isinstance(node, Literal) and isinstance(place, Char):
        codes = node.codes[place.offset : place.offset + MAX_LABEL + 1]
        label = quote(shorten("".join([chr(min(code, 0x10FFFF)) for code in codes]), MAX_LABEL))
    elif isinstance(node, AnyChar):
        label = "any character"
    else:
        written = source[node.span.start : node.span.end]
        label = shorten(inert(written).replace("\n", "\\n"), MAX_LABEL)
    return Terminal(label, node.span, _path(place, below))


def _path(place: Position, below: MatchState) -> tuple[str, ...]:
    """Rule names from the outside in. Of merged callers, the first in the source stands for all."""
    names = [place.rule]
    while below.frames and len(names) < MAX_PATH:
        place, below = min(below.frames, key=_source_order)
        # A counter's frame belongs to the rule that is already listed.
        if place is not ACCEPT and not (isinstance(place, Count) and place.done):
            names.append(place.rule)
    return tuple(reversed(names))


def _source_order(frame: Frame) -> tuple[int, str]:
    place = frame[0]
    return -1 if isinstance(place, Return) else place.node.span.start, place.rule
