"""The railroad diagrams of a grammar's rules, as one SVG picture."""

from collections.abc import Container, Iterable
from html import escape
from typing import Any

import railroad
from rich.cells import cell_len

from gbnf_lab.diagram.tracks import Chain, Circuit, Junction, Station, Track, track_of
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.syntax.nodes import ROOT, Grammar, Rule
from gbnf_lab.text import nearest, plural

MOST_RULES = 1000
_WIDTH = 900  # In pixels. A longer chain is wrapped.
_NARROWEST = 200
_NESTING = 40  # What a fork or a circuit takes beside its parts.
_GAP = 20  # What a chain adds beside each part.
_MARGIN = 20
_HEADING = 30
# Scoped by the class, since the picture may stand inside a page.
_STYLE = """
.gbnf-diagram .paper { fill: #fff; stroke: none }
.gbnf-diagram path { fill: none; stroke: #556; stroke-width: 1.5 }
.gbnf-diagram rect { fill: #dff3df; stroke: #556; stroke-width: 1.5 }
.gbnf-diagram .class rect { fill: #fdeccb }
.gbnf-diagram .token rect { fill: #f1e0f7 }
.gbnf-diagram .reference rect { fill: #dde9fb }
.gbnf-diagram text { font: 14px monospace; fill: #111; text-anchor: middle; white-space: pre }
.gbnf-diagram text.comment { font: italic 12px monospace }
.gbnf-diagram text.heading { font: bold 16px monospace; text-anchor: start }
"""

_Shape = Any  # The library has no type annotations that a checker may use.


def grammar_svg(grammar: Grammar, names: Iterable[str] = ()) -> str:
    """An `<svg>` element with the named rules, or else with all, root first.

    It is fit for a file of its own and for an HTML page. A rule's name links to its diagram.
    """
    everything = sorted(grammar.rules, key=lambda name: name != ROOT)
    rules = [_rule(grammar, name) for name in dict.fromkeys(names) or everything]
    shown = {rule.name for rule in rules[:MOST_RULES]}
    parts: list[str] = []
    width, top = float(_NARROWEST), 0.0
    for rule in rules[:MOST_RULES]:
        diagram = railroad.Diagram(_shape(track_of(grammar, rule), _WIDTH, shown)).format(_MARGIN)
        parts.append(f'<g id="rule-{escape(rule.name)}" transform="translate(0 {top})">')
        parts.append(_heading(rule.name, 0))
        diagram.attrs["y"] = _HEADING - _MARGIN // 2
        diagram.writeSvg(parts.append)
        parts.append("</g>\n")
        heading_width = 2 * _MARGIN + 10 * len(rule.name)
        width = max(width, float(diagram.attrs["width"]), heading_width)
        top += float(diagram.attrs["height"]) + _MARGIN
    if hidden := len(rules) - len(shown):
        parts.append(_heading(f"and {plural(hidden, 'more rule')}", top))
        top += _HEADING + _MARGIN
    # The library leaves > as it is, and XML forbids it after two brackets.
    body = "".join(parts).replace("]]>", "]]&gt;")
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'class="gbnf-diagram" xml:space="preserve" width="{width}" height="{top}" '
        f'viewBox="0 0 {width} {top}">\n<style>{_STYLE}</style>\n'
        f'<rect class="paper" width="100%" height="100%"/>\n{body}</svg>\n'
    )


def _rule(grammar: Grammar, name: str) -> Rule:
    if name not in grammar.rules:
        meant = nearest(name, grammar.rules)
        advice = f"Did you mean {meant}?" if meant else "Leave the name out to draw them all."
        raise LabError(f"No rule is named {name}", advice)
    return grammar.rules[name]


def _heading(text: str, top: float) -> str:
    return f'<text class="heading" x="{_MARGIN}" y="{top + _HEADING - 6}">{escape(text)}</text>'


def _shape(track: Track, room: float, linked: Container[str]) -> _Shape:
    inner = max(room - _NESTING, _NARROWEST)
    match track:
        case Station():
            return _box(track, linked)
        case Junction():
            return railroad.Choice(0, *(_shape(one, inner, linked) for one in track.branches))
        case Circuit():
            counts = railroad.Comment(track.counts) if track.counts else None
            return railroad.OneOrMore(_shape(track.part, inner, linked), counts)
        case Chain():
            return _wrapped([_shape(part, inner, linked) for part in track.parts], room)


def _box(station: Station, linked: Container[str]) -> _Shape:
    if station.kind == "comment":
        return railroad.Comment(station.label)
    if station.kind == "reference":
        link = f"#rule-{station.label}" if station.label in linked else None
        return railroad.NonTerminal(station.label, link, cls=station.kind)
    box = railroad.Terminal(station.label, cls=station.kind)
    box.width += (cell_len(station.label) - len(station.label)) * railroad.CHAR_WIDTH
    return box


def _wrapped(shapes: list[_Shape], room: float) -> _Shape:
    lines: list[list[_Shape]] = []
    taken = room
    for shape in shapes:
        if taken + shape.width + _GAP > room:
            lines.append([])
            taken = 0
        lines[-1].append(shape)
        taken += shape.width + _GAP
    sequences = [railroad.Sequence(*line) for line in lines] or [railroad.Skip()]
    return sequences[0] if len(sequences) == 1 else railroad.Stack(*sequences)
