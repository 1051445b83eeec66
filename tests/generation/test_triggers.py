"""Lazy grammars."""

import pytest

from gbnf_lab.generation.activation.triggers import TriggerError
from gbnf_lab.generation.loop import generate
from gbnf_lab.storage.library import open_target
from tests.requests import ask, scripted

RESULT = 'root ::= "RESULT:" [0-9]'
YES_OR_NO = 'root ::= "yes" | "no"'


def constrained(branch):
    return "".join(step.text for step in branch.steps if step.constrained)


@pytest.mark.parametrize(
    "trigger",
    [
        {"triggers": ("RESULT",)},
        {"trigger_patterns": ("RES[A-Z]+:",)},
        {"trigger_patterns": (r"^[\s\S]*?(RESULT:)[\s\S]*$",)},
        {"trigger_tokens": ("RESULT:",)},
    ],
)
def test_what_fires_is_replayed_into_the_grammar(trigger):
    branch = scripted("Sure, RESULT:7 and more", ask(RESULT, lazy=True, **trigger))
    assert (branch.text, constrained(branch), branch.complete) == ("Sure, RESULT:7", "7", True)


def test_a_trigger_can_span_tokens():
    branch = scripted("so x=1!", ask('root ::= "x=" [0-9]', lazy=True, triggers=("x=",)))
    assert (branch.text, constrained(branch)) == ("so x=1", "1")


def test_the_real_model_reasons_freely_and_then_answers(runner):
    branch = generate(runner, open_target("lazy-answer").request)
    assert branch.text.endswith("Answer: 7\n")
    assert (branch.steps[0].constrained, branch.complete) == (False, True)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({}, "trigger-missing"),
        ({"triggers": ("Answer:",)}, "trigger-not-in-grammar"),
        ({"triggers": ("",)}, "trigger-invalid"),
        ({"trigger_patterns": ("(",)}, "trigger-invalid"),
        ({"trigger_tokens": ("999999",)}, "trigger-invalid"),
        ({"triggers": ("RESULT:",), "after_thinking": True}, "trigger-invalid"),
    ],
)
def test_settings_that_can_never_work_are_refused_up_front(settings, code):
    with pytest.raises(TriggerError) as raised:
        scripted("", ask(RESULT, lazy=True, **settings))
    assert raised.value.code == code
