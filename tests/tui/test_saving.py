"""Nothing is lost: to a save, a change on disk, or a crash."""

import contextlib
import os
import sys

import pytest

from benchmarks.terminal import COMMAND, Terminal
from gbnf_lab.storage.conversations import Conversation, load_conversation, save_conversation
from gbnf_lab.storage.library import open_target
from gbnf_lab.storage.presets import load_preset
from tests.driving import drive
from tests.scripted import ScriptedModel
from tests.sessions import preset

CTRL_R = "\x12"


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "mine.gbnf").write_bytes('\ufeffroot ::= "a"\r\n# \x0c\r\n'.encode())
    return path


async def test_saving_a_grammar_changes_only_what_was_typed(file):
    before = file.read_bytes()
    async with drive(open_target(str(file)), ScriptedModel()) as driver:
        await driver.press("down", "down", "#", "enter", "ctrl+s")
    assert file.read_bytes() == before + b"#\r\n"


async def test_a_change_on_disk_is_loaded_unless_it_would_overwrite_an_edit(file):
    async with drive(open_target(str(file)), ScriptedModel()) as driver:
        file.write_text('root ::= "b"')
        await driver.until(lambda: driver.panes.grammar.source == 'root ::= "b"')
        await driver.edit_grammar('root ::= "mine"')
        file.write_text('root ::= "theirs"')
        await driver.until(lambda: "Your edits are kept" in driver.text)
        await driver.press("ctrl+s")
        assert "Replace the file?" in driver.text
        await driver.pick("Cancel")
        assert "mine" in driver.panes.grammar.source
        assert "theirs" in file.read_text()


async def test_a_bundled_preset_is_saved_as_a_copy(tmp_path):
    async with drive(open_target("contact-card"), ScriptedModel()) as driver:
        await driver.press("end", "space", "ctrl+s")
        await driver.answer(tmp_path / "copy")
        assert not driver.session.saving.is_dirty
    saved, bundled = load_preset(tmp_path / "copy.yaml"), open_target("contact-card")
    assert (saved.prompt, saved.grammar) == (f"{bundled.prompt} ", bundled.grammar)


async def test_the_picker_searches_previews_and_asks_before_leaving_an_edit():
    async with drive(preset(), ScriptedModel()) as driver:
        await driver.press("x", "f2")
        await driver.type("chess")
        assert "castle" in driver.text
        await driver.press("enter")
        await driver.pick("Keep it for later")
        assert driver.state.preset.name == "Chess opening"
        await driver.command("recover")
        await driver.pick("Recover")
        assert driver.panes.prompt.source == "xWell?"


async def test_a_saved_conversation_is_inspected_without_the_model(tmp_path):
    async with drive(preset(), ScriptedModel("Sure")) as driver:
        await driver.press("ctrl+r")
        await driver.command("save-chat")
        await driver.answer(tmp_path / "talk")
    async with drive(load_conversation(tmp_path / "talk.chat.json")) as driver:
        await driver.press("escape", "f6", "home")
        assert "✗ Sure" in driver.text


async def test_an_export_goes_to_a_file(tmp_path):
    async with drive(start := preset(), ScriptedModel()) as driver:
        await driver.command("export")
        await driver.pick("GBNF")
        await driver.pick("Write a file")
        await driver.answer(tmp_path / "out.gbnf")
    assert (tmp_path / "out.gbnf").read_text() == start.grammar.text


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
@pytest.mark.usefixtures("model_path")
@pytest.mark.parametrize("generating", [False, True])
async def test_work_comes_back_after_kill_9(generating):
    endless = ["--no-grammar", "--ignore-eos", "--max-tokens", "3000", "--prompt", "Count."]
    with Terminal([*COMMAND, *endless], os.environ["GBNF_LAB_HOME"]) as terminal:
        terminal.wait_for("Q8_0  ")
        terminal.send("Please: " + CTRL_R * generating)
        terminal.wait_for(r"generating: \d\d" if generating else "Please: ")
        terminal.idle(3 if generating else 1.5)
    async with drive(preset(), ScriptedModel()) as driver:
        await driver.until(lambda: "Unsaved work" in driver.text)
        await driver.pick("Recover")
        assert driver.panes.prompt.source == "Please: Count."
        assert bool(driver.state.steps) == generating


async def test_saving_first_saves_everything_and_then_goes_on(file, tmp_path):
    async with drive(open_target(str(file)), ScriptedModel("a")) as driver:
        await driver.edit_grammar('root ::= "a" | "b"')
        await driver.command("add-example")
        await driver.answer("b")
        await driver.press("ctrl+r", "ctrl+g")
        await driver.command("new")
        await driver.pick("Lark")
        assert "the grammar, the examples" in driver.text
        await driver.pick("Save it first")
        await driver.answer(tmp_path / "kept")
        await driver.answer(tmp_path / "talk")
        assert driver.panes.grammar.source.startswith("start:")
    kept = load_preset(tmp_path / "kept.yaml")
    assert (kept.name, kept.grammar_file, kept.examples[0].text) == ("kept", file, "b")
    assert '"b"' in file.read_text()
    assert len(load_conversation(tmp_path / "talk.chat.json").turns[0].branches) == 2


async def test_saving_a_grammar_says_what_its_file_cannot_hold(file):
    async with drive(open_target(str(file)), ScriptedModel()) as driver:
        driver.panes.prompt.change_to("Hello")
        await driver.press("ctrl+s")
        [note] = driver.app._notifications
        assert "Not saved: the prompt or settings." in note.message


async def test_a_reopened_conversation_saves_to_its_own_file(tmp_path):
    save_conversation(Conversation(preset()), path := tmp_path / "talk.chat.json")
    async with drive(load_conversation(path), ScriptedModel("yes")) as driver:
        await driver.press("x", "ctrl+r", "ctrl+s")
        assert not driver.session.saving.unsaved()
        assert load_conversation(path).turns[0].branch.request.prompt == "xWell?"
        save_conversation(Conversation(preset()), path)
        await driver.press("ctrl+s")
        assert "Replace the file?" in driver.text


def test_a_grammar_file_that_does_not_exist_yet_is_made_by_saving(tmp_path):
    with Terminal([*COMMAND, path := tmp_path / "new.regex"]) as terminal:
        terminal.wait_for("Regex")
        assert not path.exists()
        terminal.send("\x13")
        terminal.wait_for("Saved")
    assert path.read_text() == "yes|no\n"


def test_text_typed_in_one_burst_with_save_and_quit_is_saved(file):
    with Terminal([*COMMAND, file]) as terminal:
        terminal.wait_for("Grammar")
        terminal.send("# typed\r\x13\x11")
        while terminal.process.poll() is None:
            with contextlib.suppress(OSError):
                terminal.idle(0.1)
    assert file.read_bytes().startswith(b"# typed\r\n")
