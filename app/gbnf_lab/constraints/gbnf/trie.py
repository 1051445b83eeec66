"""Byte strings as a trie in flat arrays, and the walk of one from a matcher state."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.gbnf.states import Node, Row

Indexes = NDArray[np.intp]

WIDE_FRONTIER = 40  # From here on, a NumPy step over a level beats a Python loop.
MAX_TABLE_ROWS = 8192


def _expand(bounds: Indexes, nodes: Indexes) -> tuple[Indexes, Indexes]:
    """All of range(bounds[n], bounds[n + 1]) for each node n, and the size of each range."""
    starts = bounds[nodes]
    sizes = bounds[nodes + 1] - starts
    shifted = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return shifted + np.arange(len(shifted)), sizes


class Trie:
    """Nodes are numbered level by level, so the children of one are a range."""

    def __init__(self, pieces: Sequence[bytes], tokens: Indexes) -> None:
        data = np.frombuffer(b"".join(pieces), np.uint8)
        lengths = np.fromiter(map(len, pieces), np.intp, len(pieces))
        starts = lengths.cumsum() - lengths
        node_of = np.zeros(len(pieces), np.intp)
        going = np.flatnonzero(lengths)
        levels = [np.array([-256])]  # Each entry is parent * 256 + byte; the root has no parent.
        count = 1
        while going.size:
            depth = len(levels) - 1
            level, index = np.unique(
                node_of[going] * 256 + data[starts[going] + depth], return_inverse=True
            )
            node_of[going] = count + index
            count += len(level)
            levels.append(level)
            going = going[lengths[going] > depth + 1]
        links = np.concatenate(levels)
        self.edges = (links & 255).astype(np.uint8)
        self.edge_bytes = self.edges.tobytes()
        self.first_child = np.searchsorted(links >> 8, np.arange(count + 1))
        self._tokens = tokens[node_of.argsort()]
        self._first_token = np.append(0, np.bincount(node_of, minlength=count).cumsum())

    def tokens_at(self, nodes: Indexes) -> Indexes:
        return self._tokens[_expand(self._first_token, nodes)[0]]


class Walker:
    """Keeps one grammar's transitions as a table for the NumPy steps. Number 0 is dead."""

    def __init__(self) -> None:
        self._reset()

    def walk(self, trie: Trie, row: Row) -> Indexes:
        """The tokens of the trie that survive from a state with this row."""
        if len(self._states) > MAX_TABLE_ROWS:
            self._reset()
        first_child, edges = trie.first_child.data, trie.edge_bytes
        reached: list[int] = []
        reached_wide: list[Indexes] = []
        frontier = [(0, row)]
        while frontier:
            nodes: list[int] = []
            states: list[Node] = []
            for node, row in frontier:
                low, high = first_child[node], first_child[node + 1]
                if len(row) < high - low:
                    for byte, state in row.items():
                        if (child := edges.find(byte, low, high)) > 0:
                            nodes.append(child)
                            states.append(state)
                else:
                    for child in range(low, high):
                        if edges[child] in row:
                            nodes.append(child)
                            states.append(row[edges[child]])
            reached += nodes
            if len(nodes) >= WIDE_FRONTIER:
                nodes, states = self._walk_wide(trie, nodes, states, reached_wide)
            frontier = [
                (node, state.row)
                for node, state in zip(nodes, states, strict=True)
                if first_child[node] < first_child[node + 1]
            ]
        return trie.tokens_at(np.concatenate([np.array(reached, np.intp), *reached_wide]))

    def _walk_wide(
        self, trie: Trie, start: list[int], states: list[Node], reached: list[Indexes]
    ) -> tuple[list[int], list[Node]]:
        """Goes down level by level until the frontier is narrow again, and returns it."""
        nodes = np.array(start)
        numbers = np.array([self._number(state) for state in states])
        while len(nodes) >= WIDE_FRONTIER:
            for number in set(numbers[~self._filled[numbers]].tolist()):
                self._fill(number)
            children, sizes = _expand(trie.first_child, nodes)
            targets = self._table.take((numbers << 8).repeat(sizes) + trie.edges[children])
            alive = targets.nonzero()[0]
            nodes, numbers = children[alive], targets[alive]
            reached.append(nodes)
        return nodes.tolist(), [self._states[number - 1] for number in numbers.tolist()]

    def _reset(self) -> None:
        self._states: list[Node] = []
        self._numbers: dict[Node, int] = {}
        self._table = np.zeros((64, 256), np.int32)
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
        self._table[number, list(row)] = list(map(numbers.__getitem__, row.values()))
        self._filled[number] = True
