"""Grammars on models that reason, with a scripted model that has a template's marks."""

import json
from dataclasses import replace

import pytest

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.protocol import Refusal, plain
from gbnf_lab.generation.activation.answer import assistant_message, reply_parts
from gbnf_lab.generation.activation.gbnf import remaining_gbnf
from gbnf_lab.generation.activation.start import open_reply
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.chat.families import HARMONY, MISTRAL, THINK
from gbnf_lab.models.protocol import Message, ReasoningMarks
from tests import oracle
from tests.requests import ask, scripted
from tests.scripted import ScriptedModel

YES_OR_NO = 'root ::= "yes" | "no"'
AFTER_THINKING = ask(YES_OR_NO, after_thinking=True)
LAZY = ask('root ::= "RESULT:" [0-9]', lazy=True, triggers=("RESULT:",))
SPELLED = ReasoningMarks("<mm:think>", "</mm:think>")  # The scripted model has no such tokens.
ANALYSED = f"{HARMONY.opener}Hm.{HARMONY.closer}{HARMONY.bridge}"


class MarkedModel(ScriptedModel):
    def __init__(self, script, marks, opening=""):
        super().__init__(script, ["<|channel|>", "<|message|>"], opening=opening)
        self._marks = marks

    def chat_prompt(self, *arguments):
        return replace(super().chat_prompt(*arguments), reasoning=self._marks)


def run(script, marks, request=AFTER_THINKING, opening=""):
    return generate(Runner(MarkedModel(script, marks, opening)), request)


@pytest.mark.parametrize(
    ("marks", "opening", "before", "reasoning"),
    [
        (THINK, "", "", ""),
        (THINK, "", "<think>Hm.</think>", "Hm."),
        (THINK, "", "\n<think>Hm.</think>\n\n", "Hm."),
        (THINK, "<think>\n", "Hm, <</th.</think>", "Hm, <</th."),
        (SPELLED, "", "<mm:think>Hm.</mm:think>", "Hm."),
        (None, "", "<think>Hm.</think>", "Hm."),
    ],
)
def test_the_grammar_starts_after_the_reasoning(marks, opening, before, reasoning):
    branch = run(f"{before}no!", marks, opening=opening)
    assert (branch.text, branch.complete) == (f"{before}no", True)
    assert reply_parts(branch) == (reasoning, "no")


@pytest.mark.parametrize(("before", "reasoning"), [(ANALYSED, "Hm."), (HARMONY.lead, "")])
def test_the_answer_of_a_model_with_channels_is_constrained(before, reasoning):
    # The scripted model's own end token has the closer's text, so this one spells another.
    marks = replace(HARMONY, closer="<|fin|>")
    before = before.replace(HARMONY.closer, marks.closer)
    branch = run(f"{before}no!", marks)
    assert (branch.text, branch.complete) == (f"{before}no", True)
    assert reply_parts(branch) == (reasoning, "no")


def test_reasoning_that_the_prompt_has_closed_cannot_start_again():
    branch = run("\n<think>Hm.</think>no", THINK, opening="<think>\n\n</think>\n\n")
    assert branch.text in ("yes", "no")


def test_the_mask_allows_an_opener_of_several_real_tokens(model):
    vocabulary, marks = model.tokenizer, ReasoningMarks("<|im_start|>thought:", "<|im_end|>")
    constraint = build(Source(YES_OR_NO), vocabulary)
    state = open_reply(AFTER_THINKING, constraint, vocabulary, "", marks).state
    for token in vocabulary.split(marks.opener, special=True):
        assert state.mask()[token.id]
        state = state.advance(token)
    assert state.waiting


def test_a_model_without_marks_is_constrained_at_once_and_says_so(runner):
    branch = generate(runner, AFTER_THINKING)
    assert branch.text in ("yes", "no")
    assert "no marks for reasoning" in branch.notice


@pytest.mark.parametrize(
    ("marks", "opening", "before"),
    [
        (THINK, "", "<think>RESULT: x?</think> "),
        (THINK, "<think>", "RESULT: x?</think>"),
        (SPELLED, "", "<mm:think>RESULT: x?</mm:think>"),
    ],
)
def test_triggers_do_not_fire_inside_reasoning(marks, opening, before):
    branch = run(f"{before}RESULT:7 and more", marks, LAZY, opening)
    assert (branch.text, branch.complete) == (f"{before}RESULT:7", True)


def test_a_tool_call_ends_the_reasoning_and_can_be_the_trigger():
    request = ask('root ::= "[TOOL_CALLS]" [0-9]', lazy=True, triggers=("[TOOL_CALLS]",))
    branch = run("[THINK]Hm.[TOOL_CALLS]7!", MISTRAL, request)
    assert reply_parts(branch) == ("Hm.", "[TOOL_CALLS]7")


def test_later_turns_get_the_reasoning_apart_from_the_answer():
    thought = scripted("<think>Hm.</think>\n\nSure", ask(None))
    details = json.dumps({"reasoning_content": "Hm."})
    assert assistant_message(thought) == Message("assistant", "Sure", details)
    assert assistant_message(scripted("Sure", ask(None))) == Message("assistant", "Sure")


def test_an_answer_that_was_forced_into_the_reasoning_is_still_the_answer():
    assert reply_parts(run("no", THINK, ask(YES_OR_NO), "<think>")) == ("", "no")


@pytest.mark.parametrize("marks", [THINK, HARMONY, ReasoningMarks("[a]", "[a][b]")])
@pytest.mark.parametrize("prefilled", [0, 2, -2])
def test_llama_cpp_reads_the_exported_grammar_as_we_read_the_reply(marks, prefilled):
    thought = f"{marks.opener}é{marks.closer[:-1]}{marks.closer[:3]}{marks.closer}"
    prefill = thought[:prefilled]
    request = replace(AFTER_THINKING, prefill=prefill)
    state = open_reply(request, build(Source(YES_OR_NO)), None, "Well?" + prefill, marks).state
    gbnf = remaining_gbnf(state.cursor or state.pending)
    rest = thought.removeprefix(prefill)
    verdicts = []
    for text in (
        f"{rest}{marks.bridge}no",
        f"{rest}\n\n{marks.bridge}yes",
        f"{rest}{marks.bridge}maybe",
        f"{rest}x{marks.closer}{marks.bridge}no",
        f"{rest[:-1]}no",
        f"{marks.lead}no",
    ):
        after = state.advance(plain(text))
        verdicts.append(not isinstance(after, Refusal) and after.complete)
        assert oracle.accepts(gbnf, text) == verdicts[-1], text
    assert verdicts[:5] == [True, True, False, False, False]
