"""A rule as the parts of a railroad, which the terminal's drawing and the SVG share."""

from dataclasses import dataclass

from gbnf_lab.diagram.route import NO_ROUTE, LitRoute
from gbnf_lab.grammar.syntax.lexicon import one_line
from gbnf_lab.grammar.syntax.nodes import (
    Alternative,
    AnyChar,
    CharClass,
    Grammar,
    Group,
    Literal,
    Node,
    Reference,
    Repeat,
    Rule,
    TokenSet,
)
from gbnf_lab.text import inert, plural, shorten

MOST_BRANCHES = 200
LONGEST_LABEL = 60
_DEEPEST = 60  # In nodes. What lies deeper is shown as its source.
_KINDS: dict[type, str] = {
    Literal: "string",
    CharClass: "class",
    AnyChar: "class",
    TokenSet: "token",
}


@dataclass(frozen=True)
class Station:
    """A terminal or a rule's name. Its kind is the one that the editor colours it by."""

    label: str
    kind: str
    is_lit: bool


@dataclass(frozen=True)
class Chain:
    """Tracks one after another. With none, it is a plain rail."""

    parts: tuple[Track, ...]
    is_lit: bool


@dataclass(frozen=True)
class Junction:
    """Tracks side by side, of which one is taken."""

    branches: tuple[Track, ...]
    is_lit: bool


@dataclass(frozen=True)
class Circuit:
    """A track with a way back to its start."""

    part: Track
    counts: str  # How often it is passed, where that is limited.
    is_lit: bool


Track = Station | Chain | Junction | Circuit


def track_of(grammar: Grammar, rule: Rule, route: LitRoute = NO_ROUTE) -> Track:
    return _TrackLayer(grammar.source, rule.name).lay(rule, 0, route, is_passed=False)


class _TrackLayer:
    """The builder of one rule's tracks."""

    def __init__(self, source: str, rule: str) -> None:
        self._source, self._rule = source, rule

    def lay(self, node: Node, depth: int, route: LitRoute, *, is_passed: bool) -> Track:
        """The node's track. `is_passed` says that the route cannot have avoided the node."""
        if isinstance(node, Reference):
            is_lit = is_passed or (self._rule, node.name) in route.calls
            return Station(_label(node.name), "reference", is_lit)
        if isinstance(node, Literal) and not node.codes:
            return Chain((), is_passed)
        if type(node) in _KINDS or depth > _DEEPEST:
            text = self._source[node.span.start : node.span.end][: 2 * LONGEST_LABEL]
            label = _label(text if type(node) in _KINDS else one_line(text))
            is_lit = is_passed or node.span in route.terminals
            return Station(label, _KINDS.get(type(node), "comment"), is_lit)
        if isinstance(node, Alternative):
            return self._chain(node, depth, route)
        if isinstance(node, Repeat):
            return self._repeat(node, depth, is_passed, route)
        assert isinstance(node, Rule | Group)
        return _fork([self._chain(option, depth + 1, route) for option in node.alternatives])

    def _chain(self, alternative: Alternative, depth: int, route: LitRoute) -> Track:
        is_taken = alternative.span in (route.alternatives or ())
        if route.alternatives is not None and not is_taken:
            route = NO_ROUTE
        parts = [self.lay(item, depth + 1, route, is_passed=is_taken) for item in alternative.items]
        is_lit = is_taken or any(part.is_lit for part in parts)
        return parts[0] if len(parts) == 1 else Chain(tuple(parts), is_lit)

    def _repeat(self, repeat: Repeat, depth: int, is_passed: bool, route: LitRoute) -> Track:
        if repeat.maximum == 0:
            return Chain((), is_passed)
        track = self.lay(repeat.item, depth + 1, route, is_passed=is_passed and repeat.minimum > 0)
        if repeat.maximum != 1:
            track = Circuit(track, _counts(repeat), track.is_lit)
        if repeat.minimum:
            return track
        bypass = Chain((), is_passed and not track.is_lit)
        return _fork([bypass, *track.branches] if isinstance(track, Junction) else [bypass, track])


def _label(text: str) -> str:
    return shorten(inert(text).replace("\n", "\\n").replace("\t", "\\t"), LONGEST_LABEL)


def _fork(branches: list[Track]) -> Track:
    if len(branches) > MOST_BRANCHES:
        shown = [one for index, one in enumerate(branches) if index < MOST_BRANCHES or one.is_lit]
        if hidden := len(branches) - len(shown):
            shown.append(Station(plural(hidden, "more alternative"), "comment", is_lit=False))
        branches = shown
    is_lit = any(branch.is_lit for branch in branches)
    return branches[0] if len(branches) == 1 else Junction(tuple(branches), is_lit)


def _counts(repeat: Repeat) -> str:
    low, high = repeat.minimum, repeat.maximum
    if high is None:
        return f"{low}+ times" if low > 1 else ""
    return f"{high} times" if low == high else f"{max(low, 1)}–{high} times"
