import errno
import os
from dataclasses import replace
from pathlib import Path

import pytest

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Plan
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import Trace
from gbnf_lab.storage.conversations import Conversation, load_conversation, save_conversation
from gbnf_lab.storage.drafts import Draft, orphans
from gbnf_lab.storage.presets import Example, Preset, load_preset
from tests.requests import ask, findings
from tests.scripted import ScriptedModel

# Files as a release wrote them. They are never regenerated: a new format adds new ones.
FORMATS = Path(__file__).parent / "formats"


@pytest.fixture
def conversation():
    runner, request = Runner(ScriptedModel("a🐢Sure")), ask("root ::= [a-z🐢]{4}", "Hi \n")
    first = generate(runner, request)
    trace = Trace((first,)).fork(generate(runner, request, Plan(first, 1, "z")))
    return Conversation(Preset(prompt="Next  "), (trace, Trace((first,))))


def test_a_conversation_comes_back_whole(conversation, tmp_path):
    save_conversation(conversation, path := tmp_path / "a.chat.json")
    assert load_conversation(path) == conversation


def test_a_preset_of_format_1_opens():
    preset = load_preset(FORMATS / "preset-1.yaml")
    assert (preset.grammar.dialect, preset.grammar.options.compact) == (Dialect.JSON, True)
    assert (preset.system, preset.prompt, preset.prefill) == ("Be brief.", "One \ntwo ", "[")
    assert (preset.sampling.stop, preset.sampling.temperature) == (("\n\n",), 0.25)
    assert (preset.activation.lazy, preset.activation.triggers) == (True, ("[",))
    assert preset.examples == (Example("[true]"), Example("no", accept=False))


def test_a_conversation_of_format_1_opens():
    first, second = load_conversation(FORMATS / "conversation-1.chat.json").turns
    assert [branch.text for branch in first.branches] == ["Paris", "Rome"]
    assert (first.current, first.branch.parent, first.branch.label) == (1, 0, "forced")
    step = first.branches[0].steps[0]
    assert step.overruled.token.text == " Paris"
    assert step.matched[0].path == ("root",)
    assert "leading-space" in findings(first.branches[0])
    assert (second.branch.text, second.branch.request.grammar.text) == ("🐢", 'root ::= "🐢"')


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "newer gbnf-lab"),
        ("gbnf-lab conversation", "other", "not a saved conversation"),
        ('"parent":0', '"parent":7', "damaged"),
        ('"steps"', '"steps', "damaged"),
    ],
)
def test_a_damaged_file_gives_a_message(conversation, tmp_path, old, new, message):
    save_conversation(conversation, path := tmp_path / "a.chat.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(LabError, match=message):
        load_conversation(path)


def test_a_full_disk_leaves_the_old_file(conversation, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    save_conversation(conversation, path := tmp_path / "a.chat.json")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(LabError, match="No space left"):
        save_conversation(replace(conversation, turns=()), path)
    assert (load_conversation(path), list(tmp_path.iterdir())) == (conversation, [path])


def test_running_copies_keep_their_drafts_apart(conversation):
    mine, theirs = Draft(), Draft()
    mine.save(conversation)
    theirs.save(Conversation(Preset("Theirs")))
    assert list(orphans()) == []
    mine.save(shorter := replace(conversation, turns=conversation.turns[1:]))
    mine.release()
    assert [draft.load() for draft in orphans()] == [shorter]
