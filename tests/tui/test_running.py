"""Running, inspecting and steering replies."""

import threading

from gbnf_lab.generation.request import Sampling
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.library import FIRST_PRESET, open_target
from gbnf_lab.tui.workspace import VIEWS
from tests.driving import drive
from tests.scripted import ScriptedModel
from tests.sessions import preset

PAIR = 'root ::= key "=" value\nkey ::= [a-z]{2}\nvalue ::= [0-9]{2}\n'
ENDLESS = preset("root ::= [a-z]*\n", sampling=Sampling(temperature=0, max_tokens=5000))


async def test_one_key_shows_the_real_model_being_overruled(model):
    async with drive(open_target(FIRST_PRESET), model) as driver:
        await driver.press("ctrl+r")
        struck = driver.state.steps[0].overruled.token.text
        assert f"╰{struck}" in driver.text
        assert "✓ complete" in driver.text
        await driver.until(lambda: "llama.cpp loads it" in driver.text)


async def test_a_findings_fix_is_one_key_and_can_be_undone(model):
    async with drive(start := open_target("broken/leading-space"), model) as driver:
        await driver.press("ctrl+r")
        assert "F7 Allow a leading space" in driver.text
        await driver.press("f7")
        assert (driver.state.branch.text, "They part at token 1" in driver.text) == (
            " Athens",
            True,
        )
        assert '+ root ::= " "? ("Paris" | "Athens")' in driver.text
        await driver.press("u")
        assert (driver.panes.grammar.source, driver.state.branch.text) == (
            start.grammar.text,
            "Paris",
        )


async def test_the_screen_works_while_the_model_loads():
    ready = threading.Event()

    def load(*_):
        ready.wait(30)
        return ScriptedModel("yes")

    async with drive(preset(), loader=load) as driver:
        await driver.pilot.press("x", "ctrl+r")
        assert "xWell?" in driver.text
        ready.set()
        await driver.settle()
        assert driver.state.branch.text == "yes"


async def test_stopping_keeps_the_reply_and_continuing_extends_it():
    async with drive(ENDLESS, model := ScriptedModel("a" * 200, delay=0.1)) as driver:
        await driver.pilot.press("ctrl+r")
        await driver.until(lambda: "aaa" in driver.text)
        await driver.press("escape")
        model.delay = 0
        assert driver.state.branch.stop_reason is StopReason.CANCELLED
        await driver.press("f5")
        assert (driver.state.branch.text, len(driver.state.trace.branches)) == ("a" * 200, 1)


async def test_step_rewind_and_force_make_branches():
    async with drive(preset(PAIR), ScriptedModel("ab:12")) as driver:
        await driver.press("f8", "f8")
        assert driver.state.branch.text == "ab"
        await driver.press("f5", "f6", "home", "]", "enter", "down")
        assert '":" is not' in driver.text or 'expected "="' in driver.text
        await driver.press("f6", "end", "left", "f")
        await driver.answer("x")
        assert "The grammar refuses" in driver.text
        await driver.press("escape", "f")
        await driver.answer("9")
        await driver.press("home", "right", "r")
        assert [one.text for one in driver.state.trace.branches] == ["ab=12", "ab=19", "a"]


async def test_clicking_a_token_lights_the_span_that_took_it():
    async with drive(preset(PAIR), ScriptedModel("ab=12")) as driver:
        await driver.press("ctrl+r")
        await driver.pilot.click(driver.panes.output, offset=(10, 1))
        await driver.settle()
        assert driver.state.step.text == "1"
        lit = [part.text for part in driver.panes.grammar.render_line(2) if part.style.underline]
        assert "".join(lit) == "[0-9]"


async def test_a_breakpoint_is_set_in_the_editor():
    async with drive(preset(PAIR), ScriptedModel("ab=12")) as driver:
        await driver.press("f6", "f6", "down", "down", "f9", "ctrl+r")
        assert "entered rule value" in driver.text_of(driver.panes.verdict)


async def test_an_edit_marks_where_the_reply_stops_fitting_and_resume_goes_on():
    async with drive(preset(PAIR), ScriptedModel("ab=12")) as driver:
        await driver.press("ctrl+r")
        await driver.edit_grammar(PAIR.replace("[0-9]{2}", '"17"'))
        assert 'The edited grammar refuses "2"' in driver.text_of(driver.panes.verdict)
        await driver.press("f5")
        assert driver.state.branch.text == "ab=17"


