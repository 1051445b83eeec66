"""Fixes, their measured effect on cases, and taking them back."""

from gbnf_lab.session.core.events import FixQuestion
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.library import open_target
from tests.scripted import ScriptedModel
from tests.sessions import preset, session


def cases(*answers):
    return tuple(Case((("text", f"Case {n}"),), f'"{one}"') for n, one in enumerate(answers))


def spaced(said):
    """A model that means " yes", and says "no" only because a space is refused."""
    return {"<|end|>": 1} if said else {" yes": 0.9, "no": 0.06, "yes": 0.04}


def test_fixing_all_applies_sure_fixes_and_no_guess():
    with session(preset('root :== "[" items "]"\nitem ::= [0-9]+\n'), ScriptedModel()) as lab:
        lab.do(lab.fixing.fix_all)
        assert lab.state.preset.grammar.text == 'root ::= "[" items "]"\nitem ::= [0-9]+\n'
        lab.do(lab.fixing.fix)
        assert "(a guess)" in lab.events[0].text
        assert lab.state.problems.errors == []


def test_undo_leaves_later_edits_alone(model):
    with session(start := open_target("broken/leading-space"), model) as lab:
        lab.do(lab.chat.try_prompt)
        lab.do(lab.fixing.fix)
        assert lab.state.branch.text == " Athens"
        lab.do(lab.editor.change, description="Mine")
        lab.do(lab.fixing.undo)
        assert (lab.state.preset.grammar, lab.state.preset.description) == (start.grammar, "Mine")


def test_with_cases_a_fix_is_measured_before_it_is_kept():
    start = preset(prompt="Is {{text}} so?", cases=cases("yes", "yes", "no"))
    with session(start, ScriptedModel(spaced)) as lab:
        lab.do(lab.chat.try_prompt)
        assert lab.state.branch.request.prompt == "Is Case 0 so?"
        lab.do(lab.fixing.fix)
        question = lab.event(FixQuestion)
        assert (question.recommended, lab.state.preset) == (True, start)
        assert "2 fixed, 1 broken" in question.effect
        lab.do(question.keep)
        assert (lab.state.branch.text, lab.state.preset.prompt) == (" yes", start.prompt)
        lab.do(lab.scoring.score)
        change = lab.state.scores.change
        assert [[one.index for one in some] for some in (change.fixed, change.broken)] == [
            [0, 1],
            [2],
        ]


def test_a_fix_that_harms_is_not_recommended():
    start = preset(prompt="{{text}}", cases=cases("no", "no", "yes"))
    with session(start, ScriptedModel(spaced)) as lab:
        lab.do(lab.chat.try_prompt)
        lab.do(lab.fixing.fix)
        assert not lab.event(FixQuestion).recommended


def test_a_reply_is_kept_as_a_case_with_the_right_answer():
    with session(preset(prompt="Is ice cold?"), ScriptedModel("no")) as lab:
        lab.do(lab.chat.try_prompt)
        lab.do(lab.scoring.keep_case, "yes")
        lab.do(lab.scoring.score)
        [result] = lab.state.scores.results
        assert (result.answer, result.passed) == ("no", False)
        lab.do(lab.scoring.open_case, result.case)
        assert lab.state.branch.request.prompt == "Is ice cold?"


def test_a_lead_in_is_scored_by_the_answer_that_follows_it():
    def chatty(said):
        lead_in = "The answer is "
        if said.startswith(lead_in):
            return {"yes": 1} if said == lead_in else {"<|end|>": 1}
        opening = {"Sure": 0.999999, "no": 6e-7, "yes": 4e-7}
        return {lead_in[len(said)]: 1} if said[:1] == "T" else {"<|end|>": 1} if said else opening

    with session(preset(prompt="{{text}}", cases=cases("yes")), ScriptedModel(chatty)) as lab:
        lab.do(lab.chat.try_prompt)
        lab.do(lab.fixing.fix)
        question = lab.event(FixQuestion)
        assert ("The answer is" in question.title, "1 fixed" in question.effect) == (True, True)


def test_a_placeholder_that_the_cases_lack_is_an_error_and_no_crash():
    start = preset(prompt="Is {{text}} so?", cases=cases("yes", "no"))
    with session(start, ScriptedModel(spaced)) as lab:
        lab.do(lab.chat.try_prompt)
        lab.do(lab.live.toggle)
        lab.do(lab.editor.change, prompt="Is {{txet}} so?")
        assert not lab.fixing.can_remedy(lab.state.findings[0])
        [error] = lab.attempt(lab.chat.try_prompt)
        assert "{{txet}}" in str(error)
