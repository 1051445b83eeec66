"""The tokens whose text a matcher state allows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gbnf_lab.constraints.gbnf.index import LEAD_BYTES, MAX_RUN, VocabularyIndex
from gbnf_lab.constraints.gbnf.states import CharacterRun, MatchState, Node, StateTable
from gbnf_lab.constraints.gbnf.walker import Walker
from gbnf_lab.grammar.syntax.nodes import Ranges

if TYPE_CHECKING:
    from gbnf_lab.constraints.protocol import Mask

WIDE_RUN = 8  # Smaller classes are quicker to walk than to look up.


class Masks:
    def __init__(self, index: VocabularyIndex, states: StateTable) -> None:
        self.index = index
        self._walker = Walker(states)

    def of_text(self, node: Node | None) -> Mask:
        """Tokens that start a run of one class come from a table; the rest are walked."""
        if node is None:
            return self.of_ids(())
        wide = len(node.row) >= WIDE_RUN
        shortcut = self._of_run(node.widest) if wide and isinstance(node, MatchState) else None
        mask, covered = shortcut or (self.of_ids(()), frozenset())
        row = {byte: node.row[byte] for byte in node.row.keys() - covered} if covered else node.row
        self._walker.allow(mask, self.index.trie, row)
        return mask

    def of_ids(self, ranges: Ranges) -> Mask:
        mask = np.zeros(self.index.size, np.bool_)
        for low, high in ranges:
            mask[low : high + 1] = True
        return mask

    def _of_run(self, first: CharacterRun | None) -> tuple[Mask, frozenset[int]] | None:
        """The mask for the tokens that start with certain bytes, and those bytes."""
        if not first or len(first.ascii) < WIDE_RUN:
            return None
        run = first.target.widest
        if not run or len(run.ascii) < WIDE_RUN:
            return None
        runs = self.index.runs(run.ascii, run.beyond_ascii)
        if not runs or not (longest := self._longest(first.target, run)):
            return None
        tails = self.index.tails(run.ascii, run.beyond_ascii, run.target is not first.target)
        mask = runs.lengths <= longest
        self._walker.allow(mask, tails, {0: first.target})
        covered = _first_bytes(first) & _first_bytes(run)
        if covered != _first_bytes(run):
            mask &= self.index.starting_with(covered)
        return mask, covered

    @staticmethod
    def _longest(state: MatchState, run: CharacterRun) -> int | None:
        """How long a run can be, given the state after its first character.

        None if some state on the way tells the members of the class apart.
        """
        length, seen = 1, set()
        while state not in seen and length < MAX_RUN:
            seen.add(state)
            wide = state.widest
            if not wide or not wide.ascii >= run.ascii or wide.beyond_ascii < run.beyond_ascii:
                return length if _first_bytes(run).isdisjoint(state.row) else None
            state, length = wide.target, length + 1
        return MAX_RUN


def _first_bytes(run: CharacterRun) -> frozenset[int]:
    return run.ascii | LEAD_BYTES if run.beyond_ascii else run.ascii
