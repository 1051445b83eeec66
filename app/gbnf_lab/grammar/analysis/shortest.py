"""The shortest text that each part of a grammar can match."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from gbnf_lab.grammar.analysis.alphabet import characters, is_writable, plainest
from gbnf_lab.grammar.analysis.graphs import components
from gbnf_lab.grammar.syntax.nodes import (
    Alternative,
    AnyChar,
    CharClass,
    Grammar,
    Group,
    Item,
    Literal,
    Node,
    Reference,
    Repeat,
    Rule,
    TokenSet,
    walk,
)

Speller = Callable[[int], str]
"""The text of a token id."""

MAX_TEXT = 100_000


def spell_token(terminal: TokenSet, speller: Speller | None) -> str:
    """One text for a token terminal. Without a vocabulary, an id stands as GBNF writes it."""
    if terminal.negated:
        return "x"
    if terminal.name is not None:
        return terminal.name
    token = terminal.ranges[0][0]
    return speller(token) if speller else f"<[{token}]>"


class ShortestTexts:
    """The shortest text of each node.

    Lengths count characters and token terminals. What can never finish is infinitely long.
    """

    def __init__(self, grammar: Grammar) -> None:
        self._rules = grammar.rules
        self._lengths: dict[Node, float] = {}
        self._best: dict[Rule | Group, Alternative] = {}
        nodes = {name: list(walk(rule))[::-1] for name, rule in self._rules.items()}
        uses = {
            name: [node.name for node in below if isinstance(node, Reference)]
            for name, below in nodes.items()
        }
        users = defaultdict(list)
        for name, used in uses.items():
            for other in dict.fromkeys(used):
                users[other].append(name)
        pending = deque(name for group in components(uses) for name in group if name in nodes)
        queued = set(pending)
        while pending:
            queued.remove(name := pending.popleft())
            before = self.length(self._rules[name])
            for node in nodes[name]:
                self._lengths[node] = self._measure(node)
            if self.length(self._rules[name]) < before:
                stale = [user for user in users[name] if user not in queued]
                pending.extend(stale)
                queued.update(stale)

    def length(self, node: Node) -> float:
        if node in self._lengths:
            return self._lengths[node]
        return math.inf if isinstance(node, Rule) else self._measure(node)

    def best(self, choice: Rule | Group) -> Alternative:
        return self._best[choice]

    def text(self, items: Iterable[Item], speller: Speller | None = None) -> str | None:
        """The shortest text of the items in sequence, unless it is endless or over MAX_TEXT."""
        pending = list(items)[::-1]
        if sum(map(self.length, pending)) > MAX_TEXT:
            return None
        parts = []
        while pending:
            if not self.length(item := pending.pop()):
                continue
            match item:
                case Literal():
                    parts.append("".join(map(chr, item.codes)))
                case CharClass() | AnyChar():
                    parts.append(plainest(characters(item)))
                case TokenSet():
                    parts.append(spell_token(item, speller))
                case Reference():
                    pending += reversed(self._best[self._rules[item.name]].items)
                case Group():
                    pending += reversed(self._best[item].items)
                case Repeat():
                    pending += [item.item] * item.minimum
        return "".join(parts)

    def _measure(self, node: Node) -> float:
        match node:
            case Literal():
                return len(node.codes) if all(map(is_writable, node.codes)) else math.inf
            case Alternative():
                return sum(map(self.length, node.items), 0.0)
            case Reference():
                return self.length(self._rules[node.name]) if node.name in self._rules else math.inf
            case Repeat():
                return self.length(node.item) * node.minimum if node.minimum else 0
            case CharClass(ranges=()):
                return 0
            case CharClass() | AnyChar():
                return 1 if plainest(characters(node)) else math.inf
            case TokenSet():
                return 1
        best = min(node.alternatives, key=self.length)
        # Only a strict gain changes the choice, so that following choices never goes in a circle.
        if self.length(best) < self._lengths.get(node, math.inf):
            self._best[node] = best
        return self.length(best)
