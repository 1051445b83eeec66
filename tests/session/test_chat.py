"""Each request is built from the conversation as it stands."""

from pathlib import Path

import pytest

from gbnf_lab.export.formats import Format
from gbnf_lab.models.protocol import Message
from gbnf_lab.places import data_folder
from gbnf_lab.session.core.events import FileKind
from gbnf_lab.session.loading import open_conversation, request_of
from tests.scripted import ScriptedModel
from tests.sessions import preset, session

SECRET = "hunter2SECRET"
WORDS = 'root ::= [a-zA-Z ,]{1,60} "."\n'
RELEASED = Path(__file__).parents[1] / "storage" / "formats" / "conversation-1-deleted.chat.json"


def test_trying_again_leaves_the_last_answer_out_and_sending_keeps_it():
    with session(preset(), ScriptedModel("yes")) as lab:
        lab.do(lab.chat.try_prompt)
        lab.do(lab.editor.change, prompt="Really?")
        lab.do(lab.chat.try_prompt)
        assert lab.state.branch.prompt_text == "user: Really?\n"
        assert [one.request.prompt for one in lab.state.trace.branches] == ["Well?", "Really?"]
        lab.ask("And?")
        assert lab.state.branch.prompt_text == "user: Really?\nassistant: yes\nuser: And?\n"


def test_worked_examples_come_once_before_the_turns():
    examples = Message("user", "Hot?"), Message("assistant", "no")
    with session(preset(history=examples), ScriptedModel("yes")) as lab:
        lab.ask("Cold?")
        lab.ask("Wet?")
        lab.do(lab.steering.force, "no")
        said = [message.content for message in lab.state.branch.request.messages]
        assert said == ["Hot?", "no", "Cold?", "yes", "Wet?"]


@pytest.mark.parametrize("deleted", [0, 1, 2])
def test_a_deleted_turn_is_gone_from_everything(deleted, tmp_path):
    with session(preset(), ScriptedModel("yes")) as lab:
        for turn in range(3):
            lab.ask(SECRET if turn == deleted else f"Question {turn}")
            lab.do(lab.chat.regenerate)
        kept = [file for file in data_folder().rglob("*") if file.is_file()]
        assert any(SECRET in file.read_text() for file in kept)
        lab.do(lab.chat.delete_turn, deleted)
        texts = [file.read_text() for file in data_folder().rglob("*") if file.is_file()]
        lab.do(lab.exporting.export, Format.HTML, texts.append)
        lab.do(lab.saving.save_to, FileKind.CONVERSATION, tmp_path / "talk")
        lab.do(lab.chat.regenerate)
        texts += (tmp_path / "talk.chat.json").read_text(), lab.state.branch.prompt_text
        assert [text for text in texts if SECRET in text] == []
        assert lab.state.branch.prompt_text.count("Question") == 2


def test_text_deleted_before_an_older_save_is_not_brought_back():
    assert SECRET in RELEASED.read_text()
    opened = open_conversation(str(RELEASED))
    assert SECRET not in repr(opened.turns)
    said = [message.content for message in request_of(opened).messages]
    assert said == ["Name a fruit.", opened.turns[0].branch.text, "Name a city."]


@pytest.mark.parametrize("field", ["prompt", "system", "prefill"])
@pytest.mark.parametrize("live", [False, True])
def test_regenerating_and_live_mode_follow_every_edit(field, live):
    with session(preset(WORDS), ScriptedModel("Red.")) as lab:
        lab.do(lab.live.toggle if live else lab.chat.try_prompt)
        lab.do(lab.editor.change, **{field: "Changed"})
        if not live:
            lab.do(lab.chat.regenerate)
        assert getattr(lab.state.branch.request, field) == "Changed"
        assert "Changed" in lab.state.branch.prompt_text


def test_live_replies_replace_only_each_other():
    with session(preset(), ScriptedModel("yes")) as lab:
        lab.do(lab.chat.try_prompt)
        lab.do(lab.live.toggle)
        for prompt in "abc":
            lab.do(lab.editor.change, prompt=prompt)
        assert [one.request.prompt for one in lab.state.trace.branches] == ["Well?", "c"]
        lab.do(lab.selection.switch_branch, 0)
        assert lab.state.branch.request.prompt == "Well?"


def test_steering_keeps_the_replys_own_prompt():
    with session(preset(), ScriptedModel("yes")) as lab:
        lab.do(lab.chat.try_prompt)
        lab.do(lab.editor.change, prompt="The next question")
        lab.do(lab.selection.visit, 0)
        lab.do(lab.steering.force, "no")
        assert (lab.state.branch.request.prompt, lab.state.branch.text) == ("Well?", "no")


def test_commands_given_during_a_reply_all_run_in_order():
    with session(preset("root ::= [a]*"), ScriptedModel("a" * 50, delay=0.01)) as lab:
        for command in (lab.chat.try_prompt, lab.chat.clear, lab.chat.send):
            lab.perform(command)
        lab.settle()
        assert [turn.branch.text for turn in lab.state.turns] == ["a" * 50]
