"""Decoding on a model in this process, where every logit can be seen."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.chooser import Chooser
from gbnf_lab.generation.decoders.evaluator import Evaluator
from gbnf_lab.generation.decoders.protocol import TokenChoice
from gbnf_lab.generation.request import Sampling
from gbnf_lab.generation.trace import Timing
from gbnf_lab.models.protocol import Prompt

if TYPE_CHECKING:
    from gbnf_lab.constraints.protocol import Mask


class LocalDecoder:
    """The decoder for one reply of a local model."""

    def __init__(
        self, evaluator: Evaluator, vocabulary: Vocabulary, prompt: Prompt, sampling: Sampling
    ) -> None:
        self._evaluator = evaluator
        self._ends = vocabulary.ends
        self._sampling = sampling
        self._chooser = Chooser(sampling, vocabulary, prompt.ids)
        self._mask_seconds = 0.0

    @property
    def timing(self) -> Timing:
        return Timing(0, 0, self._evaluator.seconds, self._mask_seconds, self._evaluator.replayed)

    def close(self) -> None:
        self._evaluator.close()

    def choose(self, reply: Sequence[int], state: GrammarState) -> TokenChoice:
        sampling = self._sampling
        mask = self._mask(state)  # First, since the model may be at work meanwhile.
        scores = self._evaluator.scores(reply, state)
        if scores.last and scores.last[1] == sampling and _same(scores.last[0], mask):
            return scores.last[2]
        pick = self._chooser.pick(reply, scores, mask)
        is_last = pick.token in self._ends or (len(reply) + 1) % sampling.max_tokens == 0
        if pick.token is not None and not is_last:
            self._evaluator.begin((*reply, pick.token))
        choice = self._chooser.inspect(pick)
        if not sampling.remembers:
            scores.last = mask, sampling, choice
        return choice

    def weigh(self, reply: Sequence[int], state: GrammarState, token: Token) -> TokenChoice:
        pick = self._chooser.pick(reply, self._evaluator.scores(reply, state), self._mask(state))
        return self._chooser.inspect(pick._replace(token=token.id))

    def _mask(self, state: GrammarState) -> Mask | None:
        started = time.perf_counter()
        mask = state.mask()
        self._mask_seconds += time.perf_counter() - started
        return mask


def _same(first: Mask | None, second: Mask | None) -> bool:
    if first is None or second is None:
        return first is second
    return first is second or first.tobytes() == second.tobytes()
