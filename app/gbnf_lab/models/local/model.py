"""A GGUF model in this process."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import llama_cpp as llama
import numpy as np

from gbnf_lab.errors import LabError
from gbnf_lab.models.chat.prompts import Prompter
from gbnf_lab.models.local import native, samplers
from gbnf_lab.models.protocol import (
    DEFAULT_INPUTS,
    Message,
    ModelInfo,
    ModelOptions,
    Prompt,
    Spans,
    TemplateInputs,
)
from gbnf_lab.text import inert

if TYPE_CHECKING:
    from gbnf_lab.models.protocol import Logits

DEFAULT_CONTEXT = 4096
BATCH = 512
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_threads() -> int:
    """Beyond four, half the logical cores: hyper-threads only slow llama.cpp down."""
    return max(min(CORES, 4), CORES // 2)


class LlamaModel:
    """Use it from one thread at a time."""

    def __init__(self, path: Path, options: ModelOptions) -> None:
        handle = native.load_handle(path, gpu_layers=options.gpu_layers)
        self.tokenizer = native.NativeVocabulary(handle)
        _require_generative(handle, path)
        context = options.context or min(llama.llama_model_n_ctx_train(handle), DEFAULT_CONTEXT)
        params = llama.llama_context_default_params()
        params.n_ctx = context or DEFAULT_CONTEXT
        params.n_batch = params.n_ubatch = BATCH
        params.n_threads = params.n_threads_batch = options.threads or default_threads()
        # As in llama-cpp-python, so that both round alike and give the same greedy text.
        params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        if not (made := llama.llama_init_from_model(handle, params)):
            raise LabError(f"Cannot run {path}", f"Try a smaller context. {native.complaint()}")
        self._context = made
        self._batch = llama.llama_batch_init(BATCH, 0, 1)
        self._suppressed = self.tokenizer.suppressed()
        self._prompt: list[object] = []  # The prompt batches that the cache holds, then
        self._reply: list[int] = []  # the reply tokens, then
        self._length = 0  # how many positions that makes.
        template = _template(handle, None)
        self._prompter = Prompter(self.tokenizer, template, _template(handle, b"tool_use"))
        self.rewinds_cheaply = not (
            llama.llama_model_is_recurrent(handle) or llama.llama_model_is_hybrid(handle)
        )
        description = native.read_string(lambda *out: llama.llama_model_desc(handle, *out))
        self.info = ModelInfo(
            name=inert(native.metadata(handle, "general.name") or path.stem),
            quantisation=description.split(" ", 2)[-1],
            context=params.n_ctx,
            has_template=bool(template),
            path=path,
            takes_every_core=params.n_threads >= CORES,
            avoids_amx=native.has_amx(),
            sampling_defaults=samplers.file_defaults(handle),
        )

    def chat_prompt(
        self, messages: Sequence[Message], prefill: str, inputs: TemplateInputs = DEFAULT_INPUTS
    ) -> Prompt:
        return self._prompter.chat(messages, prefill, inputs)

    def raw_prompt(self, text: str, text_spans: Spans = ()) -> Prompt:
        return self._prompter.raw(text, text_spans)

    def close(self) -> None:
        llama.llama_batch_free(self._batch)
        llama.llama_free(self._context)

    def evaluate(
        self,
        prompt: Prompt,
        reply: Sequence[int],
        draft: Sequence[int],
        checkpoint: Callable[[], None],
    ) -> list[Logits]:
        self._rewind(prompt, reply)
        for batch in prompt.batches[len(self._prompt) :]:
            for start in range(0, len(batch), BATCH):
                checkpoint()
                self._decode([token.id for token in batch[start : start + BATCH]], 1)
            self._prompt.append(batch)
        if not reply:
            return [self._logits(-1)]
        # One at a time, as when they were first generated, for the same rounding.
        for token in reply[len(self._reply) : -1]:
            checkpoint()
            self._decode([token], 1)
            self._reply.append(token)
        last = [reply[-1], *draft]
        self._decode(last, len(last))
        self._reply += last
        return [self._logits(index) for index in range(len(last))]

    def _rewind(self, prompt: Prompt, reply: Sequence[int]) -> None:
        """Keeps what the cache shares with the request, short of the part whose logits are due."""
        batches = _shared(self._prompt, prompt.batches if reply else prompt.batches[:-1])
        same_prompt = batches == len(prompt.batches) == len(self._prompt)
        del self._prompt[batches:]
        del self._reply[_shared(self._reply, reply[:-1]) if same_prompt else 0 :]
        keep = sum(map(len, prompt.batches[:batches])) + len(self._reply)
        if keep == self._length:
            return
        memory = llama.llama_get_memory(self._context)
        assert memory
        # A recurrent state refuses to go back, and a sliding window may have lost its start.
        removed = llama.llama_memory_seq_rm(memory, 0, keep, -1)
        if not removed or llama.llama_memory_seq_pos_min(memory, 0) > 0:
            llama.llama_memory_clear(memory, True)
            self._prompt, self._reply, keep = [], [], 0
        self._length = keep

    def _decode(self, tokens: Sequence[int], outputs: int) -> None:
        batch = self._batch
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index] = token
            batch.pos[index] = self._length + index
            batch.n_seq_id[index] = 1
            batch.seq_id[index][0] = 0
            batch.logits[index] = index >= len(tokens) - outputs
        # Counted first: after a failure, the next rewind then clears whatever was left.
        self._length += len(tokens)
        if llama.llama_decode(self._context, batch):
            raise LabError("The model failed", native.complaint())

    def _logits(self, index: int) -> Logits:
        pointer = llama.llama_get_logits_ith(self._context, index)
        logits: Logits = np.empty(self.tokenizer.size, np.float32)
        ctypes.memmove(logits.ctypes.data, pointer, logits.nbytes)
        if self._suppressed:
            logits[self._suppressed] = -np.inf
        return logits


def _template(handle: llama.llama_model_p, name: bytes | None) -> str:
    return (llama.llama_model_chat_template(handle, name) or b"").decode(errors="replace")


def _shared(held: Sequence[object], wanted: Sequence[object]) -> int:
    if held == wanted:
        return len(held)
    pairs = enumerate(zip(held, wanted, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(held), len(wanted)))


def _require_generative(handle: llama.llama_model_p, path: Path) -> None:
    architecture = native.metadata(handle, "general.architecture")
    if (
        llama.llama_model_has_encoder(handle)
        or llama.llama_model_is_diffusion(handle)
        or native.metadata(handle, f"{architecture}.attention.causal") == "false"
        or native.metadata(handle, f"{architecture}.pooling_type") not in ("", "0")
    ):
        raise LabError(
            f"Cannot use {path}",
            f"This {inert(architecture)} model does not generate text token by token. "
            "Embedding, reranking, encoder-decoder and diffusion models take no grammar.",
        )
