"""Whether the grammar holds yet: at once, after a trigger, or after the model has thought."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gbnf_lab.constraints.judge import feed
from gbnf_lab.constraints.protocol import NO_ID, Cursor, Refusal, Token
from gbnf_lab.generation.activation.thinking import Block

if TYPE_CHECKING:
    from gbnf_lab.constraints.protocol import Mask

Watcher = Callable[[Token, bytes], int | None]
"""Given the newest token and all bytes so far, where the grammar's part starts, if it does."""


@dataclass(frozen=True, slots=True)
class Wait:
    start: Cursor
    watcher: Watcher
    tokens: tuple[Token, ...] = ()
    text: bytes = b""


@dataclass(frozen=True, slots=True)
class GrammarState:
    """With neither a cursor nor a wait, there is no grammar."""

    cursor: Cursor | None = None
    wait: Wait | None = None
    # The grammar holds, unless the very next token opens a reasoning block.
    thinking: tuple[int, Block] | None = None

    @property
    def complete(self) -> bool:
        return self.cursor is not None and self.cursor.complete

    @property
    def waiting(self) -> bool:
        """Whether there is a grammar that has yet to take hold."""
        return self.wait is not None

    def mask(self) -> Mask | None:
        """None allows every token."""
        if self.cursor is None:
            return None
        mask = self.cursor.mask()
        if self.thinking:
            mask = mask.copy()
            mask[self.thinking[0]] = True
        return mask

    def refusal(self, token: Token) -> Refusal | None:
        """Why the mask forbids the token, if it does."""
        moved = self.advance(token) if self.cursor else None
        return moved if isinstance(moved, Refusal) else None

    def advance(self, token: Token) -> GrammarState | Refusal:
        """While waiting, a refusal means that a trigger fired on text that the grammar refuses."""
        if self.cursor:
            if self.thinking and token.id == self.thinking[0]:
                return thinking_state(self.cursor, self.thinking[1])
            moved = self.cursor.advance(token)
            return GrammarState(moved) if moved else self.cursor.refusal(token)
        if not self.wait or token.is_end:
            return self
        tokens, text = (*self.wait.tokens, token), self.wait.text + token.piece
        if (start := self.wait.watcher(token, text)) is None:
            return GrammarState(wait=replace(self.wait, tokens=tokens, text=text))
        fed = feed(self.wait.start, _last_bytes(tokens, len(text) - start))
        if fed.refusal:
            # Counted from this token's start, as for any other refusal.
            before = len(text[start:].decode(errors="ignore")) - len(token.text)
            return replace(fed.refusal, offset=max(fed.offset - before, 0))
        return GrammarState(fed.cursor)


def thinking_state(start: Cursor, block: Block) -> GrammarState:
    closer = block.closer.encode()

    def after_closer(_: Token, text: bytes) -> int | None:
        found, rest = text.partition(closer)[1:]
        return len(text) - len(rest.lstrip()) if found else None

    return GrammarState(wait=Wait(start, after_closer))


def _last_bytes(tokens: Sequence[Token], count: int) -> list[Token]:
    """The tokens that hold the last `count` bytes, the first one cut to fit."""
    tail = []
    for token in reversed(tokens):
        if count <= 0:
            break
        tail.append(token if len(token.piece) <= count else Token(NO_ID, token.piece[-count:]))
        count -= len(token.piece)
    return tail[::-1]
