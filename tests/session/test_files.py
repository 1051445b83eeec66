"""Saving, without a screen."""

import json
from pathlib import Path

import pytest

from gbnf_lab.session.core.events import FileKind, PathQuestion
from gbnf_lab.storage.library import open_target
from gbnf_lab.storage.presets import Example, load_preset
from tests.scripted import ScriptedModel
from tests.sessions import preset, session


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_saving_a_grammar_does_not_leave_its_examples_behind():
    Path("src").mkdir()
    Path("src/vote.gbnf").write_text('root ::= "a"\n')
    with session(open_target("src/vote.gbnf"), ScriptedModel()) as lab:
        lab.do(lab.editor.add_examples, Example("a"))
        lab.do(lab.saving.save)
        question = lab.event(PathQuestion)
        assert question.suggestion == Path("src/vote.yaml")
        lab.do(question.answer, question.suggestion.resolve())
    saved = load_preset(Path("src/vote.yaml"))
    assert (saved.examples, saved.grammar_file.name) == ((Example("a"),), "vote.gbnf")


@pytest.mark.parametrize("folder", ["", "presets"])
def test_a_new_preset_is_offered_a_place_in_the_project(folder):
    Path(folder).mkdir(exist_ok=True)
    with session(preset(name="My vote"), ScriptedModel()) as lab:
        lab.do(lab.saving.save)
        assert lab.event(PathQuestion).suggestion == Path(folder, "my-vote.yaml")


def test_saving_a_request_writes_the_mended_request():
    schema = {"type": "string", "pattern": r"^\d+$"}
    wanted = {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
    body = {"messages": [{"role": "user", "content": "Count."}], "response_format": wanted}
    Path("request.json").write_text(json.dumps(body | {"user": "me"}))
    with session(open_target("request.json"), ScriptedModel()) as lab:
        lab.do(lab.editor.port)
        lab.do(lab.saving.save)
        assert lab.saving.unsaved() == ()
    schema["pattern"] = "^[0-9]+$"
    assert json.loads(Path("request.json").read_text()) == body | {"user": "me"}


def test_an_export_never_replaces_an_open_file():
    Path("p.yaml").write_text(text := 'grammar: root ::= "a"\n')
    with session(open_target("p.yaml"), ScriptedModel()) as lab:
        [error] = lab.attempt(lab.saving.export_to, Path("p.yaml").resolve(), "other")
    assert ("is open here" in error.title, Path("p.yaml").read_text()) == (True, text)


def test_quitting_waits_for_a_conversation_that_is_being_saved():
    with session(preset(), ScriptedModel("yes")) as lab:
        lab.ask("One")
        lab.ask("Two")
        path, seen = Path("talk.chat.json").resolve(), []
        lab.perform(lambda: lab.saving.save_to(FileKind.CONVERSATION, path))
        lab.do(lab.opening.quit, lambda: seen.append(path.exists()))
        assert seen == [True]


def test_a_schema_follows_the_file_that_its_ref_names():
    Path("first.json").write_text('{"enum": [1]}')
    Path("second.json").write_text('{"enum": [2]}')
    Path("main.json").write_text('{"$ref": "first.json"}')
    with session(open_target("main.json"), ScriptedModel()) as lab:
        lab.do(lab.editor.set_grammar, '{"$ref": "second.json"}')
        lab.do(lab.chat.try_prompt)
        assert lab.state.branch.text.strip() == "2"
