"""The real openai and ollama clients, through the proxy, on the real engines."""

import json

import httpx
import ollama
import openai
import pytest

from tests.production.samples import ASK, COLOUR, TOOL, case, chat
from tests.proxy.watching import watching
from tests.servers import OLLAMA_TOOL_MODEL

pytestmark = pytest.mark.engines


def openai_reply(url, stream, **asked):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)
    made = client.chat.completions.create(model="m", temperature=0, stream=stream, **asked)
    choices = [chunk.choices[0] for chunk in made] if stream else made.choices
    parts = [choice.delta if stream else choice.message for choice in choices]
    calls = (call.function.arguments or "" for part in parts for call in part.tool_calls or ())
    return "".join(part.content or "" for part in parts), "".join(calls)


def ollama_reply(url, stream, **asked):
    options = {"temperature": 0, "num_predict": 30}
    made = ollama.Client(url).chat(OLLAMA_TOOL_MODEL, ASK, stream=stream, options=options, **asked)
    return "".join(part.message.content for part in (made if stream else [made]))


@pytest.mark.parametrize("stream", [False, True])
def test_the_openai_client(b9222_server, stream):
    asking = [{"role": "user", "content": "Paint the fence green."}]
    tools = {"messages": asking, "tools": [TOOL], "tool_choice": "required", "max_tokens": 80}
    with watching(b9222_server) as proxy, proxy.judging(3) as entries:
        text, _ = openai_reply(proxy.url, stream, **chat())
        _, arguments = openai_reply(proxy.url, stream, parallel_tool_calls=False, **tools)
        with pytest.raises(openai.APIError, match="Failed to parse input"):
            openai_reply(proxy.url, stream, **chat(case("digit-class"), max_tokens=8))
    assert {json.loads(text)["colour"], json.loads(arguments)["colour"]} <= {"green", "red"}
    assert [entry.failed for entry in entries] == [False, False, True]
    assert [[one.code for one in e.findings] for e in entries] == [[], [], ["grammar-dropped"]]
    assert json.loads(proxy.log.open(2)[1].exchange.calls[0].arguments) == json.loads(arguments)


@pytest.mark.parametrize("server", ["vendored_server", "b9222_server", "ollama_server"])
def test_one_client_streams_request_after_request(request, server):
    asked = {"model": OLLAMA_TOOL_MODEL, "messages": ASK, "max_tokens": 1, "stream": True}
    with watching(request.getfixturevalue(server)) as proxy, httpx.Client(timeout=60) as client:
        replies = [client.post(f"{proxy.url}/v1/chat/completions", json=asked) for _ in range(30)]
    assert all(reply.text.endswith("data: [DONE]\n\n") for reply in replies)


@pytest.mark.parametrize("stream", [False, True])
def test_the_ollama_client(ollama_server, stream):
    with watching(ollama_server) as proxy, proxy.judging(3) as entries:
        text = ollama_reply(proxy.url, stream, format=COLOUR)
        with_tools = ollama_reply(proxy.url, stream, tools=[TOOL])
        with pytest.raises(ollama.ResponseError):
            ollama_reply(proxy.url, stream, format=case("unanchored"))
    assert json.loads(text)["colour"] in ("green", "red")
    assert [entry.text for entry in entries[:2]] == [text, with_tools]
    assert entries[0].findings == () and "shelf/pattern" in entries[2].findings[0].message
