"""The workbench, which needs no model."""

import contextlib
import sys
from pathlib import Path

import pytest

import gbnf_lab
from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.storage.library import open_target
from gbnf_lab.storage.presets import Example, Preset
from gbnf_lab.storage.settings import Settings
from gbnf_lab.tui.commands import COMMANDS, key_label
from tests.driving import drive
from tests.scripted import ScriptedModel
from tests.sessions import preset

GREETING = 'root ::= greeting "!"\ngreeting ::= "hi" | "hello"\n'


@contextlib.asynccontextmanager
async def editing(start, **options):
    start = preset(start) if isinstance(start, str) else start
    async with drive(start, ScriptedModel(), **options) as driver:
        driver.panes.show("checks")
        driver.panes.focus_on(driver.panes.grammar)
        await driver.settle()
        yield driver


async def test_without_a_model_it_is_still_an_editor():
    async with drive(preset(GREETING)) as driver:
        assert "The editor works without one" in driver.text
        await driver.press("escape")
        await driver.edit_grammar("root ::= greeting")
        assert "✗ 1 error" in driver.text


async def test_a_fix_is_one_key_and_can_be_undone():
    async with editing(broken := "root :== [0-9]\n") as driver:
        await driver.press("f7")
        assert driver.panes.grammar.source == "root ::= [0-9]\n"
        await driver.press("ctrl+z")
        assert (driver.panes.grammar.source, len(driver.state.problems.errors)) == (broken, 1)


async def test_new_marks_clear_text_areas_line_cache():
    async with editing(GREETING) as driver:
        editor = driver.panes.grammar
        editor.render_line(1)
        editor.mark("test", [(Span(22, 25), "error")], GREETING)
        assert [part.text for part in editor.render_line(1) if part.style.underline] == ["gre"]


async def test_definition_rename_comment_and_completion():
    async with editing(GREETING) as driver:
        driver.panes.grammar.go_to(10)
        await driver.press("f12")
        assert driver.panes.grammar.cursor_location == (1, 0)
        await driver.press("ctrl+b")
        await driver.answer("word")
        driver.panes.grammar.go_to(len('root ::= word "!"'))
        await driver.type(" w")
        await driver.press("right", "down", "ctrl+underscore")
        assert driver.panes.grammar.source == 'root ::= word "!" word\n# word ::= "hi" | "hello"\n'


async def test_examples_are_judged_again_on_each_edit():
    async with editing(preset(GREETING, examples=(Example("hi!"), Example("hel")))) as driver:
        page = driver.text_of(driver.panes.checks.page)
        assert '"lo!"' in page
        assert 'No example covers 1 alternative: line 2 "hello"' in page
        await driver.edit_grammar(GREETING.replace('"hi"', '"ho"'))
        assert "h‸i!" in driver.text


async def test_a_sample_is_kept_with_one_key():
    async with editing(GREETING) as driver:
        await driver.page("samples")
        await driver.until(lambda: "hello!" in driver.text)
        await driver.press("r")
        assert driver.state.preset.examples == (Example(driver.state.samples[0], accept=False),)


async def test_the_prompt_shows_how_far_it_is_accepted():
    async with drive(preset(GREETING, "", accept_prompt=True), ScriptedModel()) as driver:
        await driver.type("hi")
        assert '✓ fits the grammar, next "!"' in driver.text
        await driver.type("?")
        assert driver.state.review.prompt_misfit.offset == 2


async def test_a_schema_shows_its_gbnf_which_can_be_adopted():
    async with editing(Preset(grammar=Source('{"enum": ["up"]}', Dialect.JSON))) as driver:
        assert "root ::=" in driver.text
        await driver.command("adopt")
        assert driver.state.preset.grammar.dialect is Dialect.GBNF
        assert driver.panes.grammar.source.count("up") == 1


async def test_a_schema_is_inserted_as_a_rule(tmp_path):
    (file := tmp_path / "flag.json").write_text('{"type": "boolean"}')
    async with editing(preset("root ::= flag\n", examples=(Example("true"),))) as driver:
        await driver.command("insert")
        await driver.answer(file)
        await driver.press("enter")
        assert driver.state.review.outcomes[0].passed


async def test_what_only_gbnf_offers_is_shown_as_unavailable():
    async with editing(Preset(grammar=Source('start: "a"', Dialect.LARK))) as driver:
        await driver.page("samples")
        await driver.until(lambda: "Samples need GBNF" in driver.text)


async def test_the_hand_off_to_an_editor_keeps_undo(monkeypatch):
    append = "import sys; open(sys.argv[1], 'a').write('# More.')"
    monkeypatch.setenv("VISUAL", f'{sys.executable} -c "{append}"')
    async with editing(GREETING) as driver:
        monkeypatch.setattr(driver.app, "suspend", contextlib.nullcontext)
        await driver.command("editor")
        assert driver.panes.grammar.source == f"{GREETING}# More."
        await driver.press("ctrl+z")
        assert driver.panes.grammar.source == GREETING


async def test_a_refused_setting_comes_back_with_the_reason():
    async with editing(GREETING) as driver:
        await driver.press("f4")
        await driver.pick("temperature")
        await driver.answer("warm")
        assert "must be a number" in driver.text
        await driver.answer("0.5")
        assert driver.state.preset.sampling.temperature == 0.5


