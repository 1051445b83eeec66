"""Pausing, rewinding, forcing, replaying and drafting."""

from dataclasses import replace

import pytest

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.errors import CheckError
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.control import Breakpoints, Control, Plan
from gbnf_lab.generation.decoders import scores
from gbnf_lab.generation.decoders.drafter import MAX_DRAFT, Drafter
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import StopReason, divergence, mass_by_rule
from gbnf_lab.generation.why_not import why_not
from tests.requests import ask, ids
from tests.scripted import ScriptedModel

WORDS = 'root ::= word (" " word){9} "."\nword ::= [A-Za-z]{1,12}'
STORY = ask(WORDS, "Tell a story.", temperature=1.0, seed=5)
PAIR = 'root ::= key "=" value\nkey ::= [a-z]{2}\nvalue ::= [0-9]{2}'


@pytest.fixture(scope="module")
def story(model):
    return generate(Runner(model), STORY)


@pytest.mark.parametrize("keep", [0, 1, 6])
def test_rewinding_and_continuing_gives_the_same_steps(runner, story, keep):
    assert generate(runner, STORY, Plan(story, keep)).steps == story.steps


def test_stepping_gives_the_same_steps(runner, story):
    branch = generate(runner, STORY, Plan(pause_after=1))
    while branch.can_continue:
        branch = generate(runner, STORY, Plan(branch, len(branch.steps), pause_after=1))
    assert branch.steps == story.steps


@pytest.mark.parametrize(
    "edited",
    [
        ask(WORDS.replace("{9}", "{5}"), STORY.prompt, temperature=1.0, seed=5),
        ask(WORDS.replace("A-Za-z", "A-Za-df-z"), STORY.prompt, temperature=1.0, seed=5),
        ask(WORDS, STORY.prompt, temperature=0.6, seed=5),
    ],
)
def test_a_replay_equals_a_fresh_run(runner, model, edited):
    generate(runner, STORY)
    replayed = generate(runner, edited)
    assert replayed.timing.replayed
    assert replayed.steps == generate(Runner(model), edited).steps


def test_an_edit_that_keeps_the_reply_decodes_nothing(runner):
    first = generate(runner, STORY)
    again = generate(runner, replace(STORY, grammar=ask(f"# A note.\n{WORDS}").grammar))
    assert (ids(again), again.timing.model_seconds) == (ids(first), 0)


def test_stored_logits_are_bounded_and_keep_the_start(monkeypatch):
    monkeypatch.setattr(scores, "STORE_BYTES", 100_000)
    runner, request = Runner(ScriptedModel("a" * 50)), ask("root ::= [a]*")
    first, again = generate(runner, request), generate(runner, request)
    assert 0 < again.timing.replayed < 20
    assert again.steps == first.steps


def test_forced_text_starts_a_branch(runner, story):
    branch = generate(runner, STORY, Plan(story, 1, " zebra"))
    assert divergence(story.steps, branch.steps) == 1
    assert (branch.text.split()[1][:5], branch.steps[1].forced) == ("zebra", True)
    assert branch.complete


def test_forcing_rejected_text_gives_the_reason(runner, story):
    with pytest.raises(CheckError, match=r"\[A-Za-z\]"):
        generate(runner, STORY, Plan(story, 0, "42"))


def test_resuming_under_an_edited_grammar_keeps_what_still_fits(runner, story):
    edited = replace(STORY, grammar=ask(WORDS.replace('{9} "."', '{3} "!"')).grammar)
    branch = generate(runner, edited, Plan(story, len(story.steps)))
    assert branch.text.startswith(" ".join(story.text.split()[:4]))
    assert (branch.text.count(" "), branch.text[-1], branch.complete) == (3, "!", True)


def test_continuing_a_cut_off_reply_restores_the_grammar(runner, story):
    short = replace(STORY, sampling=replace(STORY.sampling, max_tokens=4))
    cut = generate(runner, short)
    assert ids(generate(runner, short, Plan(cut, 4))) == ids(story)[:8]


@pytest.mark.parametrize(
    ("breakpoints", "text"),
    [
        (Breakpoints(rules=frozenset({"value"})), "ab=1"),
        (Breakpoints(overruled=True), "ab="),
        (Breakpoints(mass=0.5), "ab="),
    ],
)
def test_breakpoints(breakpoints, text):
    branch = generate(Runner(ScriptedModel("ab:12")), ask(PAIR), Plan(breakpoints=breakpoints))
    assert (branch.stop_reason, branch.text) == (StopReason.BREAKPOINT, text)


def test_rejected_mass_is_totalled_by_rule():
    branch = generate(Runner(ScriptedModel("AB=12")), ask(PAIR))
    assert mass_by_rule(branch.steps)[0] == ("key", pytest.approx(2, abs=0.01), 2)


def test_drafts_shrink_while_they_miss_and_grow_while_they_are_kept(model):
    grammar = build(Source(f'root ::= "{"one two three " * 10}"'), model.tokenizer)
    lengths = []
    for kept in (False, True):
        drafter = Drafter(model.tokenizer)
        for _ in range(100):
            drafter.note(kept=kept)
        lengths.append(len(drafter.draft(GrammarState(grammar.start()))))
    assert lengths == [0, MAX_DRAFT]


def test_drafts_decode_forced_text_together(model, monkeypatch):
    grammar = 'root ::= "The number of days in one ordinary week is " [0-9] "."'
    plain = generate(Runner(model), ask(grammar, "How long is a week?"))
    calls, evaluate = [], model.evaluate
    monkeypatch.setattr(model, "evaluate", lambda *given: calls.append(1) or evaluate(*given))
    drafted = generate(Runner(model), ask(grammar, "How long is a week?", draft=True))
    assert drafted.text == plain.text
    assert len(calls) < len(drafted.steps) - 4


def test_why_not_tells_the_grammar_from_the_model(runner):
    request = ask('root ::= " Paris" | " Rome"', "The capital of France is", raw=True)
    branch = generate(runner, request)
    rome, prague = (why_not(runner, branch, 0, text, Control()) for text in (" Rome", " Prague"))
    assert (rome.misfit, rome.chance) == (None, 0)
    assert "the model ruled it out" in rome.message
    assert 'The grammar ruled out " Prague" at character 3' in prague.message
    chosen = why_not(runner, branch, 0, " Paris", Control())
    assert chosen.probability == pytest.approx(branch.steps[0].chosen.probability)
