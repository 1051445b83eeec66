"""Each engine reads a schema in exactly the places that the table says."""

import re

import httpx
import pytest

from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.places import readers_of
from gbnf_lab.production.requests.answers import ServerAnswer
from gbnf_lab.production.requests.apis import Api
from gbnf_lab.production.requests.placement import reply_schemas
from tests.servers import OLLAMA_MODEL

pytestmark = pytest.mark.engines

SERVERS = {
    Engine.LLAMA_CPP: "vendored_server",
    Engine.B9222: "b9222_server",
    Engine.OLLAMA: "ollama_server",
}
SCHEMA = {"const": 907}
NAMED = {"name": "n", "schema": SCHEMA}
PLACES = [
    {"response_format": {"type": "json_schema", "json_schema": NAMED}},
    {"response_format": {"type": "json_schema", "schema": SCHEMA}},
    {"response_format": {"type": "json_object", "schema": SCHEMA}},
    {"json_schema": SCHEMA},
    {"text": {"format": {"type": "json_schema", **NAMED}}},
]
ASKS = {
    Api.CHAT: {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 2},
    Api.RESPONSES: {"input": "Hi", "max_output_tokens": 2},
}


@pytest.mark.parametrize("api", ASKS)
@pytest.mark.parametrize("engine", SERVERS)
def test_the_table_of_places(request, engine, api):
    url, said, seen = request.getfixturevalue(SERVERS[engine]), [], []
    for place in PLACES:
        body = {"model": OLLAMA_MODEL, "temperature": 0, **ASKS[api], **place}
        answer = ServerAnswer()
        answer.feed(httpx.post(url + api, json=body, timeout=120, trust_env=False).content)
        said.append(engine in readers_of(api, body, reply_schemas(body)[0].path))
        assert not answer.error
        # Without the schema, the reply starts on a word or is any object.
        seen.append(not re.match("[A-Za-z{]", "".join(answer.content)))
    assert said == seen
