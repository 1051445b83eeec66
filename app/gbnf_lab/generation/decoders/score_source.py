"""The logits along one reply, from a local model or from the store of earlier ones."""

import time
from collections.abc import Callable, Sequence

from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.drafter import Drafter
from gbnf_lab.generation.decoders.scores import ScoreStore, TokenScores
from gbnf_lab.generation.request import Sampling
from gbnf_lab.models.protocol import LocalModel, Prompt


class ScoreSource:
    """The source of scores for one prompt."""

    def __init__(
        self,
        model: LocalModel,
        store: ScoreStore,
        prompt: Prompt,
        sampling: Sampling,
        checkpoint: Callable[[], None],
    ) -> None:
        self.model = model
        self.prompt = prompt
        self.drafts = sampling.draft and model.rewinds_cheaply
        self.seconds = 0.0  # Spent in the model.
        self.replayed = 0  # Positions that the store had.
        self._store = store
        self._checkpoint = checkpoint
        self._drafter = Drafter(model.tokenizer)
        self._drafted: dict[int, TokenScores] = {}
        # Drafts round differently, so their logits never serve a run without them.
        self._root = hash((prompt.batches, self.drafts))
        self._run = object()

    def room(self, reply: Sequence[int]) -> int:
        """How many more tokens the context holds."""
        return self.model.info.context - len(self.prompt.ids) - len(reply)

    def scores(self, reply: Sequence[int], state: GrammarState | None = None) -> TokenScores:
        """The scores after the reply. The state says what to draft, if drafts are on."""
        key = self._key(reply)
        if stored := self._store.get(key, self._run):
            self.replayed += 1
            return stored
        if self._drafted:
            self._drafter.note(kept=key in self._drafted)
        if key not in self._drafted:
            draft = self._drafter.draft(state) if self.drafts and state and reply else []
            draft = draft[: self.room(reply)]
            self._checkpoint()
            started = time.perf_counter()
            rows = self.model.evaluate(self.prompt, reply, draft, self._checkpoint)
            self.seconds += time.perf_counter() - started
            keys = [key, *(self._key([*reply, *draft[: n + 1]]) for n in range(len(draft)))]
            self._drafted = dict(zip(keys, map(TokenScores, rows), strict=True))
        self._store.put(key, self._run, scores := self._drafted.pop(key))
        return scores

    def _key(self, reply: Sequence[int]) -> int:
        return hash((self._root, *reply))
