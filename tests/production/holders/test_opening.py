"""What people hold opens as a preset, and only a file that is all grammar may be written."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.errors import LabError
from gbnf_lab.production.holders.curl import find_curl
from gbnf_lab.production.holders.logs import refused_grammars
from gbnf_lab.production.holders.pydantic_class import schema_of_class
from gbnf_lab.production.holders.python_strings import read_program
from gbnf_lab.production.limits import MAX_LOG_BYTES
from gbnf_lab.storage.library import open_grammar, open_target
from tests.production.samples import ASK, CASES, COLOUR, TOOL, case, chat

KEY = "sk-never-to-be-kept"
BODY = json.dumps(chat(messages=[{"role": "user", "content": 'It\'s $5 \\ "so"'}]), indent=1)
LOG = (CASES / "server.log").read_text()
LOGGED = LOG[LOG.index("json-array ::=") : LOG.index("\n2.37")]


@pytest.fixture
def opened(tmp_path):
    def write_and_open(name, text):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return open_target(str(tmp_path / name))

    return write_and_open


def is_never_written(preset):
    return preset.path is preset.grammar_file is preset.request_file is None


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (chat(), "/v1/chat/completions"),
        (case("responses-request"), "/v1/responses"),
        ({"prompt": "Hi", "json_schema": COLOUR}, "/completion"),
        ({"model": "m", "messages": ASK, "format": COLOUR}, "/api/chat"),
        ({"model": "m", "prompt": "Hi", "format": COLOUR}, "/api/generate"),
    ],
)
@pytest.mark.parametrize("name", ["request.json", "request.txt"])
def test_a_request_opens_with_its_schema_and_its_api(opened, tmp_path, name, body, path):
    preset = opened(name, "\ufeff" + json.dumps(body, indent=2).replace("\n", "\r\n"))
    assert (json.loads(preset.grammar.text), preset.original.path) == (COLOUR, path)
    assert (preset.request_file, preset.grammar_file) == (tmp_path / name, None)


def test_a_request_keeps_its_turns_and_sampling(opened):
    turns = [("system", "Be brief."), ("user", "A?"), ("assistant", "a"), ("user", "B?")]
    messages = [{"role": role, "content": text} for role, text in turns]
    body = {"messages": messages, "tools": [TOOL], "temperature": 0, "stop": "x", "seed": -1}
    preset = opened("r.json", json.dumps(body))
    assert [(one.role, one.content) for one in preset.request.messages] == turns
    assert (preset.sampling.temperature, preset.sampling.stop) == (0, ("x",))
    assert json.loads(preset.grammar.text) == [TOOL]


def test_a_request_in_another_notation_is_sent_as_json_and_not_saved_over(opened):
    preset = opened("r.json", repr(chat(stream=False)))
    assert json.loads(preset.original.body) == chat(stream=False)
    assert is_never_written(preset)


def test_a_request_with_no_grammar_runs_but_has_none_to_match(opened, tmp_path):
    assert opened("r.json", json.dumps({"messages": ASK})).request.grammar is None
    with pytest.raises(LabError, match="no schema, tools or grammar"):
        open_grammar(str(tmp_path / "r.json"))


@pytest.mark.parametrize(
    "data",
    [
        f"-d {shlex.quote(BODY)}",
        f"--data-raw={shlex.quote(BODY)} | jq .",
        "--json $'" + BODY.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'",
        '-d"' + BODY.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$") + '"',
        f"-d @- <<'EOF'\n{BODY}\nEOF",
        "--data-binary @body.json",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_curl_command_gives_its_body_and_never_its_key(opened, tmp_path, data, newline):
    (tmp_path / "body.json").write_text(BODY)
    script = f"""#!/bin/sh
curl -s 'https://me:{KEY}@example.test/api/chat?key={KEY}' \\
  -H "Authorization: Bearer {KEY}" \\
  {data}
