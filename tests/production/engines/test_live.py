import json

import httpx
import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.production.engine_report import diagnose_for
from gbnf_lab.production.engines.live import diagnose_live, with_live
from tests.production.engines.examples import INTEGER, STRING, pattern, record, whole
from tests.real_engines import as_tools


def ask(url, value):
    def post(path, body):
        reply = httpx.post(url + path, json=body, timeout=60, trust_env=False)
        return reply.status_code, reply.json() if reply.text.startswith("{") else None

    return diagnose_live(Source(json.dumps(value), Dialect.JSON), post)


def test_a_schema_that_could_hang_the_server_is_not_sent(mock_server):
    [warning] = ask(mock_server.url, pattern("^a]$"))
    assert "not sent" in warning.message
    assert mock_server.requests == []


def test_a_failure_is_reported_once_with_its_fix_and_other_engines_are_left_out(mock_server):
    schema = whole(a=pattern(r"^\d$"), b=INTEGER | {"minimum": 1})
    dropped = {"content": "x", "generation_settings": {"grammar": 'root ::= "\\d"'}}
    mock_server.routes["/completion"] = lambda request: request.answer(dropped)
    predicted = diagnose_for(Source(json.dumps(schema), Dialect.JSON))
    unenforced, error = with_live(predicted, ask(mock_server.url, schema))
    assert unenforced.engines == ("llama.cpp",)
    assert (error.severity, error.fix.title) == ("error", "Write ^[0-9]$")


@pytest.mark.engines
def test_a_value_that_slips_through_and_one_that_cannot_be_written(vendored_server):
    schema = record(note=STRING, total={"type": "number", "minimum": 0}) | {"required": ["total"]}
    found = ask(vendored_server, schema)
    admitted = next(one for one in found if one.code == "not-enforced")
    assert '{"total":-' in admitted.message
    assert 'fails "minimum"' in admitted.message
    unwritten = next(one for one in found if one.code == "cannot-write")
    assert '{"note":"","total":' in unwritten.message


@pytest.mark.engines
def test_a_schema_that_the_server_gets_right_has_nothing_to_show(vendored_server, b9222_server):
    schema = whole(name=STRING, age=INTEGER | {"minimum": 0, "maximum": 130}, kind={"enum": ["a"]})
    assert ask(vendored_server, schema) == ask(b9222_server, schema) == []


@pytest.mark.engines
def test_the_tools_that_the_server_refuses_or_drops_are_named(b9222_server):
    tools = as_tools([whole(a=STRING), whole(a=pattern(r"^\d$")), whole(a=pattern("a"))])
    dropped, refused = ask(b9222_server, tools)
    assert (dropped.tool, dropped.code) == ("tool1", "grammar-dropped")
    assert (refused.tool, refused.code) == ("tool2", "engine-refused")
    assert "must start with" in refused.message
    assert dropped.pointer == refused.pointer == "#/properties/a/pattern"
    assert r"uses \d" in dropped.message


@pytest.mark.engines
def test_ollama_is_said_to_show_no_grammar(ollama_server):
    with pytest.raises(LabError, match="use --engine"):
        ask(ollama_server, STRING)
