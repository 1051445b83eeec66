"""Guessing the next tokens from the text that the grammar forces."""

from gbnf_lab.constraints.protocol import NO_ID, Tokenizer
from gbnf_lab.generation.activation.state import GrammarState

MAX_DRAFT = 16
# What one more token in a batch costs on a CPU, as a share of a decode. It is not timed, because
# batches decide the rounding, and a seed has to give the same reply every time.
TOKEN_COST = 0.25


class Drafter:
    """The source of drafts. They shrink as they miss, as where a model spells in odd pieces."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._kept, self._tried = 3, 4

    def note(self, *, kept: bool) -> None:
        self._kept += kept
        self._tried += 1

    def draft(self, state: GrammarState) -> list[int]:
        forced = state.cursor.forced().decode(errors="ignore") if state.cursor else ""
        # The last token tends to merge with what follows.
        tokens = [token.id for token in self._tokenizer.split(forced)][:-1] if forced else []
        if NO_ID in tokens:
            return []
        return tokens[: max(range(min(len(tokens), MAX_DRAFT) + 1), key=self._speed)]

    def _speed(self, length: int) -> float:
        """The tokens to expect from a draft of this length, for each decode that it costs."""
        chance = self._kept / self._tried
        return (1 - chance ** (length + 1)) / (1 - chance) / (1 + TOKEN_COST * length)
