"""Which engine reads a schema in which place of a request."""

from dataclasses import dataclass

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.requests.apis import Api, Body, member, objects_at, text_at
from gbnf_lab.production.requests.placement import (
    USUAL_PLACE,
    reply_schemas,
    with_schema,
    without_schemas,
)
from gbnf_lab.production.requests.tools import has_only_functions

_LLAMA = frozenset({Engine.LLAMA_CPP, Engine.B9222})
_OLLAMA = frozenset({Engine.OLLAMA})
_OPENAI_PLACE: JsonPath = USUAL_PLACE[Api.CHAT]
_SHORT_PLACE: JsonPath = ("response_format", "schema")

# By the API, the place, and the "type" that stands beside or above it. Nobody reads any other.
_READERS: dict[tuple[Api, JsonPath, str], frozenset[Engine]] = {
    (Api.CHAT, _OPENAI_PLACE, "json_schema"): _LLAMA | _OLLAMA,
    (Api.CHAT, _SHORT_PLACE, "json_schema"): frozenset({Engine.LLAMA_CPP}),
    (Api.CHAT, _SHORT_PLACE, "json_object"): _LLAMA | {Engine.PYTHON},
    (Api.CHAT, ("json_schema",), ""): _LLAMA,
    (Api.RESPONSES, USUAL_PLACE[Api.RESPONSES], "json_schema"): _OLLAMA | {Engine.LLAMA_CPP},
    (Api.RESPONSES, _OPENAI_PLACE, "json_schema"): _LLAMA,
    (Api.RESPONSES, _SHORT_PLACE, "json_schema"): frozenset({Engine.LLAMA_CPP}),
    (Api.RESPONSES, _SHORT_PLACE, "json_object"): _LLAMA,
    (Api.RESPONSES, ("json_schema",), ""): _LLAMA,
    (Api.TEXT, ("json_schema",), ""): _LLAMA,
    (Api.COMPLETION, ("json_schema",), ""): _LLAMA,
    (Api.OLLAMA_CHAT, ("format",), ""): _OLLAMA,
    (Api.OLLAMA_GENERATE, ("format",), ""): _OLLAMA,
}


@dataclass(frozen=True)
class Misplacement:
    """A schema, GBNF or a list of tools in a place where some engines do not look."""

    path: JsonPath
    engines: frozenset[Engine]  # Those that serve the API and ignore it.
    is_total: bool  # No engine reads it.
    message: str
    mended: Body | None  # The body with the schema where they do look.
    is_sure: bool = False  # That body works wherever this one does.


def misplacement(api: Api, body: Body) -> Misplacement | None:
    return _misplaced_schema(api, body) or _legacy_functions(api, body)


def _legacy_functions(api: Api, body: Body) -> Misplacement | None:
    """Tools in the form that OpenAI had before `tools`, which only llama-cpp-python still reads."""
    if not (api.has_messages and has_only_functions(body)):
        return None
    message = (
        'llama-server and Ollama ignore "functions", so the model never sees these tools. They '
        'belong in "tools", and a call then comes in "tool_calls".'
    )
    mended = {key: body[key] for key in body if key not in ("functions", "function_call")}
    mended["tools"] = [
        {"type": "function", **(one if api is Api.RESPONSES else {"function": one})}
        for one in objects_at(body, "functions")
    ]
    if name := text_at(body, "function_call", "name"):
        mended["tool_choice"] = {"type": "function", "function": {"name": name}}
    elif choice := text_at(body, "function_call"):
        mended["tool_choice"] = choice
    return Misplacement(("functions",), _LLAMA | _OLLAMA, False, message, mended)


def _misplaced_schema(api: Api, body: Body) -> Misplacement | None:
    written = [found for found in reply_schemas(body) if not found.is_implied]
    if not written:
        if not text_at(body, "grammar") or api is Api.COMPLETION:
            return None
        message = 'Ollama takes no GBNF, and ignores "grammar". Send it a JSON Schema instead.'
        return Misplacement(("grammar",), _OLLAMA, api.is_ollama, message, None)
    readers = {engine for found in written for engine in readers_of(api, body, found.path)}
    # Where the API's usual place is no better, there is nothing to advise.
    kept = body if readers and written[0].path == USUAL_PLACE[api] else without_schemas(body)
    mended = with_schema(api, kept, written[0].schema, _name_in(body))
    gained = {one for found in reply_schemas(mended) for one in readers_of(api, mended, found.path)}
    if not (ignoring := frozenset(gained - readers)):
        return None
    place, usual = _dotted(written[0].path), _dotted(USUAL_PLACE[api])
    names = (
        " and ".join(engine for engine in Engine if engine in ignoring)
        if readers
        else "Every engine"
    )
    if place == usual and readers:
        advice = f"llama-server's {api} also reads {_dotted(_OPENAI_PLACE)}, so give it there too"
    elif len(USUAL_PLACE[api]) == 1:
        advice = f"It belongs in {usual}"
    else:
        advice = f'It belongs in {usual}, with "type": "json_schema"'
    verb = "ignore" if readers and len(ignoring) > 1 else "ignores"
    message = f"{names} {verb} a schema in {place}, and the reply is not held to it. {advice}."
    # OpenAI itself refuses the second copy that the responses API needs.
    is_sure = readers <= gained and api is not Api.RESPONSES
    return Misplacement(written[0].path, ignoring, not readers, message, mended, is_sure)


def python_misplacement(api: Api, body: Body) -> Misplacement | None:
    """llama-cpp-python does not read OpenAI's own place, which only its users need to hear."""
    written = [found for found in reply_schemas(body) if not found.is_implied]
    if api is not Api.CHAT or not written:
        return None
    if any(Engine.PYTHON in readers_of(api, body, found.path) for found in written):
        return None
    wrapper = {"type": "json_object", "schema": written[0].schema}
    message = (
        f"llama-cpp-python does not read a schema in {_dotted(written[0].path)}. "
        'It belongs in response_format.schema, with "type": "json_object".'
    )
    mended = {**without_schemas(body), "response_format": wrapper}
    return Misplacement(written[0].path, frozenset({Engine.PYTHON}), False, message, mended)


def readers_of(api: Api, body: Body, path: JsonPath) -> frozenset[Engine]:
    wrapper = path[:2] if path[0] == "text" else path[:1]
    kind = text_at(body, *wrapper, "type") if len(path) > 1 else ""
    return _READERS.get((api, path, kind), frozenset())


def _name_in(body: Body) -> str:
    names = (member(body, *found.path[:-1], "name") for found in reply_schemas(body))
    return next((name for name in names if isinstance(name, str)), "reply")


def _dotted(path: JsonPath) -> str:
    return ".".join(map(str, path))
