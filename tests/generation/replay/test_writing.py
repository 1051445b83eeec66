"""A request that is read and written again has the user's edits, and no other change."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.generation.replay.reading import read_request
from gbnf_lab.generation.replay.settings import with_sampling
from gbnf_lab.generation.replay.writing import api_request
from gbnf_lab.generation.request import Mode, Sampling
from gbnf_lab.models.protocol import Message, Reasoning
from gbnf_lab.production.requests.apis import Api
from gbnf_lab.production.requests.body import text_with
from tests.production.samples import ASK, COLOUR, TOOL, case, chat, request_of

IMAGE = {"type": "image_url", "image_url": {"url": "data:,x"}}
CALL = {"id": "1", "type": "function", "function": {"name": "paint_fence", "arguments": "{}"}}
BODIES = {
    "chat": chat(model="m", user="me", max_completion_tokens=9, logit_bias={"7": -2}),
    "misplaced": case("misplaced-request"),
    "responses": case("responses-request"),
    "completion": {"prompt": "Hi", "grammar": 'root ::= "a"', "n_predict": -1},
    "ollama": {"model": "m", "messages": ASK, "format": "json", "options": {"num_ctx": 99}},
    "generate": {"model": "m", "prompt": "Hi", "system": "Be brief.", "format": COLOUR},
    "tools": {
        "messages": [
            *ASK,
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "1", "content": "done"},
        ],
        "tools": [TOOL],
    },
}
NUMBER = Source('{\n  "type": "integer"\n}\n', Dialect.JSON)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text('a"é\n', max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abcd"), inner),
    max_leaves=12,
)
OBJECTS = st.dictionaries(st.sampled_from("abcd"), VALUES)


def sent(request):
    return json.loads(api_request(request).body)


@pytest.mark.parametrize("name", BODIES)
def test_with_no_edit_the_body_is_as_it_was_written(name):
    text = json.dumps(BODIES[name], indent=3).replace("\n", "\r\n") + "\n\n"
    assert api_request(request_of(text)).body == text


@pytest.mark.parametrize("name", BODIES)
def test_edits_are_read_back(name):
    request = request_of(BODIES[name])
    sampling = replace(request.sampling, seed=1, max_tokens=5, logit_bias=("3+1.5", "no-inf"))
    edited = replace(request, prompt="Other", sampling=sampling, grammar=NUMBER)
    again = read_request(api_request(edited))
    assert (again.messages, again.sampling, again.grammar) == (edited.messages, sampling, NUMBER)
    assert read_request(api_request(replace(request, grammar=None))).grammar is None


def test_a_whole_number_may_have_a_point():
    assert request_of(chat(max_tokens=20.0)).sampling.max_tokens == 20


def test_an_edit_changes_only_its_own_place():
    text = json.dumps(case("invoice-request"), indent=4)
    request = request_of(text)
    grammar = replace(request.grammar, text=request.grammar.text.replace("\\\\d", "[0-9]"))
    assert api_request(replace(request, grammar=grammar)).body == text.replace("\\\\d", "[0-9]")


def test_an_image_outlives_an_edit_and_a_further_turn():
    shown = {"role": "user", "name": "me", "content": [{"type": "text", "text": "What?"}, IMAGE]}
    request = request_of(chat(messages=[shown]))
    edited = sent(replace(request, prompt="Who?"))["messages"]
    assert edited == [{**shown, "content": [{"type": "text", "text": "Who?"}, IMAGE]}]
    history = (Message("user", "What?"), Message("assistant", "A dot."))
    later = sent(replace(request, history=history, prompt="Why?"))["messages"]
    assert later == [
        shown,
        {"role": "assistant", "content": "A dot."},
        {**ASK[0], "content": "Why?"},
    ]


def test_a_tool_list_of_another_shape_is_sent_in_the_apis_own():
    listed = Source(json.dumps([{"name": "paint_fence", "inputSchema": COLOUR}]), Dialect.JSON)
    assert sent(replace(request_of(chat()), grammar=listed)) == {"messages": ASK, "tools": [TOOL]}


@pytest.mark.parametrize(
    ("name", "added"),
    [("chat", {"chat_template_kwargs": {"enable_thinking": False}}), ("ollama", {"think": False})],
)
def test_reasoning_is_switched_as_each_api_does(name, added):
    request = request_of(BODIES[name])
    quiet = replace(request, templating=replace(request.templating, reasoning=Reasoning.OFF))
    assert sent(quiet) == BODIES[name] | added


@pytest.mark.parametrize("edit", [{"grammar": Source('root ::= "a"')}, {"mode": Mode.RAW}])
def test_an_edit_that_the_api_cannot_say_is_refused(edit):
    with pytest.raises(LabError, match="Not possible"):
        api_request(replace(request_of(BODIES["ollama"]), **edit))


@settings(max_examples=100)
@given(OBJECTS, OBJECTS, st.sampled_from([None, 2]))
def test_any_value_can_be_written_over_any_other(old, new, indent):
    assert json.dumps(json.loads(text_with(json.dumps(old, indent=indent), new))) == json.dumps(new)


def test_a_certain_token_is_not_sent_as_a_banned_one():
    biases = Sampling(logit_bias=("3+inf", "4-inf", "5+1e-05"))
    assert with_sampling(Api.CHAT, {}, biases)["logit_bias"] == [[3, 1e4], [4, False], [5, 1e-5]]
