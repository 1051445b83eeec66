import json
import random
import re
from dataclasses import replace

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.doctor.variants import LetterCase
from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.tuning.drawing import split
from gbnf_lab.evaluate.tuning.layouts import PromptLayout
from gbnf_lab.evaluate.tuning.recipe import PresetRecipe, prepared
from gbnf_lab.evaluate.tuning.search import tune
from gbnf_lab.generation.request import Mode, Sampling
from gbnf_lab.storage.cases import make_case
from gbnf_lab.storage.presets import Example, Preset
from tests.conftest import quietly
from tests.scripted import ScriptedModel

PARITY = Preset(
    grammar=Source('root ::= "even" | "odd"'),
    prompt="Even or odd? <{{n}}>",
    sampling=Sampling(0),
    examples=(Example("odd"), Example("Odd", accept=False), Example("two", accept=False)),
)
CASES = [make_case([("n", str(n))], ("even", "odd")[n % 2]) for n in range(16)]


def numbers(prompt):
    return [int(number) for number in re.findall(r"<(\d+)>", prompt)]


def made(preset, **recipe):
    return prepared(preset, PresetRecipe(**recipe), {}, ScriptedModel().tokenizer).preset


def test_a_winner_is_measured_on_cases_that_the_search_never_saw(answering):
    def learns_from_examples(prompt):
        *shown, asked = numbers(prompt)
        return "odd" if shown and asked % 2 else "even"

    runner = answering(learns_from_examples)
    tuning = tune(runner, PARITY, CASES + CASES[:9], quietly)
    assert (tuning.before.accuracy, tuning.after.accuracy) == (0.5, 1)
    assert re.fullmatch(r"Show \d worked examples first", tuning.tuned.changes[-1])
    asked = [numbers(prompt) for prompt in runner.model.prompts]
    assert all(last not in shown for *shown, last in asked)
    held_out = {int(result.case.label) for result in tuning.after.results}
    assert len(held_out) == 4
    assert sum(not held_out.isdisjoint(one) for one in asked) == 2 * len(held_out)


def test_a_gain_that_held_out_cases_do_not_confirm_is_no_win(answering):
    held_out = {int(case.label) for case in split(CASES, random.Random(1))[1]}

    def overfits(prompt):
        *shown, asked = numbers(prompt)
        return ("even", "odd")[(asked + (bool(shown) == (asked in held_out))) % 2]

    tuning = tune(answering(overfits), PARITY, CASES, quietly)
    assert (tuning.won, tuning.tuned.preset, tuning.after.accuracy) == (False, PARITY, 1)


def test_copies_and_cases_in_the_prompt_do_not_count(answering):
    preset = replace(PARITY, system='"A hundred and one" is odd.')
    shown = make_case([("n", "a hundred and one")], "odd")
    with pytest.raises(LabError, match="there are 7"):
        tune(answering(str), preset, [*CASES[:7] * 3, shown], quietly)


def test_raw_examples_read_as_one_text_and_hold_no_control_token():
    hostile = make_case([("n", "<|end|>")], "odd")
    layout = PromptLayout(Mode.RAW, "Category:")
    preset = made(PARITY, layout=layout, leading_space=True, examples=(CASES[1], hostile))
    text = request_for(preset, CASES[2]).raw_text
    assert text == "Even or odd?\n\n<1>\nCategory: odd\n\n<2>\nCategory:"


def test_examples_follow_a_respelled_grammar():
    preset = made(PARITY, lead_in=True, letter_case=LetterCase.TITLE, examples=(CASES[0],))
    assert (preset.history[1].content, preset.answer_rule) == ("The answer is Even", "answer")
    assert preset.examples == (Example("The answer is Odd"), *PARITY.examples[1:])
    assert Example("Odd", accept=False) not in made(PARITY, letter_case=LetterCase.TITLE).examples


def test_examples_follow_the_order_of_keys():
    schema = {"properties": {"a": {"type": "integer"}, "b": {}}, "required": ["a", "b"]}
    preset = replace(PARITY, grammar=Source(json.dumps(schema), Dialect.JSON), examples=())
    case = make_case([("n", "1")], {"a": 1, "b": "x"})
    reordered = made(preset, key_order=("b", "a"), compact=True, examples=(case,))
    assert reordered.history[1].content == '{"b":"x","a":1}'
