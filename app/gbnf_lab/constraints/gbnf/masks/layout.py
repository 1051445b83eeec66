"""A vocabulary's characters as a row of cells, and sets of cells as bits."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.gbnf.utf8 import split_characters
from gbnf_lab.grammar.analysis.alphabet import UNICODE, intersect
from gbnf_lab.grammar.syntax.nodes import Ranges

WORD = 64
ASCII = 0x80
DENSE_SHARE = 4
_ESCAPED_BYTES = 0xDC80 >> 7  # What `surrogateescape` makes of bad bytes, less the low seven bits.
_BEYOND_ASCII = intersect(UNICODE, ((ASCII, 0x10FFFF),))

Words = NDArray[np.uint64]
Indexes = NDArray[np.intp]


class Plane(NamedTuple):
    """A bit for each cell. The few tokens that fit no machine word are in one large number."""

    words: Words
    long: int


class _Texts(NamedTuple):
    """The characters of all tokens in one row, with NUL for an unfinished one."""

    codes: NDArray[np.uint32]
    starts: Indexes
    lengths: Indexes
    unfinished: dict[int, tuple[int, int]]  # The codes that a token's last character could become.


class CellLayout:
    """The cells of a vocabulary: for each token, one for each character and one for its end.

    No token crosses from one word to the next, so shifts and sums never carry between words. The
    unfinished last character of a token is a cell too, and counts as any that it could become.
    Tokens that no text can start with have no cells.
    """

    def __init__(self, pieces: Sequence[bytes]) -> None:
        """No piece may hold a NUL."""
        self.size = len(pieces)
        texts = _read(pieces)
        order, unfinished = _sorted_tokens(pieces, texts.lengths), texts.unfinished
        lengths = texts.lengths[order]
        self.longest = int(lengths.max(initial=0))
        starts, self.word_count = _place(lengths)
        self._cell_count = max(
            int((starts + lengths).max(initial=0)) + 2, self.word_count * WORD + 1
        )

        # The last cell is in no token, and stands as the end of those that have no cells.
        end_cells = np.full(self.size, self._cell_count - 1, np.intp)
        end_cells[order] = starts + lengths
        self._end_bytes, self._end_bits = end_cells >> 3, (1 << (end_cells & 7)).astype(np.uint8)
        self._owners = np.zeros(self._cell_count, np.int32)
        self._owners[starts + lengths] = order
        self.starts, self.ends = self._plane_of(starts), self._plane_of(starts + lengths)

        codes, cells = texts.codes[_runs(texts.starts[order], lengths)], _runs(starts, lengths)
        ascii_codes = np.zeros(self._cell_count, np.uint8)
        ascii_codes[cells] = np.where(codes < ASCII, codes, 0)
        self._unfinished_cells = end_cells[list(unfinished)] - 1
        self._unfinished_ranges = np.array(list(unfinished.values()), np.intp).reshape(-1, 2).T
        others = np.flatnonzero(codes >= ASCII)
        others = others[codes[others].argsort(kind="stable")]
        self._other_codes, self._other_cells = codes[others].astype(np.intp), cells[others]

        self._from_code = [self._pack(ascii_codes >= code) for code in range(ASCII + 1)]
        self._beyond_ascii = functools.lru_cache(maxsize=8)(self._find_beyond_ascii)
        self.plane = functools.lru_cache(maxsize=192)(self._find_plane)
        self.few_words_of = functools.lru_cache(maxsize=192)(
            lambda c: few_used(self.plane(c).words)
        )

    def tokens_ending(self, where: Indexes, words: Words, long: int) -> Indexes:
        """The tokens whose end cells are set, in some of the words and in the large number."""
        split = self.word_count * WORD
        owners = self._owners[:split].reshape(-1, WORD).take(where, axis=0).ravel()
        tokens = owners[_unpack(words & self.ends.words[where])]
        if long := long & self.ends.long:
            cells = _unpack(_number_bytes(long, long.bit_length())).nonzero()[0]
            tokens = np.concatenate([tokens, self._owners[split:][cells]])
        return np.asarray(tokens, np.intp)

    def mask_ending(self, plane: Plane) -> NDArray[np.bool_]:
        """For each token, whether its end cell is set."""
        tail = _number_bytes(plane.long, self._cell_count - self.word_count * WORD)
        data = np.concatenate([plane.words.view(np.uint8), tail])
        return np.asarray(data.take(self._end_bytes) & self._end_bits, np.bool_)

    def _find_plane(self, characters: int | Ranges) -> Plane:
        """The cells that hold the character with this code, or any in these ranges."""
        if isinstance(characters, int):
            characters = ((characters, characters),)
        words, long = self._beyond_ascii(intersect(characters, _BEYOND_ASCII))
        for low, high in intersect(characters, ((1, ASCII - 1),)):
            for bound in self._from_code[low], self._from_code[high + 1]:
                words, long = words ^ bound.words, long ^ bound.long
        return Plane(words, long)

    def _find_beyond_ascii(self, characters: Ranges) -> Plane:
        cells = np.zeros(self._cell_count, np.bool_)
        first, last = self._unfinished_ranges
        for low, high in characters:
            start, stop = self._other_codes.searchsorted((low, high + 1))
            cells[self._other_cells[start:stop]] = True
            cells[self._unfinished_cells[(first <= high) & (low <= last)]] = True
        return self._pack(cells)

    def _plane_of(self, cells: Indexes) -> Plane:
        chosen = np.zeros(self._cell_count, np.bool_)
        chosen[cells] = True
        return self._pack(chosen)

    def _pack(self, cells: NDArray[np.bool_]) -> Plane:
        data, split = np.packbits(cells, bitorder="little"), self.word_count * WORD // 8
        return Plane(data[:split].view("<u8"), int.from_bytes(data[split:].tobytes(), "little"))


def few_used(words: Words) -> Indexes | None:
    """The words that have a bit set, unless so many do that it is quicker to work on all."""
    is_used = words != 0
    return is_used.nonzero()[0] if np.count_nonzero(is_used) * DENSE_SHARE <= len(words) else None


def _read(pieces: Sequence[bytes]) -> _Texts:
    joined = b"\0".join([*pieces, b""]).decode(errors="surrogateescape")
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32).copy()
    ends = np.flatnonzero(codes == 0)
    lengths = np.diff(ends, prepend=-1) - 1
    texts = _Texts(codes, ends - lengths, lengths, {})
    for token in set(ends.searchsorted(np.flatnonzero(codes >> 7 == _ESCAPED_BYTES)).tolist()):
        whole, last = split_characters(pieces[token])
        lengths[token] = len(whole) + 1 if last else 0
        if last:
            codes[texts.starts[token] + len(whole)] = 0
            texts.unfinished[token] = last.low, last.high
    return texts


def _sorted_tokens(pieces: Sequence[bytes], lengths: Indexes) -> Indexes:
    """The tokens that have cells, the long ones last. Those that start alike share few words."""
    order = np.array(pieces, "S8").view(">u8").argsort()
    ordered = lengths[order]
    return np.concatenate([order[(ordered > 0) & (ordered < WORD)], order[ordered >= WORD]])


def _place(lengths: Indexes) -> tuple[Indexes, int]:
    """Each token's first cell, and the number of words. The long tokens come last."""
    ends = (lengths + 1).cumsum()
    packed, short = ends - lengths - 1, np.count_nonzero(lengths < WORD)
    next_first = ends.searchsorted(packed + WORD, side="right")
    firsts = [0]  # The first token of each word, and then the first long one.
    while firsts[-1] < short:
        firsts.append(next_first.item(firsts[-1]))
    word = np.arange(len(firsts)).repeat(np.diff(firsts, append=len(lengths)))
    return word * WORD + packed - packed[np.array(firsts)[word]], len(firsts) - 1


def _runs(starts: Indexes, lengths: Indexes) -> Indexes:
    """From each start, that many numbers in a row."""
    return (starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())


def _unpack(data: Words | NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.unpackbits(data.view(np.uint8), bitorder="little").view(np.bool_)


def _number_bytes(number: int, bits: int) -> NDArray[np.uint8]:
    return np.frombuffer(number.to_bytes(bits // 8 + 1, "little"), np.uint8)
