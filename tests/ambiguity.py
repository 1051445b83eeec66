"""Keeps the oracle off texts on which llama.cpp, with a stack for each reading, takes for ever."""

import functools
from unittest import mock

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.gbnf import states
from gbnf_lab.constraints.gbnf.states import MatchState, follow
from tests.strategies import ALPHABET

MAX_STACKS = 100


class Comparisons:
    """How many comparisons with llama.cpp a test made, and how many it skipped."""

    def __init__(self):
        self.made = self.skipped = 0

    def note(self, is_made):
        self.made += is_made
        self.skipped += not is_made
        return is_made

    def assert_skipped_under(self, share):
        assert self.skipped < share * (self.made + self.skipped), (self.skipped, self.made)


@functools.lru_cache(maxsize=10_000)
def _below(state):
    return sum(_below(below) for _, below in state.frames) or 1


def _is_cheap(node):
    chars = node.closure.chars if isinstance(node, MatchState) else ()
    return sum(_below(below) for _, below in chars) <= MAX_STACKS


def _onward(node):
    """The states after each of the characters that the generated grammars tell apart."""
    return filter(None, (follow(node, character.encode()) for character in ALPHABET + "cç"))


# llama.cpp also keeps the readings that the matcher knows to be of no use.
@mock.patch.object(states, "_undominated", lambda frames: frames)
def is_cheap(source, text, ahead=0):
    """Whether stacks stay few along these bytes, and along any `ahead` more."""
    node = build(Source(source)).states.start
    for byte in text:
        if not _is_cheap(node):
            return False
        if not (node := follow(node, [byte])):
            return True
    level = {node}
    for _ in range(ahead):
        if not all(map(_is_cheap, level)):
            return False
        level = {onward for node in level for onward in _onward(node)}
    return all(map(_is_cheap, level))
