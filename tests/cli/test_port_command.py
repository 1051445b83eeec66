import json

SCHEMA = {"type": "string", "pattern": r"^(?!0)\d+$"}


def test_the_result_goes_to_stdout_and_the_loosenings_to_stderr(lab, file):
    result = lab("port", file("schema.json", "\ufeff" + json.dumps(SCHEMA) + "\r\n"))
    assert (result.status, result.json) == (0, {"type": "string", "pattern": "^[0-9]+$"})
    assert "#/pattern loses its lookarounds" in result.err


def test_for_one_engine_only_what_it_needs_is_changed(lab):
    schema = {"type": "string", "maxLength": 400}
    assert lab("port", "-", "--engine", "llama.cpp@9222", stdin=json.dumps(schema)).json == schema
    assert "anyOf" in lab("port", "-", stdin=json.dumps(schema)).json


def test_stdin_is_read(lab):
    assert lab("port", "-", stdin=json.dumps(SCHEMA)).json["pattern"] == "^[0-9]+$"


def test_a_grammar_is_refused(lab, file):
    result = lab("port", file("a.gbnf", 'root ::= "a"\n'))
    assert (result.status, result.out) == (2, "")
