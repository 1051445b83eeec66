"""What masks need to know about a vocabulary. It is built once, and shared by all grammars."""

import contextlib
import functools

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.gbnf.masks.layout import CellLayout
from gbnf_lab.constraints.gbnf.masks.marks import MarkTable, SomeTokens
from gbnf_lab.constraints.gbnf.masks.rules import RuleFacts
from gbnf_lab.constraints.gbnf.masks.walk import MaskWalk, TooManyMovesError
from gbnf_lab.constraints.gbnf.program import GrammarProgram
from gbnf_lab.constraints.gbnf.states import MatchState, Node, follow
from gbnf_lab.constraints.gbnf.utf8 import still_owed
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.grammar.syntax.nodes import Ranges

KEPT_STATES = 512


class VocabularyIndex:
    """A vocabulary's tokens as llama.cpp's grammars read them."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        # llama.cpp reads a piece up to its first NUL, and judges end tokens apart.
        self.pieces = [p.partition(b"\0")[0] if 0 in p else p for p in vocabulary.pieces]
        self.ends = np.array(sorted(vocabulary.ends), np.intp)
        for end in vocabulary.ends:
            self.pieces[end] = b""
        self.size = len(self.pieces)
        self.marks = MarkTable(CellLayout(self.pieces))
        self.continuing = [t for t, piece in enumerate(self.pieces) if b"\x80" <= piece < b"\xc0"]
        self.following = functools.cache(self._following)

    def _following(self, owed: int) -> NDArray[np.bool_]:
        """The tokens that a token terminal can take while `owed` bytes of a character are due."""
        return np.array([bool(p) and still_owed(owed, p) is not None for p in self.pieces])


@functools.lru_cache(maxsize=2)
def index_of(vocabulary: Vocabulary) -> VocabularyIndex:
    return VocabularyIndex(vocabulary)


class TextMasks:
    """The tokens whose text the states of one grammar allow."""

    def __init__(self, index: VocabularyIndex, program: GrammarProgram) -> None:
        self.index = index
        self._program = program
        self._facts = RuleFacts(program)
        self._tokens = functools.lru_cache(maxsize=KEPT_STATES)(self._find_tokens)

    def of_text(self, node: Node | None) -> NDArray[np.bool_]:
        choices = self._tokens(node) if node else []
        masks = [tokens for tokens in choices if tokens.dtype.kind == "b"]
        mask = masks[0].astype(np.bool_) if masks else np.zeros(self.index.size, np.bool_)
        for other in masks[1:]:
            np.logical_or(mask, other, out=mask)
        for ids in choices:
            if ids.dtype.kind != "b":
                mask[ids] = True
        return mask

    def of_ids(self, ranges: Ranges) -> NDArray[np.bool_]:
        mask = np.zeros(self.index.size, np.bool_)
        for low, high in ranges:
            mask[low : high + 1] = True
        return mask

    def _find_tokens(self, node: Node) -> list[SomeTokens]:
        pieces = self.index.pieces
        if isinstance(node, MatchState):
            # Rules that nest too deeply for the walk leave each token to be tried in turn.
            with contextlib.suppress(RecursionError, TooManyMovesError):
                return MaskWalk(self._program, self._facts, self.index.marks).tokens(node)
            return [np.array([bool(piece and follow(node, piece)) for piece in pieces])]
        return [np.array([t for t in self.index.continuing if follow(node, pieces[t])], np.intp)]
