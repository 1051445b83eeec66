import json

SCHEMA = {"type": "string", "pattern": r"^(?!0)\d+$"}


def test_the_result_goes_to_stdout_and_the_loosenings_to_stderr(lab, file):
    result = lab("port", file("schema.json", "\ufeff" + json.dumps(SCHEMA) + "\r\n"))
    assert (result.status, result.json) == (0, {"type": "string", "pattern": "^[0-9]+$"})
    assert "#/pattern loses its lookarounds" in result.err


def test_stdin_is_read(lab):
    assert lab("port", "-", stdin=json.dumps(SCHEMA)).json["pattern"] == "^[0-9]+$"


def test_a_grammar_is_refused(lab, file):
    result = lab("port", file("a.gbnf", 'root ::= "a"\n'))
    assert (result.status, result.out) == (2, "")
