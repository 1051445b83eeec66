"""Decoding on a model in this process, where every logit can be seen."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.drafter import Drafter
from gbnf_lab.generation.decoders.protocol import TOP, ScoredToken, TokenChoice
from gbnf_lab.generation.decoders.sampler import Chances, chances, reach
from gbnf_lab.generation.decoders.scores import Scores, ScoreStore
from gbnf_lab.generation.request import Sampling
from gbnf_lab.generation.trace import Timing
from gbnf_lab.models.protocol import LocalModel, Prompt

if TYPE_CHECKING:
    from gbnf_lab.constraints.protocol import Mask


class LocalDecoder:
    def __init__(
        self,
        model: LocalModel,
        store: ScoreStore,
        prompt: Prompt,
        sampling: Sampling,
        checkpoint: Callable[[], None],
    ) -> None:
        self._model = model
        self._vocabulary = model.tokenizer
        self._store = store
        self._prompt = prompt
        self._prompt_ids = [token.id for token in prompt.tokens]
        self._sampling = sampling
        self._checkpoint = checkpoint
        self._drafts = sampling.draft and model.rewinds_cheaply
        # Drafts round differently, so their logits never serve a run without them.
        self._root = hash((prompt.batches, self._drafts))
        self._run = object()
        self._ahead: dict[int, Scores] = {}
        self._drafter = Drafter(self._vocabulary)
        self._ends = np.array(sorted(self._vocabulary.ends), np.intp)
        self._model_seconds = self._mask_seconds = 0.0
        self._replayed = 0

    @property
    def timing(self) -> Timing:
        return Timing(0, 0, self._model_seconds, self._mask_seconds, self._replayed)

    def close(self) -> None:
        self._ahead.clear()

    def choose(self, reply: Sequence[int], state: GrammarState) -> TokenChoice:
        scores, mask = self.scores(reply, state), self._mask(state)
        if scores.last and scores.last[1] == self._sampling and _same(scores.last[0], mask):
            return scores.last[2]
        choice = self._choice(reply, scores, mask, None)
        scores.last = mask, self._sampling, choice
        return choice

    def weigh(self, reply: Sequence[int], state: GrammarState, token: Token) -> TokenChoice:
        return self._choice(reply, self.scores(reply, state), self._mask(state), token.id)

    def chances(self, reply: Sequence[int], scores: Scores, allowed: NDArray[np.intp]) -> Chances:
        sampling = self._sampling
        if sampling.ignore_eos:
            allowed = np.setdiff1d(allowed, self._ends, assume_unique=True)
        recent = (
            [*self._prompt_ids, *reply][-sampling.repeat_last_n :] if sampling.penalises else []
        )
        return chances(scores.logits, allowed, sampling, recent)

    def scores(self, reply: Sequence[int], state: GrammarState) -> Scores:
        key = self._key(reply)
        if stored := self._store.get(key, self._run):
            self._replayed += 1
            return stored
        if self._ahead:
            self._drafter.note(kept=key in self._ahead)
        if key not in self._ahead:
            room = self._model.info.context - len(self._prompt_ids) - len(reply)
            draft = self._drafter.draft(state)[:room] if self._drafts and reply else []
            started = time.perf_counter()
            rows = self._model.evaluate(self._prompt, reply, draft, self._checkpoint)
            self._model_seconds += time.perf_counter() - started
            keys = [key, *(self._key([*reply, *draft[: n + 1]]) for n in range(len(draft)))]
            self._ahead = dict(zip(keys, map(Scores, rows), strict=True))
        self._store.put(key, self._run, scores := self._ahead.pop(key))
        return scores

    def _key(self, reply: Sequence[int]) -> int:
        return hash((self._root, *reply))

    def _mask(self, state: GrammarState) -> Mask | None:
        started = time.perf_counter()
        mask = state.mask()
        self._mask_seconds += time.perf_counter() - started
        return mask

    def _choice(
        self, reply: Sequence[int], scores: Scores, mask: Mask | None, given: int | None
    ) -> TokenChoice:
        logits, within = scores.logits, reach(self._sampling)
        best, log_allowed = scores.under(mask, max(within, TOP))

        def weighed(token: int) -> ScoredToken:
            logit = logits.item(token)
            possible = logit > -math.inf and (mask is None or mask[token])
            masked = min(math.exp(logit - log_allowed), 1.0) if possible else 0.0
            return ScoredToken(
                self._vocabulary.token(token), math.exp(logit - scores.log_total), masked
            )

        odds = self.chances(reply, scores, best[:within] if within else scores.allowed(mask))
        token = odds.draw(self._sampling.seed, len(reply)) if given is None else given
        return TokenChoice(
            chosen=None if token is None else weighed(token),
            top=tuple(map(weighed, scores.leaders[:TOP].tolist())),
            allowed=tuple(map(weighed, best[:TOP].tolist())),
            rejected_mass=max(0.0, -math.expm1(log_allowed - scores.log_total)),
            end_probability=sum(
                math.exp(end - scores.log_total) for end in logits[self._ends].tolist()
            ),
            chance=None if token is None else odds.of(token),
            emptied_by=odds.emptied_by,
        )


def _same(first: Mask | None, second: Mask | None) -> bool:
    if first is None or second is None:
        return first is second
    return first is second or first.tobytes() == second.tobytes()
