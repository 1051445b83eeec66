from collections import Counter
from dataclasses import replace

import pytest

from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.odds import odds
from gbnf_lab.generation.runner import Runner
from tests.requests import ask
from tests.scripted import ScriptedModel

RUNS = 1500


def test_odds_agree_with_seeded_frequencies(runner):
    grammar = 'root ::= " " ("red" | "green" | "blue" | "bluebell")'
    request = ask(grammar, "My favourite colour is", raw=True, temperature=1.2, min_p=0.01)
    found = odds(runner, request, 200, Control())
    seeded = (replace(request, sampling=replace(request.sampling, seed=n)) for n in range(RUNS))
    counts = Counter(generate(runner, one).text for one in seeded)
    assert found.unexplored < 0.001
    assert len(counts) >= 3
    for answer in found.answers:
        assert counts[answer.text] / RUNS == pytest.approx(answer.constrained, abs=0.035)


def test_odds_show_how_a_grammar_skews_the_answer():
    """The model likes to start with "n", but hardly ever to go on to "nx"."""
    script = {"": {"n": 0.8, "y": 0.2}, "n": {"a": 0.99, "x": 0.01}}
    model = ScriptedModel(lambda said: script.get(said, {"<|end|>": 1}))
    request = ask('root ::= "nx" | "y"', temperature=1)
    first, second = odds(Runner(model), request, 50, Control()).answers
    assert (first.text, first.constrained) == ("nx", pytest.approx(0.8))
    assert second.model == pytest.approx(0.2 / 0.208, rel=1e-3)


def test_a_small_budget_states_what_it_left(runner):
    found = odds(runner, ask("root ::= [0-9]{3}", temperature=1.5), 6, Control())
    assert found.unexplored > 0.1
    assert found.unexplored + sum(one.constrained for one in found.answers) == pytest.approx(1)


def test_odds_need_a_grammar(runner):
    with pytest.raises(LabError, match="need a grammar"):
        odds(runner, ask(None), 5, Control())
