import pytest

from gbnf_lab.errors import CheckError
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.load import load
from tests import oracle


def test_samples_cover_every_alternative_before_repeating_one():
    words = [f"w{number}" for number in range(20)]
    grammar = load('root ::= ("x" deep)?\ndeep ::= ' + " | ".join(f'"{w}"' for w in words))
    assert {f"x{word}" for word in words} <= set(samples(grammar, 22, seed=1))


def test_samples_are_seeded_short_and_in_the_language():
    source = (oracle.SAMPLES / "json.gbnf").read_text()
    texts = samples(load(source), 30, seed=1)
    assert texts == samples(load(source), 30, seed=1) != samples(load(source), 30, seed=2)
    assert max(map(len, texts)) < 100
    assert all(oracle.accepts(source, text) for text in texts)


def test_alternatives_that_never_finish_are_left_out():
    grammar = load('root ::= "ok" | "la" loop | [z-a]\nloop ::= "la" loop')
    assert set(samples(grammar, 5, seed=1)) == {"ok"}


@pytest.mark.parametrize(
    "source", ['root ::= "la" root', 'root ::= a{2000}\na ::= b{2000}\nb ::= "x"{2000}']
)
def test_no_samples_without_a_text_of_sensible_length(source):
    with pytest.raises(CheckError, match="No text"):
        samples(load(source), 1, seed=1)
