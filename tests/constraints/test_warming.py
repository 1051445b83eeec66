from unittest import mock

import pytest

from gbnf_lab.constraints import warming
from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.gbnf.masks.walk import MaskWalk
from gbnf_lab.runtime import interruptible

SOURCE = Source('root ::= "Mood: " ("happy" | "sad") "."')


@pytest.fixture
def vocabulary(model):
    return model.tokenizer


def test_a_reply_finds_its_masks_ready(vocabulary, monkeypatch):
    monkeypatch.setattr(warming, "SECONDS", 60)
    constraint = build(SOURCE, vocabulary)
    warming.warm(constraint)
    cursor = constraint.start()
    with mock.patch.object(MaskWalk, "tokens") as walk:
        for token in vocabulary.split("Mood: sad."):
            assert cursor.mask()[token.id]
            cursor = cursor.advance(token)
    walk.assert_not_called()


def test_it_gives_way_to_whoever_interrupts_it(vocabulary):
    with pytest.raises(KeyboardInterrupt), interruptible(mock.Mock(side_effect=KeyboardInterrupt)):
        warming.warm(build(SOURCE, vocabulary))


@pytest.mark.parametrize(
    "source",
    ['root ::= "a" root', 'root ::= "go" a\na ::= gap a "x" | "y"\ngap ::= inner\ninner ::= " " |'],
)
def test_a_faulty_grammar_raises_nothing(vocabulary, source):
    assert warming.warm(build(Source(source), vocabulary)) is None
