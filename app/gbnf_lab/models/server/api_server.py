"""A server that takes only whole requests: Ollama, or any other that speaks OpenAI's API."""

from dataclasses import dataclass
from typing import Any, NoReturn

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.errors import LabError
from gbnf_lab.models.protocol import Model, ModelInfo
from gbnf_lab.models.server.connection import Connection, ForeignServerError
from gbnf_lab.models.server.model import ServerModel
from gbnf_lab.production.exchange import ServerKind
from gbnf_lab.production.requests.apis import objects_at, text_at


@dataclass(frozen=True)
class Endpoint:
    """Where an application's request can be sent."""

    connection: Connection
    kind: ServerKind
    models: tuple[str, ...]  # The names that a request may give. llama-server needs none.


class ApiServer:
    """A server that shows neither tokenizer nor template, and so can only be sent a request."""

    def __init__(self, address: str) -> None:
        connection = Connection(address)
        try:
            is_ollama = bool(text_at(_get(connection, "/api/version"), "version"))
            listed = objects_at(_get(connection, "/v1/models"), "data")
        except BaseException:
            connection.close()
            raise
        kind = ServerKind.OLLAMA if is_ollama else ServerKind.OTHER
        self.endpoint = Endpoint(connection, kind, tuple(text_at(one, "id") for one in listed))
        self.tokenizer = Vocabulary((), (), (), lambda _text, _special: [])
        self.info = ModelInfo("Ollama" if is_ollama else connection.address, "", 0, True)

    def chat_prompt(self, *_: object, **__: object) -> NoReturn:
        raise self.only_requests()

    def raw_prompt(self, *_: object, **__: object) -> NoReturn:
        raise self.only_requests()

    def only_requests(self) -> LabError:
        return LabError(
            "Not a llama-server",
            f"{self.info.name} takes no GBNF and cannot be steered token by token: it can only be "
            "sent a request or a JSON Schema. Use a local model, or give the address that "
            "llama-server prints when it starts.",
        )

    def close(self) -> None:
        self.endpoint.connection.close()


def connect(address: str) -> Model:
    try:
        return ServerModel(address)
    except ForeignServerError:
        return ApiServer(address)


def endpoint_of(model: Model) -> Endpoint:
    if isinstance(model, ApiServer):
        return model.endpoint
    if isinstance(model, ServerModel):
        return Endpoint(model.connection, ServerKind.LLAMA_SERVER, ())
    raise LabError("No server", "Only a server can be sent a request. Name one with --server.")


def _get(connection: Connection, path: str) -> dict[str, Any]:
    try:
        return connection.ask(path, dict)
    except ForeignServerError:
        return {}