async def test_keys_can_be_remapped():
    async with editing("root::=[a]", settings=Settings(keys={"format": "F11"})) as driver:
        await driver.press("f11")
        assert driver.panes.grammar.source == "root ::= [a]\n"
    with pytest.raises(LabError, match="Did you mean format"):
        async with editing(GREETING, settings=Settings(keys={"fromat": "f11"})):
            pass


async def test_every_command_has_a_handler():
    async with drive(preset()) as driver:
        assert set(driver.lab.handlers) == set(COMMANDS)


async def test_find_replace_and_go_to_line():
    async with editing(GREETING) as driver:
        await driver.burst("ctrl+f", *"GREET")
        assert "not found" in driver.text
        await driver.burst("ctrl+u", *"greeting", "enter")
        assert ("2 of 2" in driver.text, driver.panes.grammar.selection.start) == (True, (1, 0))
        await driver.burst("tab", *"word", "enter")
        assert driver.panes.grammar.source == GREETING.replace("greeting ::=", "word ::=")
        await driver.burst("ctrl+a", "escape", "ctrl+g", *"2:11", "enter", "o")
        assert driver.panes.grammar.source == 'root ::= word "!"\nword ::= "ohi" | "hello"\n'


async def test_keys_in_a_burst_take_effect_in_order(tmp_path):
    (file := tmp_path / "a.gbnf").write_text("")
    async with editing(open_target(str(file))) as driver:
        await driver.burst(*"# ab", "backspace", "c", "left", "x", "ctrl+s", "y")
        assert (file.read_text(), driver.panes.grammar.source) == ("# axc", "# axyc")


async def test_a_new_example_is_the_selected_one():
    async with editing(preset(GREETING, examples=(Example("hi!"),))) as driver:
        await driver.page("examples")
        await driver.burst("a", *"yo", "enter", "space")
        assert driver.state.preset.examples == (Example("hi!"), Example("yo", accept=False))


async def test_pasted_lines_become_several_examples():
    async with editing(GREETING) as driver:
        await driver.command("add-example")
        await driver.answer("hi!\n\nhello!\n")
        await driver.pick("2 examples")
        assert driver.state.preset.examples == (Example("hi!"), Example("hello!"))


def test_the_manual_lists_every_command_with_its_key():
    page = " ".join((Path(__file__).parents[2] / "docs" / "playground.md").read_text().split())
    for command in COMMANDS.values():
        row = f"| {command.scope} | {key_label(command.key)} | `{command.id}` |"
        assert " ".join(row.split()) in page


async def test_rows_that_were_drawn_before_follow_later_edits():
    async with drive(preset('root ::= a\na ::= "1"\nb ::= "2"\n')) as driver:
        await driver.press("escape")
        await driver.edit_grammar('root ::= a\n\na ::= "1"\nb ::= "3"\n')
        assert '2 │ │3 a ::= "1" │ │4 b ::= "3"' in driver.text_of(driver.panes.grammar)


async def test_paging_a_list_that_has_no_room():
    async with drive(preset("root ::= 'a' 'b'"), size=(20, 5)) as driver:
        await driver.page("problems")
        await driver.press("down", "pagedown", "pageup")
        assert driver.app.is_running and not driver.panes.checks.page.size.height


async def test_an_error_without_a_fix_comes_before_a_warning_with_one():
    source = 'root ::= "a" [ \\n]* flag'
    async with drive(preset(source), ScriptedModel()) as driver:
        await driver.press("f7")
        assert (driver.panes.grammar.source, driver.panes.grammar.cursor_offset) == (
            source,
            source.index("flag"),
        )


async def test_the_diagram_draws_the_rule_under_the_cursor_and_lights_an_example():
    async with editing(preset(GREETING, examples=(Example("hello!"),))) as driver:
        await driver.page("examples")
        await driver.press("ctrl+d", "f6", "down")
        drawn = driver.text_of(driver.panes.diagram.children[0])
        assert drawn.startswith("greeting") and "root" not in drawn
        assert '─ "hi" ─' in drawn and '━ "hello" ━' in drawn


async def test_a_grammar_is_inferred_from_pasted_lines():
    lines = [f"{level} took {n}ms" for n, level in enumerate(["INFO", "WARN"] * 3, 7)]
    async with editing(GREETING) as driver:
        await driver.command("infer")
        await driver.answer("\n".join(lines))
        assert [(one.example.text, one.passed) for one in driver.state.review.outcomes] == [
            (text, True) for text in lines
        ]
        assert "the grammar" in driver.session.saving.unsaved()
        assert gbnf_lab.match(driver.panes.grammar.source, "WARN took 45ms")
        assert not gbnf_lab.match(driver.panes.grammar.source, "WARN took ms")


async def test_repainting_only_the_edited_row_leaves_nothing_stale():
    async with editing(GREETING, size=(50, 24)) as driver:
        editor = driver.panes.grammar
        for keys in (
            ["end", *' ("a"'],
            ")",
            ["backspace"],
            "x" * 40,
            ["backspace"] * 40,
            ["ctrl+k"],
        ):
            await driver.burst(*keys)
            painted = editor.render_lines(editor.region.reset_offset)
            editor.repaint()
            assert painted == editor.render_lines(editor.region.reset_offset)
