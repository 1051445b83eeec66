"""Replay against a mock, for the answers that the real engines do not give on demand."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.doctor.examine import examine
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control, Plan
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.replay.writing import api_request
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.models.loading import load_model
from gbnf_lab.models.protocol import ModelOptions
from gbnf_lab.production.requests.answers import ServerAnswer
from tests.production.samples import ASK, TOOL, chat, request_of

CHAT = "/v1/chat/completions"


@pytest.fixture
def runner(mock_server):
    """On a server that speaks only OpenAI's API."""
    mock_server.routes = {"/v1/models": lambda request: request.answer({"data": [{"id": "m"}]})}
    model = load_model(ModelOptions(server=mock_server.url), lambda *_: None)
    with contextlib.closing(model):
        yield Runner(model)


@pytest.fixture
def send(mock_server, runner):
    def answered(body, respond, control=None):
        mock_server.routes[CHAT] = respond
        return generate(runner, request_of(body), control=control)

    return answered


def whole(**message):
    choice = {"message": message, "finish_reason": "stop"}
    return lambda request: request.answer({"choices": [choice]})


def token(text, wanted=None):
    top = [{"token": one, "logprob": -1} for one in (wanted, text) if one]
    listed = {"content": [{"token": text, "logprob": -1, "top_logprobs": top}]}
    return {"choices": [{"delta": {"content": text}, "logprobs": listed}]}


def test_a_request_is_sent_as_it_is_and_its_stream_is_explained(send, mock_server):
    events = token("{", "Sure"), token('"colour":'), token('"red"'), token("}")
    end = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
    shown, body = [], chat(stream=True, user="me")
    branch = send(
        body, lambda it: it.stream(*events, end, "data: [DONE]\n\n"), Control(shown.append)
    )
    assert mock_server.requests[-1].body == body | {"logprobs": True, "top_logprobs": 20}
    assert "".join(step.text for step in shown) == branch.text == '{"colour":"red"}'
    assert branch.steps[0].overruled.token.text == "Sure" and branch.complete
    assert branch.exchange.grammar_source == "gbnf-lab" and "gbnf-lab's" in branch.notice


def test_a_valid_reply_that_our_grammar_would_not_write_is_no_fault(send):
    branch = send(chat(), whole(content='\n{"colour"' + " " * 99 + ':"red"}'))
    assert branch.complete and examine(branch) == []


def test_cancelling_hangs_up(send, mock_server):
    control = Control()
    control.on_step = lambda _: control.cancel.set()
    branch = send(chat(stream=True), lambda it: (it.stream(token("{")), it.stay_silent()), control)
    assert (branch.stop_reason, branch.text, examine(branch)) == (StopReason.CANCELLED, "{", [])
    assert mock_server.hung_up.wait(5)


@pytest.mark.parametrize(
    ("body", "respond", "code", "words"),
    [
        (chat(), whole(content="Green."), "schema-ignored", '"Green."'),
        (chat(), whole(content='{"colour": 1}'), "schema-violation", "#/colour"),
        (chat(), whole(reasoning_content='{"colour": "red"}'), "answer-in-reasoning", "empty"),
        (chat(), lambda it: it.answer(b"<html>Bad Gateway", 502), "engine-refused", "Bad Gateway"),
        (chat(stream=True), lambda it: it.stream(token("{")), "engine-refused", "in the middle"),
        (
            {"messages": ASK, "tools": [TOOL]},
            whole(tool_calls=[{"function": {"name": "paint_fence", "arguments": "{}"}}]),
            "schema-violation",
            'call of "paint_fence"',
        ),
    ],
)
def test_each_kind_of_failure_is_named(send, body, respond, code, words):
    (finding,) = examine(send(body, respond))
    assert finding.code == code and words in finding.message


@pytest.mark.parametrize(
    ("texts", "reason", "codes"),
    [
        (["{", *["\n "] * 100], "length", ["whitespace-loop", "truncated"]),
        (["{", '"colour"', "   \n\n", ":"], "length", ["truncated"]),
        (["{", '"colour"'], "stop", ["truncated"]),
        (["the", " grass"], "stop", ["schema-ignored"]),
    ],
)
def test_a_reply_that_is_cut_short_says_why(send, texts, reason, codes):
    end = {"choices": [{"delta": {}, "finish_reason": reason}]}
    branch = send(chat(stream=True, stop=":"), lambda it: it.stream(*map(token, texts), end))
    assert [finding.code for finding in examine(branch)] == codes
    assert all("no way on" not in finding.message for finding in examine(branch))


