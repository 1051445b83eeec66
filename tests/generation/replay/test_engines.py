"""Each request that fails on a real engine gets its true cause, and its remedy works there."""

import contextlib
import json
from dataclasses import replace

import pytest
from jsonschema import validate

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.doctor.examine import examine, succeeded
from gbnf_lab.doctor.fields import ReplyFields
from gbnf_lab.doctor.finding import Rank
from gbnf_lab.generation.control import Plan
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.replay.abilities import describe_triggers
from gbnf_lab.generation.replay.writing import as_schema_request
from gbnf_lab.generation.request import Request, Sampling
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.loading import load_model
from gbnf_lab.models.protocol import ModelOptions
from tests.production.samples import ASK, COLOUR, TOOL, case, chat, request_of
from tests.servers import OLLAMA_MODEL, OLLAMA_TOOL_MODEL, TOOL_TEMPLATE

pytestmark = pytest.mark.engines

SERVERS = ["vendored_server", "b9222_server", "ollama_server"]
INVOICE = case("invoice-request")
# These schemas set no length, so the small model is shown a reply that ends.
SHELF = chat(case("unanchored"), messages=[{"role": "user", "content": 'Copy: {"shelf": "B"}'}])
STOPS = chat(
    case("defs-not-at-root"), messages=[{"role": "user", "content": 'Copy: {"stops": ["a"]}'}]
)
ANY_EXAMPLE = [{"role": "user", "content": "Give an example as JSON."}]
SLUG = chat(case("lookahead"), messages=ANY_EXAMPLE)
PARCEL = chat(case("required-only"), messages=ANY_EXAMPLE)
# A cached prompt rounds differently, and so an earlier test could change a reply.
BRIEF = {"temperature": 0, "max_tokens": 60, "cache_prompt": False}


@pytest.fixture
def connect(request):
    with contextlib.ExitStack() as models:

        def runner_on(server):
            url = server if "://" in server else request.getfixturevalue(server)
            model = load_model(ModelOptions(server=url), lambda *_: None)
            return Runner(models.enter_context(contextlib.closing(model)))

        yield runner_on


def send(runner, body):
    return generate(runner, request_of({**BRIEF, **body, "model": OLLAMA_TOOL_MODEL}))


