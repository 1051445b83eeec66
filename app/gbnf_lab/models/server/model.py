"""A model that a llama-server runs."""

import collections
from collections.abc import Sequence
from pathlib import PureWindowsPath

import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.models.chat.prompts import Prompter
from gbnf_lab.models.chat.template import ChatTemplate
from gbnf_lab.models.protocol import Message, ModelInfo, Prompt
from gbnf_lab.models.server.completions import Ranked, end_tokens
from gbnf_lab.models.server.connection import Connection
from gbnf_lab.models.server.vocabulary import ServerVocabulary
from gbnf_lab.text import inert

KEPT_RANKINGS = 4096


class _Defaults(msgspec.Struct):
    n_ctx: int


class _Properties(msgspec.Struct):
    default_generation_settings: _Defaults
    role: str = ""
    model_ftype: str = ""
    chat_template: str = ""
    bos_token: str = ""
    eos_token: str = ""


class _Meta(msgspec.Struct):
    n_vocab: int


class _Entry(msgspec.Struct):
    id: str
    meta: _Meta


class _Listing(msgspec.Struct):
    data: list[_Entry]


class Rankings:
    """What the server listed at recent positions, so that an edit re-judges them unasked."""

    def __init__(self) -> None:
        self._kept: collections.OrderedDict[int, tuple[Ranked, ...]] = collections.OrderedDict()

    def get(self, context: Sequence[int]) -> tuple[Ranked, ...]:
        return self._kept.get(hash(tuple(context)), ())

    def put(self, context: Sequence[int], ranking: tuple[Ranked, ...]) -> None:
        self._kept[key := hash(tuple(context))] = ranking
        self._kept.move_to_end(key)
        if len(self._kept) > KEPT_RANKINGS:
            self._kept.popitem(last=False)


class ServerModel:
    """Prompts are templated here and sent as token ids, so that typed text stays text."""

    def __init__(self, url: str) -> None:
        self.connection = Connection(url)
        self.rankings = Rankings()
        try:
            properties, entry = self._describe()
            self.tokenizer = ServerVocabulary(
                self.connection,
                entry.meta.n_vocab,
                end_tokens(self.connection),
                properties.bos_token,
                properties.eos_token,
            )
        except BaseException:
            self.close()
            raise
        # Without Jinja, the server holds only the name of a template that is built into it.
        self._source = properties.chat_template if "{" in properties.chat_template else ""
        self._unshielded = ChatTemplate(
            self._source, (), properties.bos_token, properties.eos_token
        )
        self._prompter = Prompter(self.tokenizer, self._source)
        self._known = self.tokenizer.controls
        self.info = ModelInfo(
            # The id can be a path on the server, with either kind of slash.
            name=inert(PureWindowsPath(entry.id).name.removesuffix(".gguf")),
            quantisation=inert(properties.model_ftype),
            context=properties.default_generation_settings.n_ctx,
            has_template=bool(self._source),
        )

    def chat_prompt(self, messages: Sequence[Message], prefill: str) -> Prompt:
        # A trial run shows the vocabulary which control tokens the template writes.
        self.tokenizer.tokenize("".join(self._unshielded.render(messages, prefill)), True)
        if self._known != self.tokenizer.controls:
            self._known = self.tokenizer.controls
            self._prompter = Prompter(self.tokenizer, self._source)
        return self._prompter.chat(messages, prefill)

    def raw_prompt(self, text: str) -> Prompt:
        return self._prompter.raw(text)

    def close(self) -> None:
        self.connection.close()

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
