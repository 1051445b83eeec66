"""From the logits and the mask at one position to a token, and to the figures behind it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.generation.decoders.protocol import TOP, ScoredToken, TokenChoice
from gbnf_lab.generation.decoders.sampler import Chances, Sampler
from gbnf_lab.generation.decoders.scores import TokenScores
from gbnf_lab.generation.request import Sampling
lazy from gbnf_lab.constraints.protocol import Mask


class Pick(NamedTuple):
    """The token that the samplers drew, or None, with what they drew it from."""

    token: int | None
    chances: Chances
    scores: TokenScores
    mask: Mask | None


class TokenChooser:
    """One run's sampling. The next decode waits only for `pick`, so `inspect` is kept apart."""

    def __init__(self, sampling: Sampling, vocabulary: Vocabulary, prompt: Sequence[int]) -> None:
        self.sampler = Sampler(sampling, vocabulary, prompt)
        self._seed = sampling.seed
        self._vocabulary = vocabulary

    def pick(self, reply: Sequence[int], scores: TokenScores, mask: Mask | None) -> Pick:
        reach = self.sampler.reach
        offered = scores.best(mask, reach) if reach else scores.allowed(mask)
        chances = self.sampler.chances(scores.logits, offered, reply)
        return Pick(chances.draw(self._seed, len(reply)), chances, scores, mask)

    def inspect(self, pick: Pick) -> TokenChoice:
        chosen, chances, scores, mask = pick
        logit_of, token_of = scores.logits.item, self._vocabulary.token
        log_total, log_allowed = scores.log_total, scores.log_allowed(mask)

        def scored(token: int) -> ScoredToken:
            logit = logit_of(token)
            possible = logit > -math.inf and (mask is None or mask[token])
            masked = min(math.exp(logit - log_allowed), 1.0) if possible else 0.0
            return ScoredToken(token_of(token), math.exp(logit - log_total), masked)

        top, allowed = scores.leaders[:TOP].tolist(), scores.best(mask, TOP).tolist()
        known = {token: scored(token) for token in {*top, *allowed}}
        return TokenChoice(
            chosen=None if chosen is None else known.get(chosen) or scored(chosen),
            top=tuple([known[token] for token in top]),
            allowed=tuple([known[token] for token in allowed]),
            rejected_mass=max(0.0, -math.expm1(log_allowed - log_total)),
            end_probability=sum(
                [math.exp(logit_of(end) - log_total) for end in self._vocabulary.ends]
            ),
            chance=None if chosen is None else chances.of(chosen),
            emptied_by=chances.emptied_by,
        )
