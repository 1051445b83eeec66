"""Sets of places inside tokens, and the moves between them, which all grammars share."""

import string
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.gbnf.masks.layout import CellLayout, Indexes, Plane, Words, few_used
from gbnf_lab.grammar.syntax.nodes import Ranges

MAX_KEPT_BYTES = 96 << 20  # Past this, all moves are dropped and found again.
ENTRY_BYTES = 600  # About what a remembered move weighs, apart from its arrays' contents.
FEW_WORDS = 1000  # Up to here, sorting joins sets quicker than laying out all words does.
SMALL_WORDS = 200  # Up to here, equal sets are one object, since many ways lead to each.

_EVERY_WORD = slice(None)
_ONE = np.ones((), np.uint64)

SomeTokens = Indexes | NDArray[np.bool_]
"""Some tokens, as their ids or as a mask."""


class Marks:
    """The cells that come next in the tokens that fit so far. It never changes.

    `words` holds only the words at `where`; dense marks hold them all.
    `known` remembers what moves from here led to.
    """

    __slots__ = ("is_dense", "known", "long", "tokens", "where", "words")

    def __init__(self, where: Indexes | slice, words: Words, long: int) -> None:
        self.where = where
        self.is_dense = where is _EVERY_WORD
        self.words = words
        self.long = long
        self.known: dict[Hashable, Any] = {}
        self.tokens: SomeTokens | None = None


NO_MARKS = Marks(np.zeros(0, np.intp), np.zeros(0, np.uint64), 0)


class MarkTable:
    """The moves over one vocabulary. Threads can share it: at worst, two find the same move."""

    def __init__(self, layout: CellLayout) -> None:
        self.layout = layout
        self._kept = 0
        self._small: dict[Hashable, Marks] = {}
        self._start = Marks(_EVERY_WORD, *layout.starts)
        for code in string.printable.encode():  # Nearly every mask begins with one of these.
            self.tokens(self.step(self._start, code))

    def start(self) -> Marks:
        """The first cell of every token."""
        if self._kept > MAX_KEPT_BYTES:
            self._kept, self._small = 0, {}
            self._start = Marks(_EVERY_WORD, *self.layout.starts)
        return self._start

    def remember(self, marks: Marks, move: Hashable, result: object) -> None:
        self._kept += ENTRY_BYTES
        marks.known[move] = result

    def step(self, marks: Marks, characters: int | Ranges) -> Marks:
        """The marks after the character with this code, or after any one in these ranges."""
        if (moved := marks.known.get(characters)) is None:
            plane, where, words = self.layout.plane(characters), marks.where, marks.words
            if marks.is_dense and (used := self.layout.few_words_of(characters)) is not None:
                where, words = used, words[used]
            words = words & plane.words[where]
            moved = self._trimmed(where, words << _ONE, (marks.long & plane.long) << 1)
            self.remember(marks, characters, moved)
        return moved

    def run(self, marks: Marks, characters: Ranges) -> Marks:
        """The marks after any number of the characters.

        Adding a mark to a run of set bits carries to the run's end, and flips all on the way.
        """
        if (moved := marks.known.get(("run", characters))) is None:
            words, long = self.layout.plane(characters)
            words = words[marks.where]
            moved = self._made(
                marks.where,
                ((marks.words & words) + words ^ words) | marks.words,
                ((marks.long & long) + long ^ long) | marks.long,
            )
            self.remember(marks, ("run", characters), moved)
        return moved

    def union(self, sets: Iterable[Marks]) -> Marks:
        parts = dict.fromkeys(sets)
        parts.pop(NO_MARKS, None)
        if len(parts) < 2:
            return next(iter(parts), NO_MARKS)
        first, *others = parts
        if (joined := first.known.get(move := ("union", *others))) is None:
            self.remember(first, move, joined := self._join(list(parts)))
        return joined

    def without(self, marks: Marks, old: Marks) -> Marks:
        if marks is NO_MARKS or old is NO_MARKS:
            return marks
        if (new := marks.known.get(("without", old))) is None:
            words = marks.words & ~self._spread([old])[marks.where]
            new = self._trimmed(marks.where, words, marks.long & ~old.long)
            self.remember(marks, ("without", old), new)
        return new

    def tokens(self, marks: Marks) -> SomeTokens:
        """The tokens that have been read to their end."""
        if marks.tokens is None:
            if isinstance(marks.where, slice) or len(marks.where) > FEW_WORDS:
                marks.tokens = self.layout.mask_ending(Plane(self._spread([marks]), marks.long))
            else:
                marks.tokens = self.layout.tokens_ending(marks.where, marks.words, marks.long)
            self._kept += marks.tokens.nbytes
        return marks.tokens

    def _join(self, parts: Sequence[Marks]) -> Marks:
        long = 0
        for part in parts:
            long |= part.long
        places = [part.where for part in parts if not isinstance(part.where, slice)]
        if len(places) < len(parts):
            return self._made(_EVERY_WORD, self._spread(parts), long)
        if sum(map(len, places)) > FEW_WORDS:
            return self._trimmed(_EVERY_WORD, self._spread(parts), long)
        every = np.concatenate(places)
        order = every.argsort(kind="stable")
        every, words = every[order], np.concatenate([part.words for part in parts])[order]
        is_first = np.ones(len(every), np.bool_)
        is_first[1:] = every[1:] != every[:-1]
        firsts = is_first.nonzero()[0]
        return self._made(every[firsts], np.bitwise_or.reduceat(words, firsts), long)

    def _spread(self, parts: Sequence[Marks]) -> Words:
        """All words, with the marks of all the parts."""
        if len(parts) == 1 and parts[0].is_dense:
            return parts[0].words
        words = np.zeros(self.layout.word_count, np.uint64)
        for part in parts:
            words[part.where] |= part.words
        return words

    def _trimmed(self, where: Indexes | slice, words: Words, long: int) -> Marks:
        """Marks without the words that hold none, unless they are dense."""
        if isinstance(where, slice):
            if (used := few_used(words)) is not None:
                where, words = used, words[used]
        elif len(used := words.nonzero()[0]) < len(words):
            where, words = where[used], words[used]
        return self._made(where, words, long) if len(words) or long else NO_MARKS

    def _made(self, where: Indexes | slice, words: Words, long: int) -> Marks:
        marks = Marks(where, words, long)
        self._kept += words.nbytes * (1 if marks.is_dense else 2)
        if isinstance(where, slice) or len(words) > SMALL_WORDS:
            return marks
        return self._small.setdefault((where.tobytes(), words.tobytes(), long), marks)
