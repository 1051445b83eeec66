"""The loop against a real llama-server."""

import re
from dataclasses import replace

import httpx
import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control, Plan
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Activation, Mode, Request, Sampling
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.generation.why_not import why_not
from tests.llama_server import CONTEXT, KEY

CITY = r'root ::= "{\"city\": \"" [A-Z] [a-z]{2,8} "\"}"'


def ask(grammar, prompt="The capital of France is", sampling=None, **options):
    sampling = Sampling(**{"temperature": 0, "max_tokens": 16, **(sampling or {})})
    return Request(grammar and Source(grammar), prompt, Mode.RAW, sampling=sampling, **options)


def ids(branch):
    return [step.token.id for step in branch.steps]


def test_a_reply_streams_and_is_explained_as_a_local_one_is(server_runner, runner):
    seen = []
    branch = generate(server_runner, ask(CITY), control=Control(on_step=seen.append))
    local = generate(runner, ask(CITY))
    assert (branch.text, branch.complete) == ('{"city": "Paris"}', True)
    assert branch.stop_reason is StopReason.END_TOKEN
    assert tuple(seen) == branch.steps
    assert [step.token for step in branch.steps[:-1]] == [step.token for step in local.steps[:-1]]
    first = branch.steps[0]
    assert first.overruled.refusal == local.steps[0].overruled.refusal
    assert not first.exact
    assert 0.5 < first.rejected_mass <= local.steps[0].rejected_mass
    assert branch.steps[-1].token == runner.model.tokenizer.token(ids(branch)[-1])


def test_a_prefill_is_accepted_into_the_grammar(server_runner):
    branch = generate(server_runner, ask(CITY, prefill='{"city": "Lond'))
    assert re.fullmatch(r'{"city": "Lond[a-z]+"}', branch.text)
    assert branch.complete


def test_the_prompt_is_accepted_into_the_grammar(server_runner):
    request = ask('root ::= "(" root ")" | [0-9]', "(((7", accept_prompt=True)
    branch = generate(server_runner, request)
    assert (branch.text, branch.complete) == (")))", True)


def test_an_edit_resumes_from_the_kept_tokens_without_asking_for_them_again(server_runner):
    base = generate(server_runner, ask(CITY))
    keep = next(index for index, step in enumerate(base.steps) if step.text.startswith("P"))
    edited = ask(r'root ::= "{\"" [a-z]+ "\": \"" ("Rome" | "Oslo") "\"}"')
    branch = generate(server_runner, edited, Plan(base=base, keep=keep))
    assert ids(branch)[:keep] == ids(base)[:keep]
    assert branch.text in ('{"city": "Rome"}', '{"city": "Oslo"}')
    assert branch.timing.replayed == keep
    assert "[a-z]" in [term.label for step in branch.steps[:keep] for term in step.matched]


def test_kept_tokens_are_weighed_again_under_another_prompt(server_runner):
    base = generate(server_runner, ask(None, sampling={"max_tokens": 1}))
    branch = generate(server_runner, replace(base.request, prompt="1, 2,"), Plan(base=base, keep=1))
    assert ids(branch)[:1] == ids(base)
    assert branch.steps[0].chosen.probability < base.steps[0].chosen.probability / 10


def test_characters_split_across_tokens_are_recorded_as_the_server_spelled_them(
    server_runner, server_url, model
):
    request = ask('root ::= "a🐢\u2028" [一-龥] " end"', "Hi")
    branch = generate(server_runner, request)
    body = {"prompt": "Hi", "grammar": request.grammar.text, "temperature": 0}
    own = httpx.post(
        f"{server_url}/completion",
        json={**body, "return_tokens": True},
        headers={"Authorization": f"Bearer {KEY}"},
        timeout=None,
    ).json()
    assert (branch.text, ids(branch)) == (own["content"], own["tokens"])
    assert [step.token for step in branch.steps] == list(map(model.tokenizer.token, ids(branch)))
    assert branch.steps[1].text == ""
    assert all(step.candidates and step.chosen.probability for step in branch.steps)


