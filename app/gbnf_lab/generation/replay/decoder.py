"""A decoder whose tokens were chosen elsewhere, and are read from a server's answer."""

import re
from collections.abc import Callable, Iterator, Sequence

from gbnf_lab.constraints.protocol import NO_ID, Token
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.listed import listed_choice
from gbnf_lab.generation.decoders.protocol import TokenChoice
from gbnf_lab.generation.trace import Timing
from gbnf_lab.production.requests.answers import Logprob, ReplyPiece

TokenSpeller = Callable[[Logprob], Token]

# A server that gives no ids does not say which tokens end a reply, so they are known by name.
_END = re.compile(
    rb"(?:<\|(?:im_end|endoftext|end_of_text|eot_id|eom_id|end|return|call)\|>"
    rb"|</s>|<eos>|<end_of_turn>|<turn\|>)?"
)


def by_name(listed: Logprob) -> Token:
    """A listed token of an unknown vocabulary. llama-server lists an end token with no text."""
    return Token(listed.id, listed.piece, bool(_END.fullmatch(listed.piece)))


class RecordedDecoder:
    """A decoder of recorded pieces. `advance` moves to the next, waiting for it if need be."""

    def __init__(self, pieces: Iterator[ReplyPiece], spell: TokenSpeller) -> None:
        self._pieces = pieces
        self._spell = spell
        self._piece = ReplyPiece(Logprob(NO_ID, b"", 0.0))

    @property
    def timing(self) -> Timing:
        return Timing()

    @property
    def token(self) -> Token:
        chosen = self._piece.chosen
        is_text = chosen.id == NO_ID and not self._piece.ranking
        return Token(NO_ID, chosen.piece) if is_text else self._spell(chosen)

    def advance(self) -> ReplyPiece | None:
        piece = next(self._pieces, None)
        self._piece = piece or self._piece
        return piece

    def choose(self, reply: Sequence[int], state: GrammarState) -> TokenChoice:
        return self.weigh(reply, state, self.token)

    def weigh(self, reply: Sequence[int], state: GrammarState, token: Token) -> TokenChoice:
        listed = [(self._spell(one), one.probability) for one in self._piece.ranking]
        chances = dict(listed) | {self.token: self._piece.chosen.probability}
        return listed_choice(listed, (token, chances.get(token, 0.0)), state)

    def close(self) -> None:
        """Does nothing, since the pieces belong to the caller."""
