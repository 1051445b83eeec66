import json

import httpx
import pytest

from gbnf_lab.convert.schema.validate import violations
from gbnf_lab.production.engines.judging import FaultFinder
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Effect, Quirk
from gbnf_lab.production.port.rewriting import port_schema
from tests import oracle
from tests.models.tiny import write_model
from tests.production.engines.examples import (
    EXAMPLES,
    INTEGER,
    STRING,
    TOOL_EXAMPLES,
    many_keys,
    pattern,
    record,
)
from tests.real_engines import as_tools, real_engines
from tests.servers import TOOL_TEMPLATE, running_server

FAILURES = {Effect.CRASHES: "crashes", Effect.REFUSES: "refuses", Effect.DROPS: "unloadable"}
each_row = pytest.mark.parametrize("quirk", EXAMPLES, ids=lambda quirk: quirk.name)


@pytest.fixture(scope="module")
def engines():
    with real_engines() as started:
        yield started


def tool_faults(schemas, engine):
    finder = FaultFinder([engine])
    return [fault for n, one in enumerate(schemas) for fault in finder.faults(one, f"tool{n}")]


def test_every_row_has_an_example():
    assert {*EXAMPLES, *TOOL_EXAMPLES} == set(Quirk)


@each_row
def test_a_quirk_is_found_for_the_engines_that_have_it(quirk):
    faults = FaultFinder().faults(EXAMPLES[quirk].schema)
    assert {fault.engine for fault in faults if fault.quirk is quirk} == quirk.effects.keys()


def test_the_examples_texts_are_what_they_claim():
    for quirk, (schema, invalid, valid) in EXAMPLES.items():
        if invalid and quirk is not Quirk.WEB_REFERENCE:
            assert violations(json.dumps(schema), invalid), quirk
        assert not (valid and violations(json.dumps(schema), valid)), quirk


@pytest.mark.engines
@pytest.mark.parametrize("name", Engine)
@each_row
def test_a_cell_is_what_the_real_engine_does(engines, quirk, name):
    schema, invalid, valid = EXAMPLES[quirk]
    effects = {fault.effect for fault in FaultFinder([name]).faults(schema)}
    expected = next((failure for one, failure in FAILURES.items() if one in effects), None)
    hangs = quirk is Quirk.STRAY_BRACKET and expected
    answer = engines[name].schema(schema, with_grammar=bool(invalid or valid), hangs=hangs)
    # The vendored server answers a grammar that it cannot load with an error, too.
    is_refusal = name is Engine.LLAMA_CPP and answer.failure == "unloadable"
    assert ("refuses" if is_refusal else answer.failure) == expected
    effect = quirk.effects.get(name)
    if expected or (effects and not effect):
        return
    if invalid and effect in (Effect.IGNORES, None):
        assert oracle.accepts(answer.grammar, invalid) == bool(effect)
    if valid and effect is not Effect.IGNORES:
        assert oracle.accepts(answer.grammar, valid) == (not effect)
    assert not effect or (invalid if effect is Effect.IGNORES else valid)


@pytest.mark.engines
@pytest.mark.parametrize("name", Engine)
def test_every_example_is_taken_after_port(engines, name):
    for quirk, example in EXAMPLES.items():
        ported, _ = port_schema(example.schema)
        assert not engines[name].schema(ported, with_grammar=False).failure, quirk


@pytest.mark.engines
@pytest.mark.parametrize("name", Engine)
def test_the_limits_are_where_the_engines_have_them(engines, name):
    items = {"type": "array", "items": INTEGER}
    for schema in (
        *(STRING | {"maxLength": count} for count in (256, 1999, 2000)),
        *(items | {"maxItems": count} for count in (256, 257, 1998, 1999, 2001, 2002)),
        *(items | {"minItems": count} for count in (2000, 2001)),
        *(pattern(f"^(a{{0,1000}}b{{0,{count}}})?$") for count in (998, 999, 1000)),
        pattern("^((a{0,254}))$"),
        pattern("^((a{0,255}))$"),
        many_keys(45),
    ):
        fails = any(fault.effect.is_failure for fault in FaultFinder([name]).faults(schema))
        assert bool(engines[name].schema(schema, with_grammar=False).failure) == fails, schema


@pytest.mark.engines
@pytest.mark.parametrize("name", Engine)
def test_tools_break_the_engines_that_are_named(engines, name):
    for schema in (
        *TOOL_EXAMPLES[Quirk.TOOL_FIELD],
        record(a=record(b=STRING | {"maxLength": 2000})),
        record(a=pattern(r"^\d$")),
        record(a={"anyOf": [STRING | {"description": 5}]}),
        record(a={"type": "array", "items": True}),
        record(a=STRING) | {"type": ["object", "null"]},
    ):
        fails = any(fault.effect.is_failure for fault in tool_faults([schema], name))
        assert bool(engines[name].tools(as_tools([schema])).failure) == fails, schema
        assert not engines[name].tools(as_tools([port_schema(schema, "tool0")[0]])).failure


@pytest.mark.engines
@pytest.mark.parametrize(
    ("name", "build"), [(Engine.LLAMA_CPP, "vendored"), (Engine.B9222, "b9222")]
)
def test_a_server_keeps_only_one_definition_of_a_name(tmp_path, name, build):
    schemas = TOOL_EXAMPLES[Quirk.NAME_IN_OTHER_TOOL]
    assert [fault.quirk for fault in tool_faults(schemas, name)] == [Quirk.NAME_IN_OTHER_TOOL]
    finder = FaultFinder()
    ported = [port_schema(one, f"tool{n}", finder)[0] for n, one in enumerate(schemas)]
    body = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1, "verbose": True}
    body["logit_bias"] = [[oracle.FIRST_BYTE_TOKEN + ord("a"), 1000]]
    model = write_model(tmp_path / "tiny.gguf", "llama")
    longer = ("--override-kv", "llama.context_length=int:2048")
    with running_server(build, model, "--chat-template-file", TOOL_TEMPLATE, "-v", *longer) as url:
        for parameters, definitions in ((schemas, 1), (ported, 2)):
            sent = body | {"tools": as_tools(parameters)}
            reply = httpx.post(f"{url}/v1/chat/completions", json=sent, timeout=60, trust_env=False)
            grammar = reply.json()["__verbose"]["generation_settings"]["grammar"]
            assert ("111" in grammar) + ("222" in grammar) == definitions
