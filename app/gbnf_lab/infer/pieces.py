"""A sample as pieces: words, numbers, spaces, marks, and what brackets or quotes enclose."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gbnf_lab.grammar.build.expressions import Nonterminal
from gbnf_lab.infer.notations import NOTATIONS

WORD, SPACE, RULE = "word", " ", "rule"
CLOSERS = {"(": ")", "[": "]", "{": "}", '"': '"', "'": "'"}
_MOST_DEPTH = 12

_NOTATION = {name: re.compile(form, re.ASCII) for name, form in NOTATIONS.items()}
_PIECE = re.compile(
    r"""(?P<quoted>"(?:[^"\\\n]|\\.|"")*+"|(?<![^\W_])'[^'\n]*+'(?![^\W_]))"""
    rf"|(?<![0-9])(?P<notation>(?a:{'|'.join(one.pattern for one in _NOTATION.values())}))(?![0-9])"
    r"|(?P<hex>(?<![^\W_])(?=[A-Fa-f]*+\d++[A-Fa-f])(?:[0-9a-f]{6,}|[0-9A-F]{6,})(?![^\W_]))"
    r"|(?P<number>(?<![0-9]\.)[0-9]++\.[0-9]++(?!\.[0-9])|[0-9]+)|(?P<word>[^\W\d_]+)| +|.",
    re.DOTALL,
)


@dataclass(frozen=True, eq=False, slots=True)
class SamplePiece:
    """One piece of a sample.

    `kind` is a constant above, "number", "hex", a notation, a mark, or a pair such as "()".
    """

    kind: str
    text: str
    inside: Pieces | None = None
    rule: Nonterminal | None = None  # What a piece of the kind RULE stands for.

    @property
    def is_mark(self) -> bool:
        return len(self.kind) == 1


Pieces = tuple[SamplePiece, ...]
Column = tuple[Pieces, ...]
"""The stretch of each sample that one part of the grammar has to take."""


def text_of(pieces: Pieces) -> str:
    return "".join(piece.text for piece in pieces)


def kinds_of(stretches: Iterable[Pieces]) -> Iterator[str]:
    """The kind of every piece, and an empty one for each end."""
    for pieces in stretches:
        for piece in pieces:
            yield piece.kind
            yield from kinds_of([] if piece.inside is None else [piece.inside])
        yield ""


def split_pieces(text: str) -> Pieces:
    """The text's pieces. A bracket that is not closed is a mark like any other."""
    pieces: list[SamplePiece] = []
    opened: list[int] = []
    for found in _PIECE.finditer(text):
        if opened and found[0] == CLOSERS[pieces[opened[-1]].text]:
            start = opened.pop()
            pieces[start:] = [enclosed(pieces[start].text, tuple(pieces[start + 1 :]))]
            continue
        if found[0] in "([{" and len(opened) < _MOST_DEPTH:
            opened.append(len(pieces))
        pieces.append(_piece(found.lastgroup, found[0]))
    return tuple(pieces)


def enclosed(opener: str, inside: Pieces) -> SamplePiece:
    return SamplePiece(opener + CLOSERS[opener], opener + text_of(inside) + CLOSERS[opener], inside)


@functools.lru_cache(maxsize=4096)
def _piece(group: str | None, text: str) -> SamplePiece:
    if group == "quoted":
        return enclosed(text[0], split_pieces(text[1:-1]))
    if group == "notation":
        return SamplePiece(
            next(name for name, one in _NOTATION.items() if one.fullmatch(text)), text
        )
    return SamplePiece(group or text[0], text)
