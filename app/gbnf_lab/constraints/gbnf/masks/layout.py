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
_BEYOND_ASCII = intersect(UNICODE, ((ASCII, 0x10FFFF),))

Words = NDArray[np.uint64]
Indexes = NDArray[np.intp]


class Plane(NamedTuple):
    """A bit for each cell. The few tokens that fit no machine word are in one large number."""

    words: Words
    long: int


class CellLayout:
    """The cells of a vocabulary: for each token, one for each character and one for its end.

    No token crosses from one word to the next, so shifts and sums never carry between words. The
    unfinished last character of a token is a cell too, and counts as any that it could become.
    Tokens that no text can start with have no cells.
    """

    def __init__(self, pieces: Sequence[bytes]) -> None:
        self.size = len(pieces)
        texts, unfinished = _read(pieces)
        # In sorted order, the tokens that start alike share few words.
        order = sorted(filter(texts.__getitem__, range(self.size)), key=texts.__getitem__)
        order.sort(key=lambda token: len(texts[token]) >= WORD)
        lengths = np.array([len(texts[token]) for token in order], np.intp)
        self.longest = int(lengths.max(initial=0))
        starts, self.word_count = _place(lengths.tolist())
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

        joined = "".join(map(texts.__getitem__, order))
        codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
        cells = (starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(len(codes))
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


def _read(pieces: Sequence[bytes]) -> tuple[list[str], dict[int, tuple[int, int]]]:
    """Each token's text, with NUL for an unfinished character, and what those could become."""
    texts, unfinished = [], {}
    for token, piece in enumerate(pieces):
        try:
            texts.append(piece.decode())
        except UnicodeDecodeError:
            whole, last = split_characters(piece)
            texts.append(whole + "\0" if last else "")
            if last:
                unfinished[token] = last.low, last.high
    return texts, unfinished


def _place(lengths: list[int]) -> tuple[Indexes, int]:
    """Each token's first cell, and the number of words. The long tokens come last."""
    starts, cell, word_count = [], 0, None
    for length in lengths:
        if word_count is None and cell % WORD + length >= WORD:
            cell += -cell % WORD
            word_count = cell // WORD if length >= WORD else None
        starts.append(cell)
        cell += length + 1
    return np.array(starts, np.intp), -(-cell // WORD) if word_count is None else word_count


def _unpack(data: Words | NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.unpackbits(data.view(np.uint8), bitorder="little").view(np.bool_)


def _number_bytes(number: int, bits: int) -> NDArray[np.uint8]:
    return np.frombuffer(number.to_bytes(bits // 8 + 1, "little"), np.uint8)
