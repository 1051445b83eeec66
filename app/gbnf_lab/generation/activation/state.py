"""Whether the grammar holds yet: at once, after a trigger, or after the model has thought."""

from dataclasses import dataclass

from gbnf_lab.constraints.protocol import NO_ID, Cursor, Mask, Refusal, Token
from gbnf_lab.generation.activation.preamble import OpenReasoning, Preamble
from gbnf_lab.generation.activation.triggers import TriggerWatch


@dataclass(frozen=True, slots=True)
class GrammarState:
    """Where a reply stands: in the grammar, before it takes hold, or, with neither, without one."""

    cursor: Cursor | None = None
    pending: TriggerWatch | OpenReasoning | None = None

    @property
    def complete(self) -> bool:
        return self.cursor is not None and self.cursor.complete

    @property
    def waiting(self) -> bool:
        """Whether there is a grammar that has yet to take hold."""
        return self.pending is not None

    def mask(self) -> Mask | None:
        """The allowed tokens, or None if every token is."""
        return self.cursor.mask() if self.cursor else None

    def refusal(self, token: Token) -> Refusal | None:
        """Why the mask forbids the token, if it does."""
        moved = self.advance(token) if self.cursor else None
        return moved if isinstance(moved, Refusal) else None

    def advance(self, token: Token) -> GrammarState | Refusal:
        """The state after the token, or why it is refused.

        While waiting, a refusal means that the grammar took hold on text that it refuses.
        """
        if self.cursor:
            moved = self.cursor.advance(token)
            if isinstance(moved, Preamble) and moved.thoughts is not None:
                return state_at(OpenReasoning(moved.block)).advance(Token(NO_ID, moved.thoughts))
            return GrammarState(moved) if moved else self.cursor.refusal(token)
        if not self.pending or token.is_end:
            return self
        result = self.pending.advance(token)
        return result if isinstance(result, Refusal) else state_at(result)


def state_at(place: Cursor | TriggerWatch | OpenReasoning) -> GrammarState:
    if isinstance(place, TriggerWatch | OpenReasoning):
        return GrammarState(pending=place)
    return GrammarState(place)
