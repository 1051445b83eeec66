"""What a reasoning model may write before the answer: blank lines, marks and its reasoning."""

from dataclasses import dataclass, replace
from typing import NamedTuple

lazy import numpy as np

from gbnf_lab.constraints.protocol import (
    NO_ID,
    Cursor,
    Mask,
    Refusal,
    Terminal,
    Token,
    Tokenizer,
    refusal_at,
)
from gbnf_lab.models.protocol import ReasoningMarks
from gbnf_lab.text import quote

GAPS = ("", "\n", "\n\n")


class Route(NamedTuple):
    """A fixed text that leads to the answer, or into the reasoning."""

    rest: bytes
    thinks: bool = False


@dataclass(frozen=True, slots=True)
class ReasoningBlock:
    """A model's marks, and the start of the grammar that holds after them."""

    marks: ReasoningMarks
    start: Cursor
    tokenizer: Tokenizer | None

    def after(self, prompt: str) -> Cursor | OpenReasoning:
        """Where a reply to this prompt starts."""
        marks, has_gap, prompt = self.marks, prompt.endswith("\n"), prompt.rstrip()
        if marks.are_open_after(prompt):
            return OpenReasoning(self)
        if marks.bridge and prompt.endswith(marks.bridge):
            return self._preamble("")
        # An empty block, or a lone closer, turns reasoning off. Some closers end any message.
        is_empty = marks.are_open_after(prompt.removesuffix(marks.closer))
        if prompt.endswith(marks.closer) and (is_empty or not marks.lead):
            return self.start if has_gap and not marks.bridge else self.closed()
        return self._preamble(marks.lead, marks.opener)

    def closed(self) -> Preamble:
        return self._preamble(self.marks.bridge)

    def _preamble(self, header: str, opener: str = "") -> Preamble:
        routes = [Route(f"{gap}{header}".encode()) for gap in GAPS if gap or header]
        routes += [Route(f"{gap}{opener}".encode(), True) for gap in GAPS if opener]
        return Preamble(self, None if header else self.start, tuple(routes))


@dataclass(frozen=True, slots=True)
class OpenReasoning:
    """Reasoning that has yet to close. No grammar holds in it."""

    block: ReasoningBlock
    tail: bytes = b""  # Its last bytes, in which the closer may have begun.

    def advance(self, token: Token) -> OpenReasoning | Cursor | Refusal:
        closer, text = self.block.marks.closer.encode(), self.tail + token.piece
        _, found, rest = text.partition(closer)
        if not found:
            return replace(self, tail=text[1 - len(closer) :])
        closed, begun = self.block.closed(), Token(NO_ID, rest.lstrip())
        if not begun.piece:
            return closed
        if moved := closed.advance(begun):
            return moved
        refusal = closed.refusal(begun)
        skipped = len(token.piece[: -len(begun.piece)].decode(errors="ignore"))
        return replace(refusal, offset=skipped + refusal.offset)


@dataclass(frozen=True, slots=True)
class Preamble:
    """A cursor that takes the grammar's own text, and beside it the routes that are still open."""

    block: ReasoningBlock
    answer: Cursor | None  # None while only a route can follow.
    routes: tuple[Route, ...]
    thoughts: bytes | None = None  # Once the opener is whole: what its last token went on with.

    @property
    def complete(self) -> bool:
        return self.answer is not None and self.answer.complete

    @property
    def finished(self) -> bool:
        return False

    def advance(self, token: Token) -> Cursor | None:
        answer, piece = self.answer.advance(token) if self.answer else None, token.piece
        if token.is_end or not piece:
            return answer
        routes = []
        for rest, thinks in self.routes:
            if not piece.startswith(rest):
                routes += [Route(rest[len(piece) :], thinks)] if rest.startswith(piece) else []
            elif thinks:
                return Preamble(self.block, None, (), piece[len(rest) :])
            elif answer is None:
                start, begun = self.block.start, piece[len(rest) :]
                answer = start.advance(Token(NO_ID, begun)) if begun else start
        return Preamble(self.block, answer, tuple(routes)) if routes else answer

    def mask(self) -> Mask:
        tokenizer = self.block.tokenizer
        assert tokenizer
        mask = self.answer.mask().copy() if self.answer else np.zeros(tokenizer.size, np.bool_)
        # The opener's last token may hold the line breaks that follow it.
        texts = {route.rest.decode(errors="ignore") + "\n\n" for route in self.routes}
        for start in {text[:size] for text in texts for size in range(1, len(text) + 1)}:
            token = tokenizer.split(start, special=True)[0]
            if token.id != NO_ID and self.advance(token):
                mask[token.id] = True
        return mask

    def expected(self) -> tuple[Terminal, ...]:
        if self.answer:
            return self.answer.expected()
        texts = (route.rest.decode(errors="ignore").lstrip("\n") for route in self.routes)
        return tuple(Terminal(quote(text)) for text in dict.fromkeys(texts))

    def refusal(self, token: Token) -> Refusal:
        return self.answer.refusal(token) if self.answer else refusal_at(token, 0, self.expected())

    def matched(self, token: Token) -> tuple[Terminal, ...]:
        return self.answer.matched(token) if self.answer and self.answer.advance(token) else ()

    def forced(self) -> bytes:
        return b""

    def completion(self) -> str | None:
        return self.answer.completion() if self.answer else None
