"""A GGUF model in this process."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import llama_cpp as llama

from gbnf_lab.errors import LabError
from gbnf_lab.models.chat.prompts import Prompter
from gbnf_lab.models.local import native, samplers
from gbnf_lab.models.local.context import BATCH, BatchToken, NativeContext
from gbnf_lab.models.local.pool import NativePool
from gbnf_lab.models.prefixes import shared_length
from gbnf_lab.models.protocol import (
    DEFAULT_INPUTS,
    Logits,
    Message,
    ModelInfo,
    ModelOptions,
    Prompt,
    Spans,
    TemplateInputs,
)
from gbnf_lab.text import inert

DEFAULT_CONTEXT = 4096
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_threads() -> int:
    """All cores up to four, and beyond that half: hyper-threads only slow llama.cpp down."""
    return max(min(CORES, 4), CORES // 2)


class LlamaModel:
    """A loaded model with its cache. Use it from one thread at a time."""

    def __init__(self, path: Path, options: ModelOptions) -> None:
        handle = native.load_handle(path, gpu_layers=options.gpu_layers)
        self.tokenizer = native.NativeVocabulary(handle)
        _require_generative(handle, path)
        context = options.context or min(llama.llama_model_n_ctx_train(handle), DEFAULT_CONTEXT)
        context = context or DEFAULT_CONTEXT
        self._threads = options.threads or default_threads()
        self._context = NativeContext(self.tokenizer, context, self._threads)
        self._pool: NativePool | None = None
        self._prompt: list[object] = []  # The prompt batches that the cache holds, then
        self._reply: list[int] = []  # the reply tokens, then
        self._length = 0  # how many positions that makes.
        template = _template(handle, None)
        self._prompter = Prompter(self.tokenizer, template, _template(handle, b"tool_use"))
        self.rewinds_cheaply = not (
            llama.llama_model_is_recurrent(handle) or llama.llama_model_is_hybrid(handle)
        )
        description = native.read_string(lambda *out: llama.llama_model_desc(handle, *out))
        busy_cores = 1 if _runs_on_gpu(handle, options.gpu_layers) else self._threads
        self.info = ModelInfo(
            name=inert(native.metadata(handle, "general.name") or path.stem),
            quantisation=description.split(" ", 2)[-1],
            context=context,
            has_template=bool(template),
            path=path,
            takes_every_core=busy_cores >= CORES,
            # Each thread that decodes gets its own OpenMP team, and OpenMP slows all teams down
            # once their members outnumber the cores.
            has_spare_cores=2 * busy_cores <= CORES,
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
        self._context.close()
        if self._pool:
            self._pool.close()

    def sequence_pool(self) -> NativePool | None:
        if not self._pool and self.rewinds_cheaply:
            with contextlib.suppress(LabError):  # Without the memory, replies take turns.
                cells = max(self.info.context, DEFAULT_CONTEXT)
                self._pool = NativePool(self.tokenizer, cells, self._threads)
        return self._pool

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
                rows = self._decode([token.id for token in batch[start : start + BATCH]], 1)
            self._prompt.append(batch)
        if not reply:
            return rows
        # One at a time, as when they were first generated, for the same rounding.
        for token in reply[len(self._reply) : -1]:
            checkpoint()
            self._decode([token], 1)
            self._reply.append(token)
        last = [reply[-1], *draft]
        rows = self._decode(last, len(last))
        self._reply += last
        return rows

    def _rewind(self, prompt: Prompt, reply: Sequence[int]) -> None:
        """Keeps what the cache shares with the request, short of the part whose logits are due."""
        batches = shared_length(self._prompt, prompt.batches if reply else prompt.batches[:-1])
        same_prompt = batches == len(prompt.batches) == len(self._prompt)
        del self._prompt[batches:]
        del self._reply[shared_length(self._reply, reply[:-1]) if same_prompt else 0 :]
        keep = sum(map(len, prompt.batches[:batches])) + len(self._reply)
        if keep == self._length:
            return
        if not (self._context.truncate(0, keep) and self._context.has_start(0)):
            self._context.clear()
            self._prompt, self._reply, keep = [], [], 0
        self._length = keep

    def _decode(self, ids: Sequence[int], outputs: int) -> list[Logits]:
        """Gives the logits after each of the last `outputs` tokens."""
        start = self._length
        # Counted first: after a failure, the next rewind then clears whatever was left.
        self._length = end = start + len(ids)
        return self._context.decode(
            [BatchToken(id_, at, (0,), at >= end - outputs) for at, id_ in enumerate(ids, start)]
        )


def _runs_on_gpu(handle: llama.llama_model_p, layers: int | None) -> bool:
    whole = layers is None or not 0 <= layers < llama.llama_model_n_layer(handle)
    return whole and bool(llama.llama_supports_gpu_offload())


def _template(handle: llama.llama_model_p, name: bytes | None) -> str:
    return (llama.llama_model_chat_template(handle, name) or b"").decode(errors="replace")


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
