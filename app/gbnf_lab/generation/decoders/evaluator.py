"""The logits along one reply, from a local model or from the store of earlier ones."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.control import Cancelled
from gbnf_lab.generation.decoders.drafter import Drafter
from gbnf_lab.generation.decoders.scores import Scores, ScoreStore
from gbnf_lab.generation.request import Sampling
from gbnf_lab.models.protocol import LocalModel, Prompt

if TYPE_CHECKING:
    from gbnf_lab.models.protocol import Logits


class Evaluator:
    """Serves one prompt.

    With a core to spare, the model runs on a thread of its own, and `begin` lets it go ahead while
    the caller inspects the last token and works out the next mask. With none, that would only
    keep the model's threads waiting for each other.
    """

    def __init__(
        self,
        model: LocalModel,
        store: ScoreStore,
        prompt: Prompt,
        sampling: Sampling,
        checkpoint: Callable[[], None],
    ) -> None:
        self._model = model
        self._store = store
        self._prompt = prompt
        self._checkpoint = checkpoint
        drafts = sampling.draft and model.rewinds_cheaply
        self._drafter = Drafter(model.tokenizer) if drafts else None
        self._drafted: dict[int, Scores] = {}
        # Drafts round differently, so their logits never serve a run without them.
        self._root = hash((prompt.batches, drafts))
        self._run = object()
        self._thread = None if drafts or model.info.takes_every_core else ThreadPoolExecutor(1)
        self._begun: tuple[int, Future[list[Logits]]] | None = None
        self._decoding = self._closed = False
        self.seconds = 0.0  # Spent in the model.
        self.replayed = 0

    def close(self) -> None:
        """Waits until the model is free for others."""
        self._closed = True
        self._drafted.clear()
        if self._thread:
            self._thread.shutdown()

    def begin(self, reply: Sequence[int]) -> None:
        """Says which scores will be asked for next."""
        if self._thread and self._decoding and self._room(reply) > 0:
            self._begun = self._key(reply), self._thread.submit(self._evaluate, reply, ())

    def scores(self, reply: Sequence[int], state: GrammarState) -> Scores:
        key = self._key(reply)
        stored = self._store.get(key, self._run)
        self._decoding = not stored
        if stored:
            self.replayed += 1
            return stored
        if self._drafter:
            scores = self._with_draft(self._drafter, reply, state)
        elif self._thread:
            if not self._begun or self._begun[0] != key:
                self._begun = key, self._thread.submit(self._evaluate, tuple(reply), ())
            scores = Scores(self._begun[1].result()[0])
        else:
            scores = Scores(self._evaluate(reply, ())[0])
        self._store.put(key, self._run, scores)
        return scores

    def _with_draft(self, drafter: Drafter, reply: Sequence[int], state: GrammarState) -> Scores:
        key = self._key(reply)
        if self._drafted:
            drafter.note(kept=key in self._drafted)
        if key not in self._drafted:
            draft = drafter.draft(state)[: self._room(reply)] if reply else []
            keys = (self._key([*reply, *draft[:count]]) for count in range(len(draft) + 1))
            self._drafted = dict(zip(keys, map(Scores, self._evaluate(reply, draft)), strict=True))
        return self._drafted.pop(key)

    def _evaluate(self, reply: Sequence[int], draft: Sequence[int]) -> list[Logits]:
        started = time.perf_counter()
        rows = self._model.evaluate(self._prompt, reply, draft, self._check)
        self.seconds += time.perf_counter() - started
        return rows

    def _check(self) -> None:
        if self._closed:
            raise Cancelled
        self._checkpoint()

    def _room(self, reply: Sequence[int]) -> int:
        return self._model.info.context - len(self._prompt.ids) - len(reply)

    def _key(self, reply: Sequence[int]) -> int:
        return hash((self._root, *reply))
