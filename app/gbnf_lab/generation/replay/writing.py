"""One of our requests as an application would send it: the inverse of reading one."""

from dataclasses import replace

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.errors import LabError
from gbnf_lab.generation.replay.reading import read_request
from gbnf_lab.generation.replay.settings import (
    setting_path,
    with_activation,
    with_sampling,
    with_templating,
)
from gbnf_lab.generation.replay.turns import RequestTurns, with_turns
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.models.protocol import Model
from gbnf_lab.production.exchange import ApiRequest, ServerKind
from gbnf_lab.production.requests.apis import Api, Body
from gbnf_lab.production.requests.body import read_body, with_body, with_member
from gbnf_lab.production.requests.constraint import with_grammar
lazy from gbnf_lab.models.server.api_server import endpoint_of

_ALWAYS_SENT = ("temperature", "seed", "max_tokens", "top_p")


def api_request(request: Request) -> ApiRequest:
    """The original with whatever has been edited since it was read. With no edit, it is itself."""
    assert request.original
    if request.mode is not read_request(request.original).mode or request.accept_prompt:
        raise LabError(
            "Not possible with this request",
            "Its API decides how the prompt is read, so raw mode and prompt acceptance cannot be "
            "changed. Run it on a local model.",
        )
    api, body = read_body(request.original)
    turns = RequestTurns(request.system, request.history, request.prompt, request.prefill)
    body = with_turns(api, body, turns)
    body = with_sampling(api, body, request.sampling)
    body = with_templating(api, body, request.templating)
    body = with_activation(api, body, request.activation)
    return with_body(request.original, with_grammar(api, body, request.grammar))


def as_schema_request(request: Request, model: Model) -> Request:
    """A preset's request, to be sent with its schema or tools for the server to convert."""
    if request.grammar and request.grammar.dialect is not Dialect.JSON:
        raise LabError(
            "Only for a JSON Schema", f"This grammar is {request.grammar.dialect.label}."
        )
    server, is_chat = endpoint_of(model), request.mode is Mode.CHAT
    body: Body = {"model": server.models[0]} if server.models else {}
    if server.kind is ServerKind.OLLAMA:
        api = Api.OLLAMA_CHAT if is_chat else Api.OLLAMA_GENERATE
        body = body if is_chat else {**body, "raw": True}
    else:
        api = Api.CHAT if is_chat else Api.TEXT
    body = {**body, **({"messages": []} if is_chat else {"prompt": ""}), "stream": True}
    for name in _ALWAYS_SENT:
        body = with_member(body, setting_path(api, body, name), getattr(request.sampling, name))
    skeleton = ApiRequest(api.value, json_text(body, indent=2) + "\n")
    return replace(request, original=api_request(replace(request, original=skeleton)))
