"""What a grammar inferred from samples takes and refuses."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.inferring import PATTERNS, score
from gbnf_lab.errors import LabError
from gbnf_lab.infer.grammar import infer_grammar
from gbnf_lab.infer.samples import MAX_SAMPLE_LENGTH, split_samples
from tests import oracle


def taken(samples, *texts):
    gbnf = infer_grammar(samples).text
    assert all(oracle.accepts(gbnf, sample) for sample in samples)
    return [oracle.accepts(gbnf, text) for text in texts]


@pytest.mark.parametrize("name", PATTERNS)
def test_unseen_texts_are_taken_and_broken_ones_refused(name):
    valid, broken = score(name, seed=0, tried=60)
    assert valid >= 0.9
    assert broken >= 0.95


def test_the_manual_shows_what_is_inferred(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "inferring.md").read_text(encoding="utf-8")
    samples, gbnf = (part.partition("\n")[2] for part in page.split("```")[1:4:2])
    assert infer_grammar(split_samples(samples)).text == gbnf


HOME = (
    "SET kitchen.light brightness=80%/SET hall.thermostat target=21.5C/GET garage.door/"
    "SET bedroom.light brightness=5%/GET kitchen.thermostat/SET hall.thermostat target=18C"
)
FEW_SAMPLES = {
    "labels": ("positive/negative/neutral/positive/negative/positive", "neutral", "banana"),
    "known set": ("INFO 1/INFO 22/WARN 3/INFO 4/INFO 5/INFO 6", "ERROR 70", "OOPS 70"),
    "home": (HOME, "GET attic.fan/SET attic.fan target=9C", "SET hall.light/GET a.b target=9C"),
    "moves": (
        "move north 3/move east 12/turn left/move south 7/turn right/move west 25",
        "move north 40",
        "turn left 3/move north",
    ),
    "only words": (
        "GET foo/SET foo bar/GET baz/SET name qux/DEL foo/SET key val",
        "SET one two/DEL one",
        "SET one/GET one two/PUT one",
    ),
    "calls": ("go(3, 4)/say(hi)/go(10, 2)/stop()/say(no)/go(1, 1)", "go(7, 70)", "say(1, 2)/go()"),
    "one character": ("Ada,A,5/Bob,C,3/Cy,B,4/Dee,F,1/Eve,A,2", "Jo,E,9", "Jo,EE,9/Jo,E,99"),
    "one in JSON": ('{"g": "A"}/{"g": "C"}/{"g": "B"}', '{"g": "F"}', '{"g": "FF"}/{"g": ""}'),
    "sentences": (
        "The cat sat down./The dog ran far away./A bird sang./A man came home late./"
        "It rained all day./The sun rose.",
        "We all went home.",
        "We all went home",
    ),
}


@pytest.mark.parametrize("name", FEW_SAMPLES)
def test_a_few_samples_are_read_as_a_person_would(name):
    samples, valid, broken = (texts.split("/") for texts in FEW_SAMPLES[name])
    assert taken(samples, *valid, *broken) == [True] * len(valid) + [False] * len(broken)


def test_nested_brackets_become_recursion():
    samples = ["1 + (2 * (3 + 4))", "(5 * 6) + 7", "8 * 9", "((1 + 2) * 3) + 4", "12 + 30 * 4"]
    assert taken(samples, "(((7 + 1) * 2) + 3) * 40", "(1 + 2", "1 +") == [True, False, False]


def test_a_header_names_the_columns():
    rows = ["City,Area km", "Oslo,454", "Lima,2672", "Rome,1285", "Bern,51"]
    assert 'row ::= city "," area-km\n' in infer_grammar(rows).text
    assert taken(rows, "Kyiv,839", "839,Kyiv") == [True, False]


def test_json_keeps_key_order_closed_sets_and_variants():
    calls = [{"op": "add", "n": n} for n in range(4)]
    calls += [{"op": "say", **({"to": "Al"} if n else {}), "text": f"t{n}"} for n in range(4)]
    texts = ['{"op": "add", "n": 99}', '{"op": "add", "text": "x"}', '{"op": "cut", "n": 1}']
    assert taken([json.dumps(call) for call in calls], *texts) == [True, False, False]


def test_keys_that_are_data_stay_open():
    counts = [json.dumps({word: 1, word.upper(): 2}) for word in ("a", "b", "c")]
    assert taken(counts, '{"z": 9}', '{"z": "9"}') == [True, False]


def test_json_in_any_key_order_or_spelling_is_taken():
    assert taken(['{"a": 1, "b": 2}', '{"b": 1, "a": 2}'], '{"b": 7, "a": 8}') == [True]
    assert taken(['{"a" :  1}', '{"a" :  2}'], '{"a" :  3}') == [True]


def test_a_rare_sample_among_many_is_taken():
    samples = [f"id={n}" for n in range(500)] + ["id=none!"]
    assert taken(samples, "id=77777", "77") == [True, False]


@settings(max_examples=15)
@given(st.lists(st.text("ab1 ,.:-\"'()[]{}\\\té😀", max_size=10), min_size=1, max_size=5))
def test_any_samples_give_a_grammar_that_llama_cpp_loads_and_that_takes_them(samples):
    assert taken(samples) == []


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ("\ufeffa b\r\n\r\nc\r\n", ["a b", "c"]),
        ('{\n "a": 1\n}\n{"a": 2}\n', ['{\n "a": 1\n}', '{"a": 2}']),
        ('[{"a": 1}, {"a": 2}]', ['{"a": 1}', '{"a": 2}']),
        ('["a\\nb", "c"]', ["a\nb", "c"]),
        ("[1] one\n[2] two", ["[1] one", "[2] two"]),
    ],
)
def test_a_file_is_split_into_samples(text, samples):
    assert split_samples(text) == samples


@pytest.mark.parametrize("samples", [[], ["x" * (MAX_SAMPLE_LENGTH + 1)]], ids=["none", "long"])
def test_unusable_samples_are_refused(samples):
    with pytest.raises(LabError):
        infer_grammar(samples)
