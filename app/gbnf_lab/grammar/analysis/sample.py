"""Random short texts of a grammar's language that between them cover its alternatives."""

import random
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from gbnf_lab.errors import CheckError
from gbnf_lab.grammar.analysis.alphabet import PRINTABLE_ASCII, characters, intersect, plainest
from gbnf_lab.grammar.analysis.shortest import MAX_TEXT, ShortestTexts, Speller
from gbnf_lab.grammar.syntax.nodes import (
    ROOT,
    Alternative,
    AnyChar,
    CharClass,
    Grammar,
    Group,
    Node,
    Ranges,
    Reference,
    Repeat,
    Rule,
)
from gbnf_lab.runtime import checkpoint

ROOM = 40  # About how many characters a sample may have beyond what it needs.
RETRIES = 3  # Attempts at a text that has not come up yet.
UNUSUAL_SHARE = 0.04  # How often a class shows that it also takes more than printable ASCII.
_UNUSUAL = ((9, 10), (0xC0, 0x17E), (0x410, 0x44F), (0x4E00, 0x4E8C), (0x1F400, 0x1F43F))


def samples(
    grammar: Grammar, count: int, seed: int, speller: Speller | None = None, *, start: str = ROOT
) -> list[str]:
    """Texts of the rule `start`."""
    sampler = _Sampler(grammar, start, random.Random(seed), speller)
    texts: list[str] = []
    seen = set()
    for _ in range(count):
        for _ in range(RETRIES):
            checkpoint()
            if (text := sampler.draw()) not in seen:
                break
        texts.append(text)
        seen.add(text)
    return texts


class _Pool(NamedTuple):
    """Characters to draw from."""

    ranges: Ranges
    running_sizes: list[int]


@lru_cache(maxsize=1024)
def _pools(members: Ranges) -> tuple[_Pool, _Pool]:
    """The usual members of a class, and the unusual ones."""
    usual = (
        intersect(members, PRINTABLE_ASCII)
        or intersect(members, ((0xA1, 0x10FFFF),))
        or intersect(members, ((ord(plainest(members)), 0xA0),))
    )

    def pool(ranges: Ranges) -> _Pool:
        return _Pool(ranges, list(accumulate(high - low + 1 for low, high in ranges)))

    return pool(usual), pool(intersect(members, _UNUSUAL))


class _Sampler:
    """A source of samples, which remembers the alternatives that none has taken yet."""

    def __init__(
        self, grammar: Grammar, start: str, rng: random.Random, speller: Speller | None
    ) -> None:
        self._rules = grammar.rules
        self._start = grammar.rules[start]
        self._rng = rng
        self._speller = speller
        self._shortest = ShortestTexts(grammar)
        if self._shortest.length(self._start) > MAX_TEXT:
            raise CheckError(
                "No samples", f"No text of up to {MAX_TEXT:,} characters completes this grammar."
            )
        self._parents = self._routes()
        self._uncovered = {node: None for node in self._parents if isinstance(node, Alternative)}
        self._room = 0.0

    def draw(self) -> str:
        """Heads for one uncovered alternative, and chooses freely everywhere else."""
        route: dict[Node, Node] = {}
        if self._uncovered:
            goal: Node = self._rng.choice(list(self._uncovered))
            while (parent := self._parents[goal]) is not None:
                route[parent], goal = goal, parent
        self._room = self._rng.uniform(ROOM / 4, ROOM)
        parts = []
        pending: list[tuple[Node, bool]] = [(self._start, True)]
        while pending:
            node, on_route = pending.pop()
            turn = route.get(node) if on_route else None
            if turn is None and self._room < 0 and not self._shortest.length(node):
                continue
            if isinstance(node, CharClass | AnyChar):
                parts.append(self._character(node))
            elif isinstance(node, Rule | Group | Alternative | Reference | Repeat):
                children = self._expand(node, turn)
                followed = children.index(turn) if turn else -1
                pending += [(child, at == followed) for at, child in enumerate(children)][::-1]
            else:
                parts.append(self._shortest.text([node], self._speller) or "")
        return "".join(parts)

    def _expand(
        self, node: Rule | Group | Alternative | Reference | Repeat, turn: Node | None
    ) -> Sequence[Node]:
        match node:
            case Alternative():
                self._uncovered.pop(node, None)
                return node.items
            case Rule() | Group():
                return [turn or self._choose(node)]
            case Reference():
                return [self._rules[node.name]]
        count = max(node.minimum, turn is not None)
        cost = self._shortest.length(node.item) + 0.5
        while count != node.maximum and cost <= self._room and self._rng.random() < 0.6:
            count += 1
            self._room -= cost
        return [node.item] * count

    def _choose(self, choice: Rule | Group) -> Alternative:
        length = self._shortest.length
        least = length(choice)
        fitting = [option for option in choice.alternatives if length(option) - least <= self._room]
        if not fitting:
            return self._shortest.best(choice)
        chosen = self._rng.choice([o for o in fitting if o in self._uncovered] or fitting)
        # Even a free choice costs something, or empty rules could recurse for ever.
        self._room -= length(chosen) - least + 0.05
        return chosen

    def _character(self, terminal: CharClass | AnyChar) -> str:
        if not self._shortest.length(terminal):
            return ""
        usual, unusual = _pools(characters(terminal))
        pool = unusual if unusual.ranges and self._rng.random() < UNUSUAL_SHARE else usual
        [(low, high)] = self._rng.choices(pool.ranges, cum_weights=pool.running_sizes)
        return chr(self._rng.randint(low, high))

    def _routes(self) -> dict[Node, Node | None]:
        """For each node that a finished text can use, its parent on a short way from the root."""
        parents: dict[Node, Node | None] = {self._start: None}
        pending = deque(parents)
        while pending:
            children: Sequence[Node] = ()
            match node := pending.popleft():
                case Rule() | Group():
                    children = node.alternatives
                case Alternative():
                    children = node.items
                case Reference():
                    children = [self._rules[node.name]]
                case Repeat() if node.maximum != 0:
                    children = [node.item]
            for child in children:
                if child not in parents and self._shortest.length(child) <= MAX_TEXT:
                    parents[child] = node
                    pending.append(child)
        return parents
