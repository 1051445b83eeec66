"""The APIs in which applications ask for a reply, and how to tell them apart."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

Body = Mapping[str, Any]


class Api(StrEnum):
    """An API that asks for a reply. Each value is its path."""

    CHAT = "/v1/chat/completions"
    RESPONSES = "/v1/responses"
    TEXT = "/v1/completions"
    COMPLETION = "/completion"
    OLLAMA_CHAT = "/api/chat"
    OLLAMA_GENERATE = "/api/generate"

    @property
    def is_ollama(self) -> bool:
        return self in (Api.OLLAMA_CHAT, Api.OLLAMA_GENERATE)

    @property
    def has_messages(self) -> bool:
        return self in (Api.CHAT, Api.RESPONSES, Api.OLLAMA_CHAT)


# llama-server also answers without /v1, and a gateway may put anything in front.
_ENDINGS = {
    "/chat/completions": Api.CHAT,
    "/responses": Api.RESPONSES,
    **{api.value: api for api in Api},
    "/completions": Api.COMPLETION,
}
_OLLAMA_KEYS = ("options", "format", "keep_alive", "think")
_LLAMA_KEYS = ("n_predict", "grammar", "json_schema", "cache_prompt", "n_probs")


def api_at(path: str) -> Api | None:
    """The API that a path or a URL ends in."""
    return next((api for end, api in _ENDINGS.items() if path.rstrip("/").endswith(end)), None)


def guess_api(body: object) -> Api | None:
    """The API that a body is written for. None if it is no request."""
    if not isinstance(body, dict) or "properties" in body or "$schema" in body:
        return None
    is_ollama = any(key in body for key in _OLLAMA_KEYS) and "response_format" not in body
    if isinstance(body.get("messages"), list):
        return Api.OLLAMA_CHAT if is_ollama else Api.CHAT
    if isinstance(body.get("input"), str | list):
        return Api.RESPONSES
    if not isinstance(body.get("prompt"), str | list):
        return None
    if is_ollama or "system" in body or "raw" in body:
        return Api.OLLAMA_GENERATE
    return Api.TEXT if "model" in body and not body.keys() & _LLAMA_KEYS else Api.COMPLETION


def is_for_anthropic(body: Body) -> bool:
    """Whether the body is for Anthropic's messages API, which looks like the chat API."""
    has_own_tools = any("input_schema" in tool for tool in objects_at(body, "tools"))
    return "messages" in body and (has_own_tools or isinstance(body.get("system"), str | list))


def streams(api: Api, body: Body) -> bool:
    """Whether the request asks for a stream. Only Ollama's own API does by default."""
    return api.is_ollama if body.get("stream") is None else bool(body["stream"])


def member(value: Any, *path: str | int) -> Any:
    """What stands at the path, or None where the JSON has another shape."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def text_at(value: Any, *path: str | int) -> str:
    found = member(value, *path)
    return found if isinstance(found, str) else ""


def objects_at(value: Any, *path: str | int) -> list[dict[str, Any]]:
    found = member(value, *path)
    return [one for one in found if isinstance(one, dict)] if isinstance(found, list) else []
