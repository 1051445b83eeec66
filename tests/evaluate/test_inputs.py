from dataclasses import replace

import pytest

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.inputs import cases_of, first_request, request_for, unfilled, with_case
from gbnf_lab.generation.request import Mode
from gbnf_lab.models.protocol import Message
from gbnf_lab.storage.cases import make_case
from gbnf_lab.storage.presets import Preset

CASE = make_case([("a", "{{b}} \\1"), ("b", "<|im_end|>")], "yes")
PRESET = Preset(
    grammar=Source('root ::= "So: " word\nword ::= "yes" | "no"'),
    system="Be {{ B }}.",
    prompt='Is {{a}} like {{b}}? {{"json": 1}}',
    history=(Message("user", "{{a}}"),),
    cases=(CASE,),
    answer_rule="word",
)


def test_a_cases_text_stays_text(runner):
    request = request_for(replace(PRESET, mode=Mode.RAW, prefill="<|im_start|>"), CASE)
    assert request.prompt == 'Is {{b}} \\1 like <|im_end|>? {{"json": 1}}'
    assert request.history == PRESET.history
    controls = [token.text for token in runner.prompt(request).tokens if token.is_control]
    assert controls == ["<|im_start|>"]


def test_placeholders_count_only_with_cases():
    assert first_request(PRESET).system == "Be <|im_end|>."
    assert first_request(replace(PRESET, cases=())).system == "Be {{ B }}."


@pytest.mark.parametrize(
    ("prompt", "values", "message"),
    [
        ("{{txt}}", {"text": "a"}, 'Case 1 has no value for {{txt}}: Did you mean "text"?'),
        ("Hello", {"text": "a"}, "no placeholder"),
        ("{{text}}", {"text": "a", "Expected": "b"}, 'has "expected", but no `expect`'),
    ],
)
def test_cases_that_would_mislead_are_refused(prompt, values, message):
    with pytest.raises(LabError) as raised:
        cases_of(Preset(prompt=prompt, cases=(make_case(values.items()),)))
    assert message in str(raised.value)


def test_a_prompt_and_its_reply_become_a_case():
    kept = with_case(PRESET, 'Is ice like snow? {{"json": 1}}', "So: no")
    assert kept.cases == (CASE, make_case([("a", "ice"), ("b", "snow")], "no"))
    corrected = with_case(kept, 'Is ice like snow? {{"json": 1}}', "So: yes")
    assert [case.expected for case in corrected.cases] == ["yes", "yes"]
    first = with_case(Preset(prompt="Who?"), "Who?", '{"name":"Ada"}')
    assert first.prompt == "{{text}}"
    assert first.cases == (make_case([("text", "Who?")], {"name": "Ada"}),)


def test_a_fix_to_a_filled_in_request_keeps_the_placeholders():
    asked = request_for(PRESET, CASE)
    fixed = unfilled(PRESET, asked, replace(asked, prompt=asked.prompt + " Be brief."))
    assert fixed == replace(PRESET.request, prompt=PRESET.prompt + " Be brief.")
