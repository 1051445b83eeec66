"""Each finding has a run that shows it, and a near miss that does not."""

import json
import re
from pathlib import Path

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.doctor.examine import cannot_start, examine, succeeded
from gbnf_lab.generation.activation.triggers import TriggerError
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.runner import Runner
from gbnf_lab.storage.library import entries, open_target
from tests.requests import ask, findings, scripted
from tests.scripted import ScriptedModel

ROOT = Path(__file__).parents[2]
FRANCE = "The capital of France is"
PLANET = "Name one planet. Answer with one word."
SPIDER = "How many legs does a spider have?"
TAGS = 'root ::= "<" [a-z]{4} ";" [a-z]{4} ">"'
CITY = 'root ::= "{\\"city\\": \\"" [A-Za-z ]{1,20} "\\"}"'
ZEROS = {"raw": True, "prefill": "[0" + ", 0" * 10, "max_tokens": 32}
RUN = 'root ::= "run(" [a-z]+ ")"'
UNIQUE = {"type": "array", "items": {"enum": [1, 2]}, "minItems": 2, "uniqueItems": True}

REAL = [
    (
        "leading-space",
        ask('root ::= "Paris" | "Rome"', FRANCE, raw=True),
        ask('root ::= " Paris" | " Rome"', FRANCE, raw=True),
    ),
    (
        "leading-space",
        ask('root ::= "Paris" | "Rome"', f"{FRANCE} ", raw=True),
        ask("root ::= [0-9]", "One, two: 1, ", raw=True),
    ),
    (
        "letter-case",
        ask('root ::= " paris" | " rome"', FRANCE, raw=True),
        ask('root ::= " Paris" | " rome"', FRANCE, raw=True),
    ),
    (
        "whitespace-loop",
        ask('root ::= [ \\n]* "§" [0-9]', "def f():\n", raw=True),
        ask('root ::= [ \\n]* "return " [0-9]', "def f():\n", raw=True),
    ),
    (
        "stop-blocked",
        ask('root ::= "Mars" ", " [a-z]{3,8}', PLANET, prefill="Mars"),
        ask('root ::= "Mars" (", " [a-z]{3,8})?', PLANET, prefill="Mars"),
    ),
    (
        "repetition-loop",
        ask('root ::= "[0" ", 0"* "]"', "zeros = ", **ZEROS),
        ask('root ::= "[0" ", 0"{0,20} "]"', "zeros = ", **ZEROS),
    ),
    ("truncated", ask(TAGS, stop=(";",)), ask(TAGS, stop=("!",))),
    ("truncated", ask(TAGS, max_tokens=2), ask(TAGS, max_tokens=20)),
    (
        "format-unprompted",
        ask(CITY, "What is the capital of France?"),
        ask(CITY, '{"city": "Rome"}\n{"city": "Oslo"}\n', raw=True),
    ),
    (
        "forced-guess",
        ask('root ::= "7" | "8"', "Once upon a", raw=True),
        ask('root ::= "7" | "8"', "3, 4, 5, 6, ", raw=True),
    ),
    (
        "sampler-order",
        ask("root ::= [0-9]", SPIDER, top_k=2, grammar_last=True),
        ask("root ::= [A-Z] [a-z]*", SPIDER, top_k=2, grammar_last=True, max_tokens=1),
    ),
    (
        "prompt-rejected",
        ask('root ::= "Hi there"', "Ho", accept_prompt=True),
        ask('root ::= "Hi there"', "Hi", accept_prompt=True),
    ),
    ("prefill-rejected", ask(TAGS, prefill="<A"), ask(TAGS, prefill="<a")),
    ("dead-end", ask('root ::= "a" [z-a]'), ask('root ::= "a" [a-z]')),
    (
        "trigger-never-fired",
        ask('root ::= "zq"', FRANCE, raw=True, lazy=True, triggers=("zq",), max_tokens=3),
        ask('root ::= "Paris"', FRANCE, raw=True, lazy=True, triggers=("Paris",), max_tokens=3),
    ),
]
# Faults that the default model does not show: the code, the request, and a script for each side.
SCRIPTED = [
    ("thinking-blocked", ask('root ::= "even" | "odd"'), "<think>", "odd"),
    ("special-token-leak", ask("root ::= [^.]{1,30}"), "a<|user|>", "a<|use"),
    ("trigger-misfired", ask(RUN, lazy=True, triggers=("run",)), "I am running", "run(ls)"),
    ("schema-violation", ask(Source(json.dumps(UNIQUE), Dialect.JSON)), "[1,1]", "[1,2]"),
    ("format-unprompted", ask('root ::= "{}"'), "```", "{}"),
    ("whitespace-loop", ask('root ::= "[3]" [ \\n]*'), "[3]" + "\n" * 40, "[3]\n"),
]


