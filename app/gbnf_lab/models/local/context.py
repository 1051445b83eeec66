"""A llama.cpp context: the model's cache, and batches decoded into it."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import llama_cpp as llama
import numpy as np

from gbnf_lab.errors import LabError
from gbnf_lab.models.local import native
lazy from gbnf_lab.models.protocol import Logits

BATCH = 512
_NO_ROOM = 1  # llama_decode's status when the cache has too few free cells.


class CacheFullError(LabError):
    """A batch for which the cache has too few free cells."""

    def __init__(self) -> None:
        super().__init__("The model failed", "Its cache is full.")


class BatchToken(NamedTuple):
    """A token to decode, at one position of one or more sequences."""

    id: int
    position: int
    sequences: Sequence[int]
    wants_logits: bool


class NativeContext:
    """A llama.cpp context. Its cache has `cells` places for a token, which all sequences share."""

    def __init__(
        self, vocabulary: native.NativeVocabulary, cells: int, threads: int, sequences: int = 1
    ) -> None:
        params = llama.llama_context_default_params()
        params.n_ctx = cells
        params.n_batch = params.n_ubatch = BATCH
        params.n_threads = params.n_threads_batch = threads
        if sequences == 1:
            # As in llama-cpp-python, so that both round alike and give the same greedy text.
            params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        else:
            params.n_seq_max, params.kv_unified = sequences, True
        if not (context := llama.llama_init_from_model(vocabulary.handle, params)):
            raise LabError("Cannot run the model", f"Try a smaller context. {native.complaint()}")
        self._context = context
        self._batch = llama.llama_batch_init(BATCH, 0, sequences)
        self._size = vocabulary.size
        self._suppressed = vocabulary.suppressed()

    def close(self) -> None:
        llama.llama_batch_free(self._batch)
        llama.llama_free(self._context)

    def decode(self, tokens: Sequence[BatchToken]) -> list[Logits]:
        """Takes up to BATCH tokens, and gives the logits of those that want them."""
        batch = self._batch
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index] = token.id
            batch.pos[index] = token.position
            batch.logits[index] = token.wants_logits
            batch.n_seq_id[index] = len(token.sequences)
            sequences = batch.seq_id[index]
            for place, sequence in enumerate(token.sequences):
                sequences[place] = sequence
        if (status := llama.llama_decode(self._context, batch)) == _NO_ROOM:
            raise CacheFullError
        if status:
            raise LabError("The model failed", native.complaint())
        return [self._logits(index) for index, token in enumerate(tokens) if token.wants_logits]

    def has_start(self, sequence: int) -> bool:
        """Whether the first tokens are still cached. A sliding window may have dropped them."""
        return bool(llama.llama_memory_seq_pos_min(self._memory, sequence) <= 0)

    def truncate(self, sequence: int, length: int) -> bool:
        """Drops the tokens after `length`. It gives False for a recurrent state, which cannot."""
        return bool(llama.llama_memory_seq_rm(self._memory, sequence, length, -1))

    def share(self, source: int, target: int, length: int) -> None:
        """Starts the empty `target` with the first tokens of `source`, in the same cells."""
        llama.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def clear(self) -> None:
        llama.llama_memory_clear(self._memory, True)

    @property
    def _memory(self) -> llama.llama_memory_t:
        memory: llama.llama_memory_t | None = llama.llama_get_memory(self._context)
        assert memory
        return memory

    def _logits(self, index: int) -> Logits:
        pointer = llama.llama_get_logits_ith(self._context, index)
        logits: Logits = np.empty(self._size, np.float32)
        ctypes.memmove(logits.ctypes.data, pointer, logits.nbytes)
        if self._suppressed:
            logits[self._suppressed] = -np.inf
        return logits
