"""A request as an application sends it to an engine, and what came back."""

import json
from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class ApiRequest:
    """The path and JSON body of an HTTP request. It holds no address and no key."""

    path: str
    body: str


class ServerKind(StrEnum):
    """Which program answers at an address. Builds of one program cannot be told apart for sure."""

    LLAMA_SERVER = "llama-server"
    OLLAMA = "Ollama"
    OTHER = "the server"


class GrammarSource(StrEnum):
    """Whose grammar explains a reply."""

    ENGINE = "engine"
    OURS = "gbnf-lab"
    NONE = "none"


@dataclass(frozen=True)
class Culprit:
    """The part of a request that a server was seen to fail on, when asked with and without it."""

    path: tuple[str | int, ...]  # From the top of the body.
    tool: str | None
    pointer: str  # From the top of the schema.


@dataclass(frozen=True)
class ToolCall:
    """A call of one tool, as the model wrote it."""

    name: str
    arguments: str  # JSON, unless the model failed to write it.

    @property
    def text(self) -> str:
        """The call as the grammar of a tool list spells it."""
        return f'{{"name": {json.dumps(self.name)}, "arguments": {self.arguments or "{}"}}}'


@dataclass(frozen=True)
class Exchange:
    """A request that was sent as it is, with the engine's answer and what else it revealed."""

    request: ApiRequest
    status: int  # 0 if no answer came.
    reply: str  # The text that the application gets.
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    error: str = ""  # In the server's own words.
    server: ServerKind = ServerKind.OTHER
    build: str = ""  # The server's fingerprint.
    models: tuple[str, ...] = ()  # Those that the server lists.
    grammar_source: GrammarSource = GrammarSource.NONE
    grammar_settings: str = ""  # As JSON: the grammar's triggers, and what it reads of the prompt.
    dropped: bool | None = None  # Whether the server went on without its grammar, if it was asked.
    culprit: Culprit | None = None
    is_steered: bool = False  # The user made the reply go another way than the answer did.
