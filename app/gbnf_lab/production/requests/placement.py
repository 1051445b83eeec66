"""Where a request has the schema for its reply."""

from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.schema.reading.contents import FoundSchema, find_schemas
from gbnf_lab.production.requests.apis import Api, Body, member
from gbnf_lab.production.requests.body import with_member

USUAL_PLACE: dict[Api, JsonPath] = {
    Api.CHAT: ("response_format", "json_schema", "schema"),
    Api.RESPONSES: ("text", "format", "schema"),
    Api.TEXT: ("json_schema",),
    Api.COMPLETION: ("json_schema",),
    Api.OLLAMA_CHAT: ("format",),
    Api.OLLAMA_GENERATE: ("format",),
}


def reply_schemas(body: Body) -> list[FoundSchema]:
    """The schemas that are meant for the reply, rather than for a tool."""
    return [found for found in find_schemas(body).schemas if found.path and not found.tool]


def with_schema(api: Api, body: Body, schema: Any, name: str = "reply") -> Body:
    """The body with a schema in the API's usual place."""
    if len(USUAL_PLACE[api]) == 1:
        return {**body, str(USUAL_PLACE[api][0]): schema}
    named = {"name": name, "schema": schema}
    if api is Api.RESPONSES and not member(body, *USUAL_PLACE[api]):
        body = with_member(body, ("text", "format"), {"type": "json_schema", **named})
    # In the responses API too, older llama-servers read only the chat API's place.
    return {**body, "response_format": {"type": "json_schema", "json_schema": named}}


def without_schemas(body: Body) -> Body:
    """The body with no schema for its reply, and none of the wrappers around one."""
    for found in reply_schemas(body):
        is_shared = found.path[0] in ("text", "extra_body", "options")
        body = with_member(body, found.path[: 1 + is_shared], None)
    return body
