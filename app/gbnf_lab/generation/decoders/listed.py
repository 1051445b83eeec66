"""One position of a reply, judged from the few candidates that a server lists."""

from collections.abc import Sequence

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.protocol import TOP, ScoredToken, TokenChoice

Listed = tuple[Token, float]
"""A token with the model's own probability for it."""


def listed_choice(
    listed: Sequence[Listed], chosen: Listed | None, state: GrammarState
) -> TokenChoice:
    """The choice among listed tokens, which come likeliest first. Its masses are lower bounds."""
    refused = {token for token, _ in listed if state.refusal(token)}
    rejected = min(sum(chance for token, chance in listed if token in refused), 1.0)
    # The server rounds, so what is left can come out below the allowed tokens' own sum.
    left = max(1 - rejected, sum(chance for token, chance in listed if token not in refused))

    def scored(token: Token, probability: float) -> ScoredToken:
        possible = probability and left and token not in refused
        return ScoredToken(token, probability, min(probability / left, 1.0) if possible else 0.0)

    return TokenChoice(
        chosen=scored(*chosen) if chosen else None,
        top=tuple(scored(*one) for one in listed[:TOP]),
        allowed=tuple(scored(*one) for one in listed if one[0] not in refused)[:TOP],
        rejected_mass=rejected,
        end_probability=sum(chance for token, chance in listed if token.is_end),
        exact=False,
    )
