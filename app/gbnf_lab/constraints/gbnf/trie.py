"""Byte strings as a trie in flat arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]


def _expand(bounds: Indexes, nodes: Indexes) -> tuple[Indexes, Indexes]:
    """All of range(bounds[n], bounds[n + 1]) for each node n, and the size of each range."""
    starts = bounds[nodes]
    sizes = bounds[nodes + 1] - starts
    shifted = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return shifted + np.arange(len(shifted)), sizes


class Trie:
    """Nodes are numbered level by level, so the children of one are a range. The root is 0."""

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
            keys = node_of[going] * 256 + data[starts[going] + depth]
            order = keys.argsort(kind="stable")  # Nearly sorted already, by the level above.
            keys, going = keys[order], going[order]
            fresh = np.concatenate(([True], keys[1:] != keys[:-1]))
            node_of[going] = fresh.cumsum() + (count - 1)
            levels.append(keys[fresh])
            count += len(levels[-1])
            going = going[lengths[going] > depth + 1]
        links = np.concatenate(levels)
        self.edges = (links & 255).astype(np.uint8)
        self.edge_bytes = self.edges.tobytes()
        self.first_child = np.append(0, np.bincount(links[1:] >> 8, minlength=count).cumsum()) + 1
        self.sizes = np.ones(count, np.intp)  # Of each subtree, in nodes.
        for level in reversed(levels[1:]):
            count -= len(level)
            np.add.at(self.sizes, level >> 8, self.sizes[count : count + len(level)])
        self._all_tokens, self._node_of = tokens, node_of
        self._tokens = tokens[node_of.argsort()]
        self._first_token = np.append(0, np.bincount(node_of, minlength=len(links)).cumsum())

    def children(self, nodes: Indexes) -> tuple[Indexes, Indexes]:
        """All their children, and how many each has."""
        return _expand(self.first_child, nodes)

    def tokens_at(self, nodes: Indexes) -> Indexes:
        if len(nodes) * 8 < len(self.edges):
            return self._tokens[_expand(self._first_token, nodes)[0]]
        reached = np.zeros(len(self.edges), np.bool_)
        reached[nodes] = True
        return self._all_tokens[reached.take(self._node_of)]

    def tokens_at_few(self, nodes: Sequence[int]) -> list[int]:
        first, tokens = self._first_token.data, self._tokens.data
        return [token for node in nodes for token in tokens[first[node] : first[node + 1]]]