"""
    preset = opened("call.sh", script.replace("\n", newline))
    assert json.loads(preset.original.body) == json.loads(BODY)
    assert preset.original.path == "/api/chat"
    assert KEY not in repr(preset) and is_never_written(preset)


def test_a_body_file_that_cannot_be_one_is_named(opened):
    with pytest.raises(LabError, match="No such file"):
        opened("call.sh", f"curl http://h -d @{'a' * 300}")


def test_a_tool_that_speaks_of_curl_is_still_a_tool(opened):
    tools = [{"name": "get", "description": "As in: x | curl -d '{}'", "inputSchema": COLOUR}]
    assert json.loads(opened("tools.json", json.dumps(tools, indent=1)).grammar.text) == tools


@pytest.mark.parametrize(
    "log",
    [
        LOG,
        "srv  load: ready\n" + LOG * 3,
        "".join(f"llama-1  | {line}" for line in LOG.splitlines(keepends=True)),
        "".join(f"Jan  4 10:00:00 box llama[7]: {x}\n" for x in LOG.splitlines() if x),
    ],
    ids=["plain", "repeated", "compose", "journal"],
)
def test_a_log_gives_the_grammar_that_was_refused(opened, log):
    preset = opened("server.log", b"token \xe2\x82\n" + log.encode())
    assert (preset.grammar.text, preset.grammar.dialect) == (LOGGED, Dialect.GBNF)
    assert is_never_written(preset)


def test_a_log_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.log").open("wb") as file:
        file.truncate(MAX_LOG_BYTES + 1)
    with pytest.raises(LabError, match="over the limit"):
        open_target(str(tmp_path / "big.log"))


def test_a_grammar_in_a_program_opens_as_python_passes_it_on(opened):
    preset = opened("a.py", 'é = 1; G = ("root ::= a\\n"  # "x"\n  r\'a ::= "\\n"\')\n1 / 0\n')
    assert preset.grammar.text == 'root ::= a\na ::= "\\n"'
    assert is_never_written(preset)


@pytest.mark.parametrize("name", ["notes.md", "main.cpp"])
def test_a_grammar_under_another_kind_of_name_is_not_written(opened, name):
    assert is_never_written(opened(name, 'root ::= "a"\n'))


def test_a_class_is_run_only_when_it_is_named(opened, tmp_path):
    program = (CASES / "invoice.py").read_text() + "\nprint('noise')\nopen(__file__ + 'ran', 'w')\n"
    with pytest.raises(LabError, match=r"m\.py:Invoice"):
        opened("m.py", program)
    with pytest.raises(LabError, match="No such file"):
        opened("p.yaml", "grammar_file: m.py:Invoice\n")
    assert not (tmp_path / "m.pyran").exists()
    preset = open_target(f"{tmp_path / 'm.py'}:Invoice")
    sent = case("invoice-request")["response_format"]["json_schema"]["schema"]
    assert json.loads(preset.grammar.text) == sent and is_never_written(preset)


@pytest.mark.parametrize(
    ("program", "cause"),
    [("import nowhere", "virtual environment"), ("A = 1", "not a Pydantic"), ("", "defines no A")],
)
def test_a_class_that_cannot_be_had_says_why(tmp_path, program, cause):
    (tmp_path / "m.py").write_text(program)
    with pytest.raises(LabError, match=cause):
        open_target(f"{tmp_path / 'm.py'}:A")


def test_a_class_in_hand_gives_its_schema():
    from tests.production.cases.invoice import Line

    assert schema_of_class(Line)["required"] == ["description", "quantity", "unit_price"]
    with pytest.raises(LabError, match="not a Pydantic model"):
        schema_of_class(dict)


@settings(max_examples=60)
@given(st.text(min_size=1).filter(lambda text: text[0] not in "@$"))
def test_a_quoted_body_comes_back_whole(text):
    assert find_curl(f"curl http://h -d {shlex.quote(text)}").body.text == text


@settings(max_examples=60)
@given(st.text(), st.sampled_from([repr, ascii]))
def test_a_python_string_is_read_as_python_reads_it(text, spell):
    (string,) = read_program(f"G = {spell('root ::= ' + text)}").grammars
    assert string.received.text == "root ::= " + text


@settings(max_examples=60)
@given(st.integers(0, len(LOG)), st.integers(0, 200), st.text(max_size=5))
def test_what_is_taken_from_a_damaged_log_stands_where_it_is_said_to(start, length, inserted):
    log = LOG[:start] + inserted + LOG[start + length :]
    for grammar in refused_grammars(log):
        assert "".join(log[grammar.origin(at)] for at in range(len(grammar.text))) == grammar.text