def test_a_reply_cut_off_inside_a_character_goes_on(server_runner):
    request = ask('root ::= "🐢!"', "Hi", {"max_tokens": 1})
    cut = generate(server_runner, request)
    assert (cut.stop_reason, cut.text) == (StopReason.MAX_TOKENS, "")
    branch = generate(server_runner, replace(request, sampling=Sampling()), Plan(base=cut, keep=1))
    assert (branch.text, branch.complete) == ("🐢!", True)
    free = generate(server_runner, ask(None, "Hi", {"max_tokens": 5}), Plan(base=cut, keep=1))
    assert free.stop_reason is StopReason.MAX_TOKENS


def test_forced_text_and_a_forced_end(server_runner):
    branch = generate(server_runner, ask(CITY), Plan(forced='{"city": "Berl'))
    assert re.fullmatch(r'{"city": "Berl[a-z]*"}', branch.text)
    assert branch.steps[0].forced
    assert branch.steps[0].chosen.probability > 0
    ended = generate(server_runner, ask(None), Plan(forced=" it<|im_end|>"))
    assert (ended.text, ended.stop_reason) == (" it", StopReason.END_TOKEN)


@pytest.mark.parametrize("text", [" Paris", " zebra", "🐢"])
def test_why_not_has_the_odds_of_any_text(server_runner, runner, text):
    request = ask(CITY, sampling={"max_tokens": 1})
    remote, local = (
        why_not(on, generate(on, request), 0, text, Control()) for on in (server_runner, runner)
    )
    assert remote.misfit == local.misfit is not None
    assert 0.4 < remote.probability / local.probability < 2.5


def test_a_stop_string_ends_the_reply(server_runner):
    branch = generate(server_runner, ask(CITY, sampling={"stop": ("ty",)}))
    assert (branch.text, branch.stop_reason) == ('{"ci', StopReason.STOP_STRING)


def test_the_seed_decides_the_sample(server_runner):
    settings = ({"temperature": 2, "max_tokens": 4, "seed": seed} for seed in (1, 1, 2))
    first, again, other = (generate(server_runner, ask(None, "Once", s)).text for s in settings)
    assert first == again != other


def test_a_lazy_grammar_takes_hold_at_its_trigger(server_runner):
    lazy = Activation(lazy=True, triggers=("5",))
    branch = generate(server_runner, ask('root ::= "5 is enough"', "1, 2, 3,", activation=lazy))
    assert (branch.text, branch.complete) == (" 4, 5 is enough", True)
    assert not branch.steps[0].constrained


def test_a_grammar_takes_hold_after_thinking(server_runner):
    request = ask(CITY, prefill="<think>Hm.", activation=Activation(after_thinking=True))
    branch = generate(server_runner, request, Plan(forced="</think>"))
    assert branch.text == '<think>Hm.</think>\n\n{"city": "Paris"}'


def test_a_full_context_ends_the_reply_even_inside_a_character(server_runner):
    branch = generate(server_runner, ask('root ::= "🐢"+', "1" * (CONTEXT - 2)))
    assert (branch.stop_reason, len(branch.steps)) == (StopReason.CONTEXT_FULL, 2)


def test_a_cancelled_run_keeps_its_steps_and_frees_the_server(server_runner):
    control = Control(on_step=lambda _: control.cancel.set())
    endless = ask('root ::= "a" root', sampling={"max_tokens": 100_000})
    branch = generate(server_runner, endless, control=control)
    assert (branch.stop_reason, len(branch.steps)) == (StopReason.CANCELLED, 1)
    assert generate(server_runner, ask('root ::= "ok"')).text == "ok"


def test_what_the_server_cannot_do_or_survive_is_refused_up_front(server_runner):
    for request, words in [
        (ask(CITY, sampling={"grammar_last": True}), "grammar_last"),
        (ask(CITY, sampling={"ignore_eos": True}), "ignore_eos"),
        (ask('root ::= "a" <|im_end|>'), "could crash"),
        (ask('root ::= "a" <[2]>'), "could crash"),
        (ask('root ::= "a" [z-a]'), "could crash"),
        (ask(r'root ::= "a\x00"'), "could crash"),
        (ask('root ::= "a" x\nx ::= y x "b" | "c"\ny ::= z\nz ::= "d" |'), "left recursion"),
    ]:
        with pytest.raises(LabError, match=words):
            generate(server_runner, request)


def test_a_grammar_with_no_gbnf_form_is_refused(server_runner):
    with pytest.raises(LabError, match="Lark has no GBNF form"):
        generate(server_runner, Request(Source('start: "a"', Dialect.LARK), "Hi"))