async def test_live_mode_follows_valid_edits_without_decoding_again():
    async with drive(preset(PAIR), model := ScriptedModel("ab=12")) as driver:
        await driver.press("ctrl+l")
        decoded = model.decoded
        await driver.edit_grammar(PAIR.replace("[0-9]{2}", "["))
        assert driver.state.branch.text == "ab=12"
        await driver.edit_grammar(PAIR.replace("[0-9]{2}", "[0-9]{2,3}"))
        assert "{2,3}" in driver.state.branch.gbnf
        assert (model.decoded, len(driver.state.trace.branches)) == (decoded, 1)


async def test_compare_shows_where_the_free_reply_breaks_the_grammar():
    async with drive(preset(PAIR), ScriptedModel("ab:12"), size=(160, 48)) as driver:
        await driver.press("ctrl+r", "f6", "g")
        assert "They part at token 3" in driver.text
        assert "breaks the grammar at token 3" in driver.text


async def test_why_not_and_odds():
    model = ScriptedModel(lambda said: {"<|end|>": 1} if said else {"yes": 0.75, "no": 0.25})
    async with drive(preset(), model) as driver:
        await driver.press("ctrl+r", "f6", "home", "w")
        await driver.answer("no")
        assert "The model gave it 25%" in driver.text_of(driver.panes.inspector.page)
        await driver.command("odds")
        assert "75%" in driver.text_of(driver.panes.inspector.page)


async def test_turns_keep_their_own_grammars_and_can_be_edited_or_deleted():
    async with drive(preset(), ScriptedModel("yes")) as driver:
        await driver.press("ctrl+r")
        await driver.edit_grammar('root ::= "no"')
        await driver.type("And? ")
        assert "^R try again  ^J continue the chat" in driver.text
        await driver.press("ctrl+j")
        assert [turn.branch.text for turn in driver.state.turns] == ["yes", "no"]
        assert driver.state.branch.prompt_text == "user: Well?\nassistant: yes\nuser: And? Well?\n"
        await driver.press("f6", "e")
        await driver.answer("Really?")
        await driver.press("c", "home", "left", "d")
        await driver.pick("Delete it")
        assert [turn.branch.request.prompt for turn in driver.state.turns] == ["Really?"]
        assert driver.app.clipboard == "no"


async def test_markup_and_escape_sequences_stay_text():
    nasty = "[bold]x[/nope] \x1b[2J[@click=app.quit]"
    start = preset("root ::= .*  # [/x] \x1b[31m\n", nasty, name=nasty, description=nasty)
    async with drive(start, ScriptedModel(nasty, words=["[/nope]"]), size=(160, 48)) as driver:
        await driver.press("ctrl+r")
        assert "model  [bold]x[/nope] \\x1B[2J" in driver.text
        for page in ("problems", "samples", "token", "findings", "branches", "rules", *VIEWS[:4]):
            await driver.page(page)
            assert "\x1b" not in driver.text


async def test_a_schema_is_offered_for_the_prompt():
    async with drive(start := open_target("extract-event"), ScriptedModel()) as driver:
        assert "never sees the schema" in driver.text
        await driver.command("hint")
        assert driver.panes.prompt.source.startswith(start.prompt)
        assert '"date"' in driver.panes.prompt.source


async def test_a_reply_that_was_mostly_overruled_reads_plainly():
    async with drive(preset('root ::= "a" "b" "c" "d"'), ScriptedModel("wxyz")) as driver:
        await driver.press("ctrl+r")
        assert "model abcd∎ ╰w ╰z ╰x" in driver.text_of(driver.panes.output)


async def test_a_small_terminal_shows_the_grammar_the_verdict_and_the_fix(model):
    async with drive(open_target(FIRST_PRESET), model, size=(80, 24)) as driver:
        assert "root    ::=" in driver.text
        await driver.press("ctrl+r")
        assert all(part in driver.text for part in ("root    ::=", "✓ complete", "F7 Show"))


async def test_cases_are_listed_failures_first_and_open_in_the_debugger():
    cases = Case((("text", "ice"),), '"yes"'), Case((("text", "fire"),), '"no"')
    async with drive(
        preset(prompt="Is {{text}} cold?", cases=cases), ScriptedModel("yes")
    ) as driver:
        await driver.page("cases")
        await driver.press("ctrl+r")
        listed = driver.text_of(driver.panes.cases)
        assert "50%" in listed and listed.index("✗ fire") < listed.index("✓ ice")
        await driver.edit_grammar('root ::= "no"')
        await driver.press("ctrl+r")
        assert "1 fixed, 1 broken" in driver.text_of(driver.panes.cases)
        await driver.press("home", "enter")
        assert (driver.panes.view, driver.state.branch.request.prompt) == ("reply", "Is ice cold?")
