"""What masks need to know about a vocabulary. Built once, and shared by all grammars."""

import functools
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.gbnf.trie import Indexes, Trie
from gbnf_lab.constraints.gbnf.utf8 import still_owed
from gbnf_lab.constraints.vocabulary import Vocabulary

NOT_A_RUN = 255
MAX_RUN = 32  # Longer tokens are rare, and walked like any other.
MAX_TAILS = 12_000  # With more tokens that leave a class, their trie costs more than it saves.
LEAD_BYTES = frozenset(range(0xC2, 0xF5))

_CHARACTER = (
    rb"[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f]"
    rb"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf]"
)


def _is_utf8_prefix(piece: bytes) -> bool:
    try:
        piece.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data"
    return True


class Runs(NamedTuple):
    """How the tokens that start inside one character class relate to it."""

    lengths: NDArray[np.uint8]  # Characters, for tokens wholly in the class; else NOT_A_RUN.
    others: Indexes


class VocabularyIndex:
    def __init__(self, vocabulary: Vocabulary) -> None:
        # llama.cpp reads a piece up to its first NUL, and judges end tokens apart.
        self.pieces = [p.partition(b"\0")[0] if b"\0" in p else p for p in vocabulary.pieces]
        self.ends = np.array(sorted(vocabulary.ends), np.intp)
        for end in vocabulary.ends:
            self.pieces[end] = b""
        self.size = len(self.pieces)
        self.trie = Trie(self.pieces, np.arange(self.size))

        data = np.frombuffer(b"\0".join(self.pieces) + b"\0", np.uint8)
        starts = np.append(0, np.flatnonzero(data == 0)[:-1] + 1)
        self._first_bytes = data[starts].tobytes()
        counts = np.add.reduceat((data >> 6) != 2, starts, dtype=np.intp) - 1
        self._lengths = np.where(counts > MAX_RUN, NOT_A_RUN, counts).astype(np.uint8)
        self._beyond_ascii = np.maximum.reduceat(data, starts) > 0x7F
        unusual = np.flatnonzero(self._beyond_ascii).tolist()
        self._odd = [token for token in unusual if not _is_utf8_prefix(self.pieces[token])]
        # Which ASCII bytes each token holds, as two 64-bit sets.
        bits = np.zeros((2, 256), np.uint64)
        bits[0, :64] = bits[1, 64:128] = np.uint64(1) << np.arange(64, dtype=np.uint64)
        bits[0, 0] = 0
        self._ascii = [np.bitwise_or.reduceat(half[data], starts) for half in bits]

        self.runs = functools.lru_cache(maxsize=64)(self._runs)
        self.tails = functools.lru_cache(maxsize=64)(self._tails)
        self.starting_with = functools.lru_cache(maxsize=64)(self._starting_with)
        self.following = functools.cache(self._following)

    def _starting_with(self, values: frozenset[int]) -> NDArray[np.bool_]:
        table = bytes(byte in values and byte != 0 for byte in range(256))
        return np.frombuffer(self._first_bytes.translate(table), np.bool_)

    def _following(self, owed: int) -> NDArray[np.bool_]:
        """The tokens that a token terminal can take while `owed` bytes of a character are due."""
        mask = self.starting_with(frozenset(() if owed else range(256))).copy()
        for token in self._odd:
            mask[token] = still_owed(owed, self.pieces[token]) is not None
        return mask

    def _runs(self, ascii: frozenset[int], beyond_ascii: bool) -> Runs | None:
        outside = ~sum(1 << byte for byte in ascii)
        inside = (
            self._ascii[0] & np.uint64(outside % 2**64)
            | self._ascii[1] & np.uint64((outside >> 64) % 2**64)
        ) == 0
        if beyond_ascii:
            inside[self._odd] = False
        else:
            inside &= ~self._beyond_ascii
        starts = self.starting_with(ascii | LEAD_BYTES if beyond_ascii else ascii)
        lengths = np.where(inside & starts, self._lengths, np.uint8(NOT_A_RUN))
        others = np.flatnonzero(starts & (lengths == NOT_A_RUN))
        whole = int(np.count_nonzero(starts)) - len(others)
        return Runs(lengths, others) if len(others) < min(whole, MAX_TAILS) else None

    def _tails(self, ascii: frozenset[int], beyond_ascii: bool, counted: bool) -> Trie:
        """The tokens that start in the class and leave it, from their second character on.

        Within the class one character is as good as another, so the leading run shrinks to
        nothing, or where its length counts, to copies of one member.
        """
        runs = self.runs(ascii, beyond_ascii)
        assert runs
        members = b"[%s]" % re.escape(bytes(ascii))
        if beyond_ascii:
            members += b"|" + _CHARACTER
        leading = re.compile(b"(?:%s){1,%s}" % (members, b"%d" % MAX_RUN if counted else b""))
        filler = bytes([max(ascii)] if counted else [])
        tokens, tails = [], []
        for token in runs.others.tolist():
            if run := leading.match(piece := self.pieces[token]):
                tokens.append(token)
                # One extra byte in front, standing for the first character, keeps no tail empty.
                tails.append(b"\0" + filler * (len(run[0].decode()) - 1) + piece[run.end() :])
        return Trie(tails, np.array(tokens, np.intp))


@functools.lru_cache(maxsize=2)
def index_of(vocabulary: Vocabulary) -> VocabularyIndex:
    return VocabularyIndex(vocabulary)
