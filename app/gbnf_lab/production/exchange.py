"""A request as an application sends it to an engine, and what came back."""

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
class Exchange:
    """A request that was sent as it is, with the engine's answer and what else it revealed."""

    request: ApiRequest
    status: int  # 0 if no answer came.
    reply: str  # The body of the answer, as it came.
    server: ServerKind = ServerKind.OTHER
    models: tuple[str, ...] = ()  # Those that the server lists.
    prompt: str = ""  # As the server renders it, if it was asked apart from the request.
    grammar_source: GrammarSource = GrammarSource.NONE
    triggers: tuple[str, ...] = ()  # What starts the engine's grammar, if it is lazy.
    grammar_fault: str = ""  # Why the engine's own grammar does not load.
    culprit: Culprit | None = None
