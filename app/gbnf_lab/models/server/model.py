"""A model that a llama-server runs."""

import collections
import contextlib
import functools
import threading
from collections.abc import Sequence
from pathlib import PureWindowsPath

import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.models.chat.prompts import Prompter
from gbnf_lab.models.chat.request import Json
from gbnf_lab.models.protocol import (
    DEFAULT_INPUTS,
    Message,
    ModelInfo,
    Prompt,
    Spans,
    TemplateInputs,
)
from gbnf_lab.models.server.completions import Ranked
from gbnf_lab.models.server.connection import Connection
from gbnf_lab.models.server.startup import probe
from gbnf_lab.models.server.vocabulary import ServerVocabulary
from gbnf_lab.text import inert

KEPT_RANKINGS = 4096
# llama.cpp's defaults. Where a server has others, its model's file or its options gave them.
_STOCK_SAMPLING = {
    "temperature": 0.8,
    "top_k": 40,
    "top_p": 0.95,
    "min_p": 0.05,
    "repeat_penalty": 1,
    "xtc_probability": 0,
    "mirostat": 0,
}


class _Defaults(msgspec.Struct):
    n_ctx: int
    params: dict[str, object] = {}

    @property
    def own_sampling(self) -> tuple[tuple[str, str], ...]:
        values = ((name, self.params.get(name), stock) for name, stock in _STOCK_SAMPLING.items())
        return tuple(
            (name, str(value))
            for name, value, stock in values
            if isinstance(value, int | float) and round(value, 4) != stock
        )


class _Properties(msgspec.Struct):
    default_generation_settings: _Defaults
    role: str = ""
    model_ftype: str = ""
    chat_template: str = ""
    chat_template_tool_use: str = ""
    bos_token: str = ""
    eos_token: str = ""


class _Meta(msgspec.Struct):
    n_vocab: int


class _Entry(msgspec.Struct):
    id: str
    meta: _Meta


class _Listing(msgspec.Struct):
    data: list[_Entry]


class _Templated(msgspec.Struct):
    prompt: str


class RankingCache:
    """What the server listed at recent positions, so that an edit re-judges them unasked."""

    def __init__(self) -> None:
        self._kept: collections.OrderedDict[int, tuple[Ranked, ...]] = collections.OrderedDict()
        self._lock = threading.Lock()

    def get(self, context: Sequence[int]) -> tuple[Ranked, ...]:
        return self._kept.get(hash(tuple(context)), ())

    def put(self, context: Sequence[int], ranking: tuple[Ranked, ...]) -> None:
        with self._lock:
            self._kept[key := hash(tuple(context))] = ranking
            self._kept.move_to_end(key)
            if len(self._kept) > KEPT_RANKINGS:
                self._kept.popitem(last=False)


class ServerModel:
    """A llama-server's model. Prompts are sent as token ids, so that typed text stays text."""

    def __init__(self, url: str) -> None:
        self.connection = Connection(url)
        self.rankings = RankingCache()
        try:
            properties, entry = self._describe()
            self.startup, ends = probe(self.connection)
            self.tokenizer = ServerVocabulary(
                self.connection,
                entry.meta.n_vocab,
                ends,
                properties.bos_token,
                properties.eos_token,
            )
        except BaseException:
            self.close()
            raise
        # Without Jinja, the server holds only the name of a template that is built into it.
        source = properties.chat_template if "{" in properties.chat_template else ""
        self._sources = source, properties.chat_template_tool_use
        self._prompter_knowing = functools.lru_cache(maxsize=1)(
            lambda _: Prompter(self.tokenizer, *self._sources)
        )
        self.info = ModelInfo(
            # The id can be a path on the server, with either kind of slash.
            name=inert(PureWindowsPath(entry.id).name.removesuffix(".gguf")),
            quantisation=inert(properties.model_ftype),
            context=properties.default_generation_settings.n_ctx,
            sampling_defaults=properties.default_generation_settings.own_sampling,
            has_template=bool(source)
            or (bool(properties.chat_template) and self._applies_templates),
        )

    def chat_prompt(
        self, messages: Sequence[Message], prefill: str, inputs: TemplateInputs = DEFAULT_INPUTS
    ) -> Prompt:
        """The prompt, by the server's own template, so that all of its settings for it hold."""
        renderer = self._render if not inputs.source and self._applies_templates else None
        while True:
            prompter = self._prompter
            rendering = prompter.render(messages, prefill, inputs, renderer)
            # Only a text that holds a control token shows the vocabulary that it is one.
            for text in rendering.parts[::2]:
                self.tokenizer.tokenize(text, True)
            if prompter is self._prompter:
                return prompter.prompt(rendering)

    def raw_prompt(self, text: str, text_spans: Spans = ()) -> Prompt:
        self.tokenizer.tokenize(text, True)
        return self._prompter.raw(text, text_spans)

    def close(self) -> None:
        self.connection.close()

    @property
    def _prompter(self) -> Prompter:
        return self._prompter_knowing(self.tokenizer.controls)

    @functools.cached_property
    def _applies_templates(self) -> bool:
        """Whether it has /apply-template, which old servers and some proxies lack."""
        with contextlib.suppress(LabError):
            return bool(self._render({"messages": [{"role": "user", "content": "Hello"}]}))
        return False

    def _render(self, body: Json) -> str:
        # Or it would build its own grammar for the tools, which can fail and is not needed.
        body = body | {"tool_choice": "none"} if "tools" in body else body
        return self.connection.ask("/apply-template", _Templated, body).prompt

    def _describe(self) -> tuple[_Properties, _Entry]:
        properties = self.connection.ask("/props", _Properties)
        if properties.role == "router":
            raise LabError(
                f"Cannot use {self.connection.address}",
                "It is a router for several models. Start llama-server with one model (-m).",
            )
        if not (entries := self.connection.ask("/v1/models", _Listing).data):
            raise self.connection.foreign("lists no model")
        return properties, entries[0]