@pytest.mark.parametrize(
    ("server", "body", "code", "words"),
    [
        ("vendored_server", INVOICE, "repetition-loop", "vendor.vat_id"),
        ("b9222_server", INVOICE, "grammar-dropped", "#/properties/number/pattern"),
        ("ollama_server", INVOICE, "engine-refused", "#/properties/number/pattern"),
        ("vendored_server", chat(case("digit-class")), "schema-violation", "opens/pattern"),
        (
            "b9222_server",
            chat(case("digit-class"), stream=True),
            "grammar-dropped",
            "opens/pattern",
        ),
        ("b9222_server", chat(case("lookahead")), "grammar-dropped", "slug/pattern"),
        ("vendored_server", SLUG, "repetition-loop", "slug/pattern"),
        ("b9222_server", PARCEL, "truncated", "parcel/anyOf"),
        ("b9222_server", SHELF, "engine-refused", "shelf/pattern"),
        ("ollama_server", SHELF, "engine-refused", "shelf/pattern"),
        ("vendored_server", STOPS, "engine-refused", "items/$ref"),
        ("b9222_server", case("misplaced-request"), "schema-ignored", "json_schema.schema"),
        ("ollama_server", case("misplaced-request"), "schema-ignored", "json_schema.schema"),
        ("b9222_server", case("responses-request"), "schema-ignored", "text.format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_gets_its_cause_and_a_remedy_that_works(connect, server, body, code, words):
    runner = connect(server)
    failed = send(runner, body)
    cause = examine(failed)[0]
    assert (cause.code, words in cause.message) == (code, True), cause.message
    mended = generate(runner, cause.remedy.request)
    assert succeeded(mended, examine(mended)), (mended.text, examine(mended))
    validate(json.loads(mended.text), json.loads(cause.remedy.request.grammar.text))


@pytest.mark.parametrize(
    ("server", "name"),
    [
        ("vendored_server", "misplaced-request"),
        ("vendored_server", "responses-request"),
        ("vendored_server", "tools-request"),
        ("ollama_server", "responses-request"),
        ("ollama_server", "tools-request"),
    ],
)
def test_a_request_that_only_other_engines_fail_gets_no_finding(connect, server, name):
    branch = send(connect(server), {**case(name), "max_tokens": 400})
    assert branch.complete and examine(branch) == []


@pytest.mark.parametrize("server", SERVERS)
def test_a_request_with_no_schema_gets_no_finding(connect, server):
    branch = send(connect(server), {"messages": [{"role": "user", "content": "Say hello."}]})
    assert branch.complete and examine(branch) == []


def test_a_key_that_the_engine_moved_is_named(connect):
    runner = connect("b9222_server")
    ported = examine(send(runner, INVOICE))[0].remedy.request
    (finding,) = examine(generate(runner, ported))
    assert finding.code == "key-order" and "#/properties/po_number" in finding.message


def test_a_value_is_found_inside_the_engines_fence(connect):
    body = chat(case("endless-array"), messages=ANY_EXAMPLE, max_tokens=128)
    branch = send(connect("b9222_server"), body)
    assert branch.steps[0].text.startswith("```")
    assert ("words", 0) in ReplyFields(branch).locations


def test_a_full_context_is_not_taken_for_the_token_limit(connect, start_server):
    asking = [{"role": "user", "content": "Count: " + "1 " * 100}]
    body = {"messages": asking, "ignore_eos": True, "max_tokens": 999}
    finding = examine(send(connect(start_server("b9222", context=256)), body))[-1]
    assert "a full context (256 tokens" in finding.message and not finding.remedy


@pytest.mark.parametrize("flags", [("-v",), ()], ids=["revealed", "hidden"])
def test_the_tool_that_costs_all_their_grammar_is_named(connect, start_server, flags):
    runner = connect(start_server("b9222", "--chat-template-file", TOOL_TEMPLATE, *flags))
    cause = examine(send(runner, {**case("tools-request"), "max_tokens": 4}))[0]
    assert cause.code == "grammar-dropped"
    assert "add_note" in cause.message and "note/properties/body/maxLength" in cause.message
    after = examine(generate(runner, cause.remedy.request))
    assert all(finding.rank is not Rank.FAILURE for finding in after)


@pytest.mark.parametrize("name", ["unanchored", "digit-class"])
def test_a_fault_that_the_table_lacks_is_found_by_asking(connect, monkeypatch, name):
    monkeypatch.setattr("gbnf_lab.generation.replay.evidence.suspects", lambda _: [])
    odd = {"type": "function", "function": {"name": "odd", "parameters": case(name)}}
    body = {"messages": ASK, "tools": [TOOL, odd], "tool_choice": "required", "max_tokens": 4}
    culprit = send(connect("b9222_server"), body).exchange.culprit
    key = next(iter(case(name)["properties"]))
    assert (culprit.tool, culprit.pointer) == ("odd", f"#/properties/{key}/pattern")


@pytest.mark.parametrize("build", ["vendored", "ollama"])
def test_tools_that_the_template_leaves_out(connect, start_server, build):
    runner = connect("ollama_server" if build == "ollama" else start_server(build))
    request = request_of({**BRIEF, "model": OLLAMA_MODEL, "messages": ASK, "tools": [TOOL]})
    cause = examine(generate(runner, request))[0]
    assert cause.code == "tools-not-in-prompt"
    call = json.loads(generate(runner, cause.remedy.request).text)
    assert call["name"] == "paint_fence"
    validate(call["arguments"], COLOUR)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("server", SERVERS)
def test_a_healthy_request_is_explained_and_has_no_fault(connect, server, stream):
    branch = send(connect(server), chat(stream=stream))
    assert branch.complete and examine(branch) == []
    validate(json.loads(branch.text), COLOUR)
    assert ASK[0]["content"] in branch.prompt_text and "<|im_start|>" in branch.prompt_text
    assert branch.exchange.grammar_source == ("gbnf-lab" if "ollama" in server else "engine")
    assert any(step.overruled and step.expected for step in branch.steps)


def test_a_tool_call_is_explained_by_the_engines_grammar(connect):
    runner, body = connect("b9222_server"), {"messages": ASK, "tools": [TOOL], "stream": True}
    assert "<tool_call>" in describe_triggers(send(runner, {**body, "max_tokens": 2}))
    branch = send(runner, {**body, "tool_choice": "required", "parallel_tool_calls": False})
    assert branch.exchange.grammar_source == "engine" and not branch.misfit
    assert all(step.constrained for step in branch.steps)


def test_a_reply_is_rewound_under_the_engines_own_grammar(connect):
    runner = connect("b9222_server")
    base = send(runner, chat())
    at = next(at for at, step in enumerate(base.steps) if step.text == "green")
    forced = generate(runner, base.request, Plan(base, at, "red"))
    assert forced.complete and '"red"' in forced.text
    assert (forced.gbnf, forced.prompt_text) == (base.gbnf, base.prompt_text)
    assert '"green"' in generate(runner, base.request, Plan(forced, at)).text


@pytest.mark.parametrize("server", SERVERS[1:])
def test_a_schema_preset_can_be_sent_as_a_schema(connect, server):
    runner = connect(server)
    preset = Request(Source(json.dumps(COLOUR), Dialect.JSON), ASK[0]["content"])
    request = as_schema_request(replace(preset, sampling=Sampling(temperature=0)), runner.model)
    branch = generate(runner, request)
    assert branch.exchange.status == 200
    validate(json.loads(branch.text), COLOUR)
