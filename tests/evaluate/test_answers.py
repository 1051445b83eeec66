import json

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.answers import AnswerReader, check_fields
from gbnf_lab.evaluate.speller import AnswerSpeller
from gbnf_lab.generation.request import Activation
from gbnf_lab.storage.presets import Preset

SENTENCE = Source('root ::= "A: " word "."\nword ::= "PlayMusic" | "Stop"')
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer"}, "tags": {"type": "array", "items": {"enum": ["A"]}}},
    "required": ["n", "tags"],
}
OBJECT = Preset(grammar=Source(json.dumps(SCHEMA), Dialect.JSON))


@pytest.mark.parametrize(
    ("expected", "answer", "marks"),
    [
        (" Yes", "yES\n", {"": True}),
        ("yes", '"Yes"', {"": True}),
        ("yes", "yes.", {"": False}),
        ("1.10", "1.1", {"": False}),
        (4, "4.0", {"": True}),
        (True, "1", {"": False}),
        ([1, "a"], '[1, "A"]', {"": True}),
        ([1], "[1, 2]", {"": False}),
        ('{"a": 1}', '{ "a" : 1 }', {"a": True}),
        ({"a": 1, "b": {"c": "x"}}, '{"b": {"c": "X"}, "a": 2, "d": 0}', {"a": False, "b.c": True}),
        ({"a": 1, "b": None}, '{"a": "1"}', {"a": False, "b": True}),
        ({"a": None}, "not JSON", {"a": False}),
    ],
)
def test_answers_are_compared_as_text_or_by_field(expected, answer, marks):
    assert check_fields(expected, answer) == marks


def test_the_answer_rule_takes_its_part_of_the_reply():
    assert (
        AnswerReader(Preset(grammar=SENTENCE, answer_rule="word")).answer_in("A: Stop.") == "Stop"
    )
    lazy = Preset(grammar=SENTENCE, answer_rule="word", activation=Activation(True, ("A:",)))
    assert AnswerReader(lazy).answer_in("Let me see. A: Stop.") == "Stop"
    with pytest.raises(LabError, match="Did you mean word"):
        AnswerReader(Preset(grammar=SENTENCE, answer_rule="words"))


@pytest.mark.parametrize(
    ("preset", "expected", "given", "spelled"),
    [
        (Preset(grammar=SENTENCE, answer_rule="word"), "playmusic", "", "PlayMusic"),
        (Preset(grammar=SENTENCE, answer_rule="word"), "play", "", None),
        (Preset(grammar=Source('root ::= " yes\\n"')), "Yes", "", " yes\n"),
        (Preset(grammar=Source('{"enum": ["a"]}', Dialect.JSON)), "A", "", '"a"'),
        (OBJECT, {"tags": ["a"], "n": 2.0}, "", '{"n": 2, "tags": ["A"]}'),
        (OBJECT, {"tags": []}, '{"n":7,"tags":["A"]}', '{"n": 7, "tags": []}'),
        (OBJECT, {"n": "2", "tags": []}, "", None),
        (OBJECT, {"n": 2, "tags": ["b"]}, "", None),
        (OBJECT, {"m": 2}, '{"n":7,"tags":[]}', None),
    ],
)
def test_an_expected_answer_is_spelled_as_the_grammar_has_it(preset, expected, given, spelled):
    assert AnswerSpeller(preset, None).spell(expected, given) == spelled
