import json
from dataclasses import replace

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.evaluate.compare import compare
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.report import report_on
from gbnf_lab.evaluate.run import evaluate
from gbnf_lab.evaluate.statistics import sign_test, wilson_interval
from gbnf_lab.evaluate.store import ResultStore
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Sampling
from gbnf_lab.models.protocol import Message
from gbnf_lab.storage.cases import make_case
from gbnf_lab.storage.library import open_target
from gbnf_lab.storage.presets import Preset

ECHO = Preset(grammar=Source('root ::= "yes" | "no"'), prompt="<{{text}}>", sampling=Sampling(0))


def cases(*pairs):
    return [make_case([("text", text)], expected) for text, expected in pairs]


@pytest.fixture
def echo(answering):
    return answering(lambda prompt: prompt.rpartition("<")[2].partition(">")[0])


def test_a_report_shows_what_went_wrong(echo):
    pairs = [("yes", "Yes"), ("yes", "no"), ("no", "no"), ("no", "no"), ("no", "maybe")]
    preset = replace(ECHO, history=(Message("user", "<yes>"), Message("assistant", "yes")))
    run = evaluate(echo, preset, cases(*pairs))
    assert [result.passed for result in run.results] == [True, False, True, True, False]
    assert run.results[1].reason == "expected no, got yes"
    assert run.commonest == ("no", 0.6)
    assert run.confusion == {"maybe": {"no": 1}, "no": {"no": 2, "yes": 1}, "yes": {"yes": 1}}
    report = report_on("echo", preset, run, echo.model.tokenizer)
    assert [result.index for result in report.unreachable] == [4]
    assert report.unseen.summary == "66.7% (21% to 94%), 2 of 3"


def test_cases_without_expect_do_not_carry_a_run_over_its_threshold(echo):
    preset = replace(ECHO, history=(Message("user", "<yes, it was charged twice>"),))
    run = evaluate(echo, preset, cases(("yes, it was charged", "no"), *[("no", None)] * 4))
    report = report_on("echo", preset, run, echo.model.tokenizer, threshold=0.8)
    assert (run.accuracy, report.shortfall) == (0.8, "0% is below the 80% required")
    assert "4 cases with no `expect`: 0%" in report.lines()[1]
    assert report.unseen == run


def test_fields_are_scored_apart_and_a_reply_must_be_valid(echo):
    schema = '{"properties": {"a": {"type": "array", "uniqueItems": true}, "b": {}}}'
    preset = replace(ECHO, grammar=Source(schema, Dialect.JSON))
    pairs = [('{"a":[],"b":2}', {"a": [], "b": 3}), ('{"a":[1]}', None), ('{"a":[1,1]}', None)]
    run = evaluate(echo, preset, cases(*pairs))
    assert [result.passed for result in run.results] == [False, True, False]
    assert run.field_accuracy == {"a": 1, "b": 0}
    assert run.findings["schema-violation"] == 1


def test_a_cancelled_run_keeps_what_it_has(echo):
    control = Control()
    some = cases(("yes", "yes")) * 9
    run = evaluate(echo, ECHO, some, control, lambda _: control.cancel.set(), parallel=1)
    assert (run.cancelled, run.passed, run.total) == (True, 1, 9)


def test_runs_are_compared_on_the_cases_that_they_share(echo):
    some = cases(*[("no", "no")] * 8, ("yes", "yes"))
    before = evaluate(echo, replace(ECHO, grammar=Source('root ::= "yes"')), some)
    after = evaluate(echo, replace(ECHO, grammar=Source('root ::= "no"')), cases(("a", "b")) + some)
    comparison = compare(before, after)
    assert comparison.summary == "11.1% → 88.9%: 8 fixed, 1 broken, more than noise"
    assert compare(after, before).harms


def test_statistics_match_their_textbook_values():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert [sign_test(*split) for split in ((0, 0), (5, 0), (1, 8))] == pytest.approx(
        [1, 2 / 32, 20 / 512]
    )


def test_kept_results_spare_the_model_and_are_never_stale(runner):
    preset = open_target("route-ticket")
    some = preset.cases[:2]

    def decoded(edited, these=some):
        run = evaluate(
            runner,
            edited,
            these,
        )
        fresh = evaluate(runner, edited, these, keep=False)
        assert [one.text for one in run.results] == [one.text for one in fresh.results]
        return sum(result.decoded for result in run.results)

    assert evaluate(runner, preset, some).results[0].decoded
    assert decoded(preset, [replace(some[0], expect='"toys"'), preset.cases[3]]) == 1
    assert decoded(replace(preset, grammar=Source('root ::= "garden" | "kitchen"'))) == 0
    assert decoded(replace(preset, prompt="Which? {{text}}")) == 2


def test_an_edit_to_a_tool_runs_again_since_it_changes_the_prompt(runner):
    def decoded(description):
        function = {"name": "f", "description": description, "parameters": {"type": "object"}}
        tools = Source(json.dumps([{"type": "function", "function": function}]), Dialect.JSON)
        preset = replace(ECHO, grammar=tools, sampling=Sampling(0, max_tokens=2))
        return evaluate(runner, preset, cases(("a", None))).results[0].decoded

    assert [decoded(text) for text in ("Adds.", "Adds.", "Divides.")] == [True, False, True]


def test_one_case_at_a_time_equals_a_run(runner):
    preset = replace(open_target("extract-order"), sampling=Sampling(max_tokens=8))
    [result] = evaluate(runner, preset, preset.cases[:1], parallel=1).results
    assert result.text == generate(runner, request_for(preset, preset.cases[0])).text


def test_the_store_is_bounded_and_outlives_damage(tmp_path):
    (path := tmp_path / "kept").write_bytes(b"not a database" * 99)
    for key in range(20):
        store = ResultStore(path, limit=200_000)
        store.put(bytes([key]), bytes(30_000))
        store.close()
    assert path.stat().st_size < 300_000
    store = ResultStore(path)
    assert (store.get(bytes([1])), store.get(bytes([19]))) == (None, bytes(30_000))
    store.close()
