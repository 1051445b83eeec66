"""Replies under an edited grammar, from stored rankings."""

import random

import pytest

from gbnf_lab.generation.batch.many import generate_many
from gbnf_lab.generation.batch.recall import recall
from gbnf_lab.generation.runner import Runner
from tests.requests import ask
from tests.scripted import END, ScriptedModel

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def reply(runner, request):
    [(_, branch)] = generate_many(runner, [request])
    return branch


def capital(*cities):
    grammar = "root ::= " + " | ".join(f'" {city}"' for city in cities)
    return ask(grammar, "The capital of France is", raw=True)


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (("Paris", "Rome"), ("Paris", "Rome", "Oslo"), " Paris"),
        (("Paris", "Rome"), ("Rome", "Oslo", "Paris"), " Paris"),
        (("Tokyo", "Madrid"), ("Tokyo", "Madrid", "Paris"), " Paris"),
        (("Paris", "Rome"), ("Paris", "Paris, France"), None),
    ],
)
def test_an_edit_needs_the_model_only_where_it_opens_a_new_choice(runner, before, after, text):
    branch = recall(runner, capital(*after), reply(runner, capital(*before)).rankings)
    assert (branch and branch.text) == text


def test_the_same_grammar_gives_the_same_steps(runner):
    request = ask("root ::= [a-z ]{20}", "Once upon a", raw=True, temperature=1)
    first = reply(runner, request)
    assert recall(runner, request, first.rankings).steps == first.steps


@pytest.mark.parametrize("rankings", [b"", b"\xc1", b"\x91\x01"])
def test_rankings_of_another_shape_are_not_used(rankings):
    assert recall(Runner(ScriptedModel("a")), ask("root ::= [ab]"), rankings) is None


@pytest.mark.parametrize("settings", [{}, {"temperature": 1, "top_k": 3}])
def test_a_recalled_reply_is_always_what_the_model_would_give(settings):
    def script(said):
        draw = random.Random(said)
        return {token: draw.random() ** 8 + 1e-6 for token in (*LETTERS, END)}

    def request(words):
        return ask("root ::= " + " | ".join(f'"{word}" [a-m]?' for word in words), **settings)

    runner, draw, recalled = Runner(ScriptedModel(script)), random.Random(1), []
    for _ in range(60):
        words = ["".join(draw.choices(LETTERS, k=draw.randint(1, 2))) for _ in range(8)]
        rankings, edited = reply(runner, request(words[:6])).rankings, request(words[1:])
        if branch := recall(runner, edited, rankings):
            assert branch.text == reply(runner, edited).text
            recalled.append(branch)
    assert 20 < len(recalled) < 60
