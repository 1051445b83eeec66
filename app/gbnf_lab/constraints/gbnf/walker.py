"""Walks a trie from a matcher state: in Python while the frontier is narrow, in NumPy when wide."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gbnf_lab.constraints.gbnf.program import Position
from gbnf_lab.constraints.gbnf.states import MatchState, Node, StateTable, Transitions
from gbnf_lab.constraints.gbnf.trie import Indexes, Trie

if TYPE_CHECKING:
    from gbnf_lab.constraints.protocol import Mask

WIDE_FRONTIER = 48
LARGE_SUBTREE = 10
MAX_TABLE_ROWS = 8192


class Inside(NamedTuple):
    """A walk that stays inside one call of a rule, and so serves whoever called it."""

    tokens: Indexes
    exits: dict[int, list[int]]  # By byte, the nodes that the caller would have to match.


@dataclass
class Reached:
    nodes: list[int] = field(default_factory=list)
    states: list[Node] = field(default_factory=list)
    wide: list[tuple[Indexes, Indexes]] = field(default_factory=list)  # Nodes and state numbers.
    tokens: list[Indexes] = field(default_factory=list)

    def ending(self, trie: Trie) -> Indexes:
        """The tokens that end at the nodes."""
        if not self.wide and len(self.nodes) < WIDE_FRONTIER:
            return np.array(trie.tokens_at_few(self.nodes), np.intp)
        narrow = np.array(self.nodes, np.intp)
        return trie.tokens_at(np.concatenate([narrow, *(nodes for nodes, _ in self.wide)]))


class Walker:
    """Keeps one grammar's transitions as a table for the NumPy steps. Number 0 is dead."""

    def __init__(self, states: StateTable) -> None:
        self._interned = states
        self._inside = functools.lru_cache(maxsize=2048)(self._walk_inside)
        self._reset()

    def allow(self, mask: Mask, trie: Trie, row: Transitions) -> None:
        """Sets the tokens of the trie that survive from a state with this row."""
        if len(self._states) > MAX_TABLE_ROWS:
            self._reset()
        reached = self._walk(trie, 0, row, share=True)
        for tokens in (reached.ending(trie), *reached.tokens):
            mask[tokens] = True

    def _walk(self, trie: Trie, start: int, row: Transitions, *, share: bool) -> Reached:
        first_child, sizes, edges = trie.first_child.data, trie.sizes.data, trie.edge_bytes
        reached, frontier = Reached(), [(start, row)]
        leaving: list[tuple[int, Node]] = []
        while frontier or leaving:
            level, leaving = leaving, []
            for node, row in frontier:
                low, high = first_child[node], first_child[node + 1]
                if len(row) < high - low:
                    for byte, state in row.items():
                        if (child := edges.find(byte, low, high)) > 0:
                            level.append((child, state))
                else:
                    level += [(c, row[edges[c]]) for c in range(low, high) if edges[c] in row]
            if len(level) >= WIDE_FRONTIER:
                level = self._walk_wide(trie, level, reached)
            frontier = []
            for node, state in level:
                reached.nodes.append(node)
                reached.states.append(state)
                if share and sizes[node] >= LARGE_SUBTREE and (frame := state.shared_frame):
                    inside, onward = self._inside(trie, node, frame[0]), frame[1].row
                    reached.tokens.append(inside.tokens)
                    for byte in inside.exits.keys() & onward.keys():
                        leaving += [(child, onward[byte]) for child in inside.exits[byte]]
                elif sizes[node] > 1:
                    frontier.append((node, state.row))
        return reached

    def _walk_inside(self, trie: Trie, node: int, position: Position) -> Inside:
        """Stands the end of the text in for the caller, so that "complete" means "can return"."""
        start = self._interned.merge([(position, self._interned.end)])
        reached = self._walk(trie, node, start.row, share=False)
        pairs = [(node, start), *zip(reached.nodes, reached.states, strict=True)]
        first = trie.first_child.data
        children = [
            child
            for at, state in pairs
            if _can_end(state)
            for child in range(first[at], first[at + 1])
        ]
        for nodes, numbers in reached.wide:
            ends = [n for n in set(numbers.tolist()) if _can_end(self._states[n - 1])]
            if ends:
                children += trie.children(nodes[np.isin(numbers, ends)])[0].tolist()
        exits: dict[int, list[int]] = {}
        for child in children:
            exits.setdefault(trie.edge_bytes[child], []).append(child)
        return Inside(reached.ending(trie), exits)

    def _walk_wide(
        self, trie: Trie, level: list[tuple[int, Node]], reached: Reached
    ) -> list[tuple[int, Node]]:
        """Goes down level by level until the frontier is narrow again, and returns that."""
        nodes = np.array([node for node, _ in level])
        numbers = np.array([self._number(state) for _, state in level])
        while len(nodes) >= WIDE_FRONTIER:
            reached.wide.append((nodes, numbers))
            unfilled = ~self._filled.take(numbers)
            for number in set(numbers[unfilled & (trie.sizes.take(nodes) > 1)].tolist()):
                self._fill(number)
            children, counts = trie.children(nodes)
            targets = self._table.take((numbers << 8).repeat(counts) + trie.edges.take(children))
            alive = targets.nonzero()[0]
            nodes, numbers = children.take(alive), targets.take(alive)
        return [
            (n, self._states[s - 1]) for n, s in zip(nodes.tolist(), numbers.tolist(), strict=True)
        ]

    def _reset(self) -> None:
        self._states: list[Node] = []
        self._numbers: dict[Node, int] = {}
        self._table = np.zeros((64, 256), np.intp)
        self._filled = np.zeros(64, np.bool_)

    def _number(self, state: Node) -> int:
        if state not in self._numbers:
            self._states.append(state)
            self._numbers[state] = len(self._states)
            if len(self._states) == len(self._filled):
                self._table = np.concatenate([self._table, np.zeros_like(self._table)])
                self._filled = np.concatenate([self._filled, np.zeros_like(self._filled)])
        return self._numbers[state]

    def _fill(self, number: int) -> None:
        row = self._states[number - 1].row
        numbers = {target: self._number(target) for target in set(row.values())}
        self._table[number].put(list(row), list(map(numbers.__getitem__, row.values())))
        self._filled[number] = True


def _can_end(node: Node) -> bool:
    return isinstance(node, MatchState) and node.closure.complete