def test_a_reply_with_no_listed_tokens_has_the_servers_count(send):
    choice = {"message": {"content": '{"colour": "gr'}, "finish_reason": "length"}
    answer = {"choices": [choice], "usage": {"completion_tokens": 12}}
    (finding,) = examine(send(chat(), lambda request: request.answer(answer)))
    assert "the limit of 12 tokens" in finding.message


def test_prose_is_a_sound_answer_to_an_offer_of_tools(send):
    branch = send({"messages": ASK, "tools": [TOOL]}, whole(content="Green."))
    assert branch.complete and examine(branch) == []


def test_a_refusal_that_no_table_knows_is_traced_and_mended(send, runner):
    def picky(request):
        if "minItems" in json.dumps(request.body):
            return request.answer({"error": {"message": "No."}}, 400)
        return whole(content="Done.")(request)

    bad = {
        "type": "object",
        "properties": {"a": {"type": "array", "items": {"type": "string"}, "minItems": 1}},
    }
    tools = [TOOL, {"type": "function", "function": {"name": "odd", "parameters": bad}}]
    (finding,) = examine(send({"messages": ASK, "tools": tools}, picky))
    assert '#/properties/a/minItems of the tool "odd"' in finding.message
    assert generate(runner, finding.remedy.request).text == "Done."


def test_an_unknown_model_is_not_blamed_on_the_schema(send):
    missing = {"error": {"message": "model 'x' not found"}}
    (finding,) = examine(send(chat(model="x"), lambda request: request.answer(missing, 404)))
    assert json.loads(api_request(finding.remedy.request).body) == chat(model="m")


def test_what_such_a_server_cannot_do_is_refused_with_the_reason(send, runner):
    branch = send(chat(), whole(content='{"colour": "red"}'))
    with pytest.raises(LabError, match="local model"):
        generate(runner, branch.request, Plan(branch, 1))
    with pytest.raises(LabError, match="Anthropic"):
        generate(runner, request_of({"system": "Be brief.", "messages": ASK}))
    with pytest.raises(LabError, match="takes no GBNF"):
        generate(runner, Request(Source('root ::= "a"'), "Hi"))


KEYS = st.sampled_from(
    [
        "choices",
        "delta",
        "message",
        "content",
        "logprobs",
        "top_logprobs",
        "bytes",
        "logprob",
        "token",
        "id",
        "tool_calls",
        "index",
        "function",
        "arguments",
        "output",
        "type",
        "error",
        "usage",
        "done",
        "stop",
        "finish_reason",
        "__verbose",
    ]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["a", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@settings(max_examples=100)
@given(st.dictionaries(KEYS, JUNK))
def test_an_answer_of_any_shape_is_read_without_failing(event):
    answer = ServerAnswer()
    answer.feed(b"data: " + json.dumps(event).encode())
    answer.close(500)
    assert answer.error and all(0 <= piece.chosen.probability <= 1 for piece in answer.pieces)


ORDER = {
    "type": "object",
    "properties": {"po_number": {"type": "string"}, "total": {"type": "integer"}},
    "required": ["total"],
}


@pytest.mark.parametrize(
    ("prompt", "reply", "codes"),
    [
        ("PO number 77, total 5.", '{"total": 5}', ["key-order"]),
        ("PO number 77, total 5.", '{"total": 5, "po_number": "77"}', []),
        ("PO 77, total 5.", '{"number": 1, "total": 5}', ["key-order"]),
        ("The total is 5.", '{"total": 5}', []),
    ],
)
def test_a_moved_key_that_the_prompt_speaks_of_is_missed(send, prompt, reply, codes):
    body = chat(ORDER) | {"messages": [{"role": "user", "content": prompt}]}
    found = examine(send(body, whole(content=reply)))
    assert [one.code for one in found] == codes
    assert all("#/properties/po_number" in one.message for one in found)


def test_a_moved_key_that_the_model_wanted_is_missed(send):
    # The engine's grammar has no optional key before the required ones.
    theirs = {"generation_settings": {"grammar": r'root ::= "{\"total\":5}"'}}
    events = token('{"'), token("total", "po"), token('":5}')
    end = {"choices": [{"delta": {}, "finish_reason": "stop"}], "__verbose": theirs}
    [found] = examine(send(chat(ORDER, stream=True), lambda it: it.stream(*events, end)))
    assert (found.code, found.step) == ("key-order", 1)
