"""Decoding ahead of the stepper, on a thread or in bursts, changes nothing but the speed."""

import threading
from dataclasses import replace

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.constraints.engines.constraint import Trail
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control, Plan
from gbnf_lab.generation.decoders import local
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import StopReason
from tests.requests import ask
from tests.scripted import ScriptedModel

TEXT = "one two RESULT: three four"
WORDS = "root ::= [a-zA-Z: ]+"


def runner_for(script, spare, **options):
    model = ScriptedModel(script, **options)
    model.info = replace(model.info, has_spare_cores=spare)
    return Runner(model)


@pytest.fixture(params=[True, False], ids=["thread", "bursts"])
def spare(request):
    threads = threading.active_count()
    yield request.param
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("request_", "context"),
    [
        (ask(WORDS), 100),
        (ask(WORDS), 20),
        (ask(WORDS, max_tokens=5), 100),
        (ask(WORDS, stop=("two",)), 100),
        (ask("root ::= [a-z]{9}", temperature=20), 100),
        (ask('root ::= "one"', ignore_eos=True), 100),
        (ask('root ::= "RESULT:" [0-9]{3}', lazy=True, triggers=("RESULT:",)), 100),
    ],
)
def test_the_steps_are_those_of_decoding_one_at_a_time(spare, request_, context, monkeypatch):
    ahead = generate(runner_for(TEXT, spare, context=context), request_)
    monkeypatch.setattr(local, "BURST_SECONDS", 0)
    plain = generate(runner_for(TEXT, False, context=context), request_)
    assert (ahead.steps, ahead.stop_reason) == (plain.steps, plain.stop_reason)


def test_another_engine_reads_each_token_once(spare, monkeypatch):
    read, route_from = [], Trail.route_from

    def counted(trail, other):
        kept, steps = route_from(trail, other)
        read.append(len(steps) if kept == other.length else trail.length)
        return kept, steps

    monkeypatch.setattr(Trail, "route_from", counted)
    branch = generate(runner_for(TEXT, spare), ask(Source("start: /[a-zA-Z: ]+/", Dialect.LARK)))
    assert (branch.text, sum(read)) == (TEXT, len(branch.steps) - 1)


def test_the_model_is_ahead_while_a_step_is_shown(spare):
    reached, shown = threading.Event(), []

    def script(said):
        if len(said) == 3:
            reached.set()
        return {"a": 1}

    control = Control(lambda _: shown.append(len(shown) < 2 or reached.wait(5)))
    generate(runner_for(script, spare), ask(WORDS, max_tokens=5), control=control)
    assert all(shown)


def test_a_failure_further_on_keeps_the_steps_before_it(spare):
    def script(said):
        if len(said) == 4:
            raise LabError("The model failed", "On purpose.")
        return {"a": 1}

    branch = generate(runner_for(script, spare), ask(WORDS))
    assert (branch.text, branch.stop_reason) == ("aaaa", StopReason.ERROR)


def test_a_paused_reply_goes_on_as_if_it_had_not_been(spare):
    runner = runner_for(TEXT, spare)
    paused = generate(runner, ask(WORDS), Plan(pause_after=3))
    assert paused.text == "one"
    assert generate(runner, ask(WORDS), Plan(paused, 3)).text == TEXT
