"""Our sampler chain against llama.cpp's own, and the settings that it is built from."""

import ctypes

import llama_cpp as llama
import numpy as np
import pytest

from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Plan
from gbnf_lab.generation.decoders.sampler import Sampler
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Sampling
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.sampling import active_samplers, defaults_notice, token_biases
from gbnf_lab.models.local.samplers import CANDIDATE
from tests.requests import ask, ids
from tests.scripted import ScriptedModel

VOCABULARY = ScriptedModel().tokenizer
EVERY_TOKEN = np.arange(VOCABULARY.size)
OFF = {"temperature": 1, "top_k": 0, "top_p": 1, "min_p": 0}


def random_logits(seed):
    return np.random.default_rng(seed).normal(0, 2.5, VOCABULARY.size).astype(np.float32)


def chain_of(*samplers):
    chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
    for sampler in samplers:
        llama.llama_sampler_chain_add(chain, sampler)
    return chain


def native_step(chain, logits):
    """The token that the chain picks, and the probability that it gave each one."""
    data = np.zeros(len(logits), CANDIDATE)
    data["id"], data["logit"] = EVERY_TOKEN, logits
    pointer = ctypes.cast(data.ctypes.data, llama.llama_token_data_p)
    array = llama.llama_token_data_array(pointer, len(data), -1, False)
    llama.llama_sampler_apply(chain, ctypes.pointer(array))
    llama.llama_sampler_accept(chain, token := array.data[array.selected].id)
    chances = np.zeros(len(logits))
    for index in range(array.size):
        chances[array.data[index].id] = array.data[index].p
    return token, chances


def our_step(sampler, logits, reply=()):
    found, chances = sampler.chances(logits, EVERY_TOKEN, reply), np.zeros(len(logits))
    chances[found.ids] = found.chances
    return chances


@pytest.mark.parametrize(
    ("settings", "native"),
    [
        ({"typical_p": 0.5}, lambda: [llama.llama_sampler_init_typical(0.5, 0)]),
        ({"top_n_sigma": 1}, lambda: [llama.llama_sampler_init_top_n_sigma(1)]),
        ({"top_p": 0.01, "min_keep": 5}, lambda: [llama.llama_sampler_init_top_p(0.01, 5)]),
        ({"dynatemp_range": 0.5}, lambda: [llama.llama_sampler_init_temp_ext(1, 0.5, 1)]),
        (
            {"xtc_probability": 1, "xtc_threshold": 0.03},
            lambda: [llama.llama_sampler_init_xtc(1, 0.03, 0, 1)],
        ),
        (
            {"samplers": ("temp;min-p",), "temperature": 3, "min_p": 0.3},
            lambda: [llama.llama_sampler_init_temp(3), llama.llama_sampler_init_min_p(0.3, 0)],
        ),
    ],
)
def test_a_sampler_gives_llama_cpps_chances(settings, native):
    sampler = Sampler(Sampling(**OFF | settings), VOCABULARY, ())
    chain = chain_of(*native(), llama.llama_sampler_init_dist(1))
    for logits in map(random_logits, range(4)):
        assert our_step(sampler, logits) == pytest.approx(native_step(chain, logits)[1], abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "native"),
    [
        (
            {"mirostat": 1},
            lambda: llama.llama_sampler_init_mirostat(VOCABULARY.size, 1, 3, 0.1, 100),
        ),
        ({"mirostat": 2}, lambda: llama.llama_sampler_init_mirostat_v2(1, 3, 0.1)),
        (
            {"adaptive_target": 0.2, "samplers": ("adaptive_p",)},
            lambda: llama.llama_sampler_init_adaptive_p(0.2, 0.9, 1),
        ),
    ],
)
def test_a_sampler_with_feedback_keeps_in_step_with_llama_cpps(settings, native):
    sampler = Sampler(Sampling(**OFF, **settings, mirostat_tau=3), VOCABULARY, ())
    chain, reply = chain_of(native()), []
    for logits in map(random_logits, range(30)):
        token, chances = native_step(chain, logits)
        assert our_step(sampler, logits, reply) == pytest.approx(chances, abs=1e-4)
        reply.append(token)


def test_xtc_strikes_as_often_as_it_is_told_to():
    never, sometimes, always = (
        our_step(
            Sampler(Sampling(xtc_probability=chance, xtc_threshold=0.03), VOCABULARY, ()),
            random_logits(0),
        )
        for chance in (0, 0.25, 1)
    )
    assert never.argmax() != always.argmax()
    assert sometimes == pytest.approx(0.75 * never + 0.25 * always)


def test_a_reply_under_mirostat_goes_on_as_if_it_had_never_paused():
    model = ScriptedModel(lambda _: {letter: 0.7**at for at, letter in enumerate("abcdefghij")})
    request = ask(None, temperature=1, mirostat=2, mirostat_tau=1, mirostat_eta=1, max_tokens=30)
    runner = Runner(model)
    paused = generate(runner, request, Plan(pause_after=15))
    resumed = generate(runner, request, Plan(base=paused, keep=15))
    assert ids(resumed) == ids(generate(Runner(model), request))


def test_dry_breaks_a_repeated_phrase(runner):
    replies = (
        generate(runner, ask(None, "a b c a b c a b", raw=True, max_tokens=1, dry_multiplier=m))
        for m in (0, 10)
    )
    plain, dry = (branch.text for branch in replies)
    assert plain == " c" != dry


def test_a_bias_is_given_by_id_or_by_text():
    sampling = Sampling(logit_bias=("97+1.5", "ab-2", "<|end|>-inf"))
    assert token_biases(sampling, VOCABULARY) == {97: -0.5, 98: -2, 256: -np.inf}


@pytest.mark.parametrize("entry", ["97", "97=1", "+1", "99999+1"])
def test_what_is_not_a_bias(entry):
    with pytest.raises(LabError, match="Invalid logit bias"):
        token_biases(Sampling(logit_bias=(entry,)), VOCABULARY)


def test_an_unknown_sampler_is_named():
    with pytest.raises(LabError, match=r'Unknown sampler "top_q".*top_p'):
        active_samplers(Sampling(samplers=("top_k", "top_q")))


def test_only_the_defaults_of_a_file_that_differ_are_named():
    recommended = {"temperature": "0.600000", "top_p": "0.950000", "top_k": "20", "min_p": "x"}
    notice = defaults_notice(Sampling(), recommended.items())
    assert "are temperature 0.6 (here 0.7), top_k 20 (here 40)." in notice
    assert defaults_notice(Sampling(temperature=0.6, top_k=20), recommended.items()) == ""
