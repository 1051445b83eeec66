"""The public API, and the examples in its manual."""

import doctest
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

import gbnf_lab

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def test_the_manuals_examples(model_path):
    result = doctest.testfile(str(PAGE), False, globs={"model_file": str(model_path)})
    assert (result.failed, result.attempted > 15) == (0, True)


def test_grammars_are_handled_without_the_heavy_libraries():
    program = """
import sys, gbnf_lab
assert gbnf_lab.match({"type": "integer"}, "1") and gbnf_lab.check({"type": "integer"})
print(*{"textual", "typer", "llama_cpp", "pydantic"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == []


def test_a_logits_processor_leaves_its_programs_log_alone(model_path):
    program = """
import sys, llama_cpp, gbnf_lab
llm, lines = llama_cpp.Llama(sys.argv[1], verbose=False), []
log = llama_cpp.llama_log_callback(lambda _, text, __: lines.append(text))
llama_cpp.llama_log_set(log, None)
gbnf_lab.logits_processor(llm, 'root ::= "a"')
lines.clear()
llama_cpp.llama_perf_context_print(llm.ctx)
print(b"load time" in b"".join(lines))"""
    assert subprocess.check_output([sys.executable, "-c", program, model_path]).split() == [b"True"]


def test_a_file_is_a_grammar(tmp_path):
    (file := tmp_path / "word.regex").write_text("/^[a-c]+$/i\n")
    assert [bool(gbnf_lab.match(file, text)) for text in ("aBc", "d")] == [True, False]
    assert gbnf_lab.check(file).ok


def test_a_text_that_only_the_schema_refuses_is_no_match():
    result = gbnf_lab.match(
        {"type": "array", "items": {"type": "integer"}, "uniqueItems": True}, "[1,1]"
    )
    assert (bool(result), result.verdict) == (False, "invalid")


def test_porting_says_where_it_loosens():
    with pytest.warns(UserWarning, match="#/pattern"):
        ported = gbnf_lab.port({"type": "string", "pattern": "^(?!a)[a-z]+$"})
    assert gbnf_lab.match(ported, '"ab"')


def test_a_tools_parameters_can_be_a_class():
    class Lamp(BaseModel):
        lit: bool

    tools = [{"type": "function", "function": {"name": "switch", "parameters": Lamp}}]
    assert gbnf_lab.match(tools, '{"name": "switch", "arguments": {"lit": true}}')


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gbnf_lab.match("root ::= .", b"a"), "not bytes"),
        (lambda: gbnf_lab.check(7), "not int"),
        (lambda: gbnf_lab.check({"enum": [{1}]}), "cannot be written as JSON"),
        (lambda: gbnf_lab.check("root ::= .", engine="vllm"), "must be llama.cpp or"),
        (lambda: gbnf_lab.to_gbnf("root ::= x"), "line 1, column 10"),
        (lambda: gbnf_lab.Lab().run("root ::= .", "Hi", temprature=0), "Did you mean temperature"),
        (lambda: gbnf_lab.Lab().run("root ::= .", "Hi", top_p=2), "from 0 to 1"),
        (lambda: gbnf_lab.Lab("a.gguf", server="http://localhost:1"), "not both"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(gbnf_lab.LabError, match=message):
        call()
