"""Many requests at once."""

import contextlib
import itertools
from dataclasses import replace

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.generation.batch.many import generate_many
from gbnf_lab.generation.control import Cancelled, Control
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.models.local.model import LlamaModel
from gbnf_lab.models.protocol import ModelOptions
from tests.models.tiny import write_model
from tests.requests import ask
from tests.scripted import END, ScriptedModel

CITIES = 'root ::= " " ("Paris" | "Rome" | "Madrid" | "Berlin") ", of course."'
COUNTRIES = {"France": "Paris", "Italy": "Rome", "Spain": "Madrid", "Germany": "Berlin"}
CAPITALS = [ask(CITIES, f"The capital of {country} is", raw=True) for country in COUNTRIES]


def in_order(runner, requests, parallel=None):
    return [branch for _, branch in sorted(generate_many(runner, requests, parallel))]


def test_a_batch_answers_each_request_and_gives_the_same_result_twice(runner):
    first, second = (in_order(runner, CAPITALS, 3) for _ in range(2))
    assert [one.text for one in first] == [f" {city}, of course." for city in COUNTRIES.values()]
    assert all(one.complete and one.stop_reason is StopReason.END_TOKEN for one in first)
    assert [one.steps for one in first] == [one.steps for one in second]


def test_one_at_a_time_is_exactly_a_run(runner, model):
    request = ask(CITIES, "The capital of Peru is", raw=True, temperature=1.5, seed=4)
    [branch] = in_order(runner, [request], 1)
    assert branch.steps == generate(Runner(model), request).steps


def test_a_request_that_cannot_start_leaves_the_others_alone(runner):
    too_long, fine = in_order(runner, [ask(CITIES, "word " * 5000), CAPITALS[0]])
    assert (too_long.stop_reason, fine.complete) == (StopReason.ERROR, True)
    assert "does not fit" in too_long.detail
    with pytest.raises(GrammarError):
        in_order(runner, [ask("root ::= missing")])


def test_endless_requests_are_read_only_as_they_are_needed(runner):
    counter, control = itertools.count(), Control()
    replies = generate_many(runner, (CAPITALS[n % 4] for n in counter), 2, control)
    assert len(list(itertools.islice(replies, 3))) == 3
    assert next(counter) <= 5
    control.cancel.set()
    with pytest.raises(Cancelled):
        list(replies)


@pytest.mark.parametrize("parallel", [0, 1000])
def test_the_number_at_once_is_limited(parallel):
    with pytest.raises(LabError, match="from 1 to 128"):
        in_order(Runner(ScriptedModel()), [], parallel)


@pytest.mark.parametrize(
    ("grammar", "settings", "decodes"),
    [
        ('root ::= "alpha" | "beta"', {}, 1),
        ('root ::= "alpha" | "alps"', {}, 4),
        ('root ::= "al" | "alpha" | "beta"', {}, 3),
        ('root ::= "alpha" | "beta"', {"max_tokens": 4}, 4),
        ('root ::= "alpha" | "beta"', {"stop": ("ph",)}, 1),
        ('root ::= "alpha" | "beta"', {"ignore_eos": True}, 6),
        ('root ::= "alpha" " "? | "beta"', {}, 6),
        ('root ::= "a" ("é" | "è") "x" | "b"', {}, 3),
    ],
)
def test_decoding_stops_once_only_one_answer_is_left(grammar, settings, decodes):
    model, request = ScriptedModel("alpha"), ask(grammar, **settings)
    [branch] = in_order(Runner(model), [request])
    assert model.decoded == decodes
    whole = generate(Runner(model), request)
    assert (branch.text, branch.stop_reason) == (whole.text, whole.stop_reason)


@pytest.mark.parametrize(("share", "near_tie"), [(0.52, True), (0.9, False)])
def test_a_narrow_lead_is_a_near_tie(share, near_tie):
    model = ScriptedModel(lambda said: {END: 1} if said else {"yes": share, "no": 1 - share})
    [branch] = in_order(Runner(model), [ask('root ::= "yes" | "no"')])
    assert (branch.text, branch.near_tie) == ("yes", near_tie)


def test_every_draw_that_slightly_other_odds_change_is_a_near_tie():
    def replies(share):
        model = ScriptedModel(lambda said: {END: 1} if said else {"yes": share, "no": 1 - share})
        request = ask('root ::= "yes" | "no"', temperature=1)
        seeds = (replace(request.sampling, seed=seed) for seed in range(100))
        return in_order(Runner(model), (replace(request, sampling=one) for one in seeds))

    pairs = list(zip(replies(0.5), replies(0.58), strict=True))
    changed = [first.near_tie for first, second in pairs if first.text != second.text]
    assert changed
    assert all(changed)
    assert sum(first.near_tie for first, _ in pairs) < 40


def test_a_server_gets_requests_side_by_side(server_runner):
    replies = in_order(server_runner, CAPITALS[:3], 3)
    assert [one.text.split(",")[0] for one in replies] == [" Paris", " Rome", " Madrid"]


@pytest.mark.engines
@pytest.mark.parametrize("architecture", ["llama", "gemma3", "mamba"])
def test_mixed_requests_in_a_crowded_cache_differ_from_runs_only_at_near_ties(
    tmp_path, architecture
):
    grammars = [
        None,
        "root ::= [a-z]{6} [0-9]",
        Source("start: /[a-z]{6}/", Dialect.LARK),
        Source('start ::= #"[a-z]{6}" ";";', Dialect.KBNF),
    ]
    requests = [
        ask(grammars[n % 4], f"{n} " + "long words " * (n % 3 * 70), max_tokens=9)
        for n in range(12)
    ]
    path = write_model(tmp_path / "tiny.gguf", architecture)
    with contextlib.closing(LlamaModel(path, ModelOptions(threads=1, context=4096))) as model:
        together, alone = (in_order(Runner(model), requests, parallel) for parallel in (12, 1))
    assert not any(one.stop_reason is StopReason.ERROR for one in together)
    differing = [one for one, other in zip(together, alone, strict=True) if one.text != other.text]
    assert len(differing) <= 2
    assert all(one.near_tie for one in differing)