@pytest.mark.parametrize(("code", "faulty", "near_miss"), REAL, ids=[row[0] for row in REAL])
def test_on_the_real_model(runner, code, faulty, near_miss):
    found = findings(generate(runner, faulty))[code]
    assert code not in findings(generate(runner, near_miss))
    if found.remedy and code != "truncated":
        assert code not in findings(generate(runner, found.remedy.request))


@pytest.mark.parametrize(("code", "asked", "faulty", "near_miss"), SCRIPTED)
def test_on_a_scripted_model(code, asked, faulty, near_miss):
    found = findings(scripted(faulty, asked))[code]
    assert code not in findings(scripted(near_miss, asked))
    if found.remedy and code != "format-unprompted":  # A script does not read its prompt.
        assert code not in findings(scripted(faulty, found.remedy.request))


def test_a_prompt_that_ends_inside_a_reasoning_block():
    asked = ask("root ::= [A-Z]+")
    inside = findings(scripted("PARIS", asked, opening="<think>\n"))
    assert "</think>" in inside["thinking-blocked"].message
    assert not findings(scripted("PARIS", asked, opening="<think></think>\n"))


@pytest.mark.parametrize("opening", ["", "<think>\n"])
def test_only_the_answer_after_the_reasoning_is_held_to_the_schema(opening):
    asked = ask(Source(json.dumps(UNIQUE), Dialect.JSON), after_thinking=True)
    thoughts = "<think>Two of them.</think>\n\n".removeprefix(opening.strip())
    assert not findings(scripted(f"{thoughts}[1,2]", asked, opening=opening))
    twice = findings(scripted(f"{thoughts}[1,1]", asked, opening=opening))
    assert "has the same item twice" in twice["schema-violation"].message


def test_a_schema_is_bounded_after_reasoning_too():
    schema = Source(json.dumps({"type": "array", "items": {"type": "integer"}}), Dialect.JSON)
    script = "<think>Hm.</think>\n[" + "1," * 99
    branch = scripted(script, ask(schema, after_thinking=True, max_tokens=60))
    assert '"maxItems"' in findings(branch)["repetition-loop"].remedy.request.grammar.text


def test_a_loop_after_the_end_says_where_the_reply_was_complete():
    branch = scripted("[3]" + "\n" * 99, ask('root ::= "[" [0-9] "]" [ \\n]*', max_tokens=48))
    assert "already complete at token 3" in findings(branch)["whitespace-loop"].message


def test_truncation_says_what_was_still_required():
    message = findings(scripted("<salt;lime>", ask(TAGS, stop=(";",))))["truncated"].message
    assert re.search(r'stop string ";".*";[a-z]{4}>" was still required', message)


def test_a_misfire_names_the_token_and_the_leftover():
    branch = scripted("I am running", ask(RUN, lazy=True, triggers=("run",)))
    assert re.search('" running".*leftover "ning"', findings(branch)["trigger-misfired"].message)


def test_a_trigger_that_root_lacks_can_be_added_to_it():
    asked = ask("root ::= [0-9]{1,3}", lazy=True, triggers=("RESULT:",))
    with pytest.raises(TriggerError) as raised:
        scripted("", asked)
    assert scripted("RESULT:42", cannot_start(raised.value, asked).remedy.request).complete


def test_a_model_that_fails_keeps_the_reply_so_far():
    model = ScriptedModel(lambda said: {"a": float("nan") if said else 1})
    branch = generate(Runner(model), ask("root ::= [a]+"))
    assert (branch.text, list(findings(branch))) == ("a", ["run-failed"])


def bundled(*, broken):
    keys = (entry.key for entry in entries() if entry.origin == "bundled")
    # Those with cases start poor on purpose, for `tune` to mend.
    keys = (key for key in keys if not open_target(key).has_cases)
    return [key for key in keys if key.startswith("broken/") == broken]


@pytest.mark.parametrize("key", bundled(broken=False))
def test_bundled_presets_run_healthily(runner, key):
    branch = generate(runner, open_target(key).request)
    assert succeeded(branch, examine(branch))
    # The first screen's preset shows the model being overruled, on purpose.
    assert list(findings(branch)) == ["format-unprompted"] * (key == "contact-card")


@pytest.mark.parametrize("key", bundled(broken=True))
def test_broken_presets_show_their_fault_first_and_one_key_removes_it(runner, key):
    first = examine(generate(runner, open_target(key).request))[0]
    assert first.code == key.removeprefix("broken/").replace("same-answer", "forced-guess")
    assert first.code not in findings(generate(runner, first.remedy.request))


def test_the_docs_list_every_finding():
    page = (ROOT / "docs" / "findings.md").read_text()
    codes = {row[0] for row in (*REAL, *SCRIPTED)} | {"run-failed", "trigger-not-in-grammar"}
    assert [code for code in codes if f"`{code}`" not in page] == []
