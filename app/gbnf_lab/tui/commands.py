"""Every command, once: keys, the palette, help and the hints in borders all come from here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.binding import Binding, BindingType

if TYPE_CHECKING:
    from gbnf_lab.tui.screen import LabScreen

ANYWHERE = "anywhere"


@dataclass(frozen=True)
class Command:
    id: str  # Also its name under `keys` in the settings file.
    key: str  # Empty if it is only in the palette.
    scope: str  # The pane in which the key works.
    title: str
    run: Callable[[LabScreen], object]


def _table(scope: str, *rows: tuple[str, str, str, Callable[[LabScreen], object]]) -> list[Command]:
    return [Command(name, key, scope, title, run) for name, key, title, run in rows]


# fmt: off
_ALL = [
    *_table(
        ANYWHERE,
        ("run", "ctrl+r", "Run the prompt: again, or if it changed, as the next turn", lambda s: s.running.run()),
        ("stop", "escape", "Stop", lambda s: s.running.stop()),
        ("continue", "f5", "Pause, continue, or resume after an edit", lambda s: s.running.go_on()),
        ("step", "f8", "Step one token", lambda s: s.running.step()),
        ("regenerate", "ctrl+g", "Regenerate the turn with a new seed", lambda s: s.running.regenerate()),
        ("send", "", "Send the prompt as a new turn", lambda s: s.running.send()),
        ("replace-turn", "", "Run the prompt in place of the turn", lambda s: s.running.replace_turn()),
        ("live", "ctrl+l", "Live mode: run again on each grammar edit", lambda s: s.running.toggle_live()),
        ("accept", "ctrl+t", "Accept the prompt into the grammar", lambda s: s.settings.toggle("accept_prompt")),
        ("constrain", "", "Switch the grammar off or on", lambda s: s.settings.toggle("constrained")),
        ("fix", "f7", "Fix the problem or finding at hand", lambda s: s.fixing.fix()),
        ("new-chat", "ctrl+n", "Clear the conversation", lambda s: s.chatting.clear()),
        ("break-overruled", "", "Break when the first choice is rejected", lambda s: s.running.toggle_overruled()),
        ("break-mass", "", "Break when rejected mass passes…", lambda s: s.running.ask_mass()),
        ("odds", "", "Odds: weigh each complete answer", lambda s: s.inspecting.weigh_answers()),
        ("hint", "", "Put the schema or format in the prompt", lambda s: s.fixing.add_hint()),
        ("presets", "f2", "Open a preset…", lambda s: s.opening.pick_preset()),
        ("models", "f3", "Choose a model or server…", lambda s: s.models.pick()),
        ("settings", "f4", "Settings: system prompt, prefill, sampling, triggers…", lambda s: s.settings.show()),
        ("new", "", "New grammar…", lambda s: s.opening.pick_new()),
        ("open", "ctrl+o", "Open a grammar, preset or conversation…", lambda s: s.opening.ask_file()),
        ("recover", "", "Recover unsaved work…", lambda s: s.opening.offer_drafts(asked=True)),
        ("save", "ctrl+s", "Save", lambda s: s.saving.save()),
        ("save-preset", "", "Save as a preset…", lambda s: s.saving.ask_preset()),
        ("save-grammar", "", "Save the grammar as…", lambda s: s.saving.ask_grammar()),
        ("save-chat", "", "Save the conversation…", lambda s: s.saving.ask_conversation()),
        ("export", "", "Export a grammar, command, script or HTML page…", lambda s: s.exporting.pick()),
        ("adopt", "", "Adopt the converted GBNF and edit that", lambda s: s.editing.adopt()),
        ("insert", "", "Insert a schema, regex or grammar as a rule…", lambda s: s.editing.ask_insert()),
        ("switch-side", "f6", "Switch between grammar and output", lambda s: s.switch_side()),
        ("maximise", "f10", "Maximise the pane, or restore it", lambda s: s.toggle_maximised()),
        ("theme", "", "Switch between dark and light", lambda s: s.app.action_toggle_dark()),
        ("palette", "ctrl+p", "Command palette", lambda s: s.helping.palette()),
        ("help", "f1", "Help, keys and GBNF cheat sheet", lambda s: s.helping.show()),
        ("quit", "ctrl+q", "Quit", lambda s: s.opening.quit()),
    ),
    *_table(
        "grammar",
        ("definition", "f12", "Go to the rule's definition", lambda s: s.editing.go_to_definition()),
        ("breakpoint", "f9", "Break on entering this rule", lambda s: s.editing.toggle_breakpoint()),
        ("rename", "ctrl+b", "Rename the rule…", lambda s: s.editing.ask_rename()),
        ("comment", "ctrl+underscore,ctrl+slash", "Comment lines in or out", lambda s: s.editing.toggle_comment()),
        ("format", "ctrl+f", "Format the grammar", lambda s: s.editing.format()),
        ("editor", "", "Edit the grammar in $EDITOR", lambda s: s.editing.hand_off()),
    ),
    *_table(
        "prompt",
        ("earlier", "ctrl+up", "Pick an earlier prompt…", lambda s: s.chatting.pick_earlier()),
    ),
    *_table(
        "problems",
        ("fix-all", "a", "Fix all errors in the grammar", lambda s: s.fixing.fix_all()),
    ),
    *_table(
        "examples",
        ("add-example", "a", "Add an example…", lambda s: s.examples.add()),
        ("flip-example", "space", "Switch the example between accept and reject", lambda s: s.examples.flip()),
        ("delete-example", "d,delete", "Delete the example", lambda s: s.examples.delete()),
    ),
    *_table(
        "samples",
        ("keep-accept", "a", "Keep the sample as an accept example", lambda s: s.examples.keep(accept=True)),
        ("keep-reject", "r", "Keep the sample as a reject example", lambda s: s.examples.keep(accept=False)),
        ("more-samples", "n", "Draw new samples", lambda s: s.reviewing.next_samples()),
    ),
    *_table(
        "output",
        ("previous-token", "left", "Previous token", lambda s: s.inspecting.move(-1)),
        ("next-token", "right", "Next token", lambda s: s.inspecting.move(1)),
        ("row-up", "up", "Row above", lambda s: s.inspecting.move_rows(-1)),
        ("row-down", "down", "Row below", lambda s: s.inspecting.move_rows(1)),
        ("first-token", "home", "First token", lambda s: s.inspecting.visit(0)),
        ("last-token", "end", "Last token", lambda s: s.inspecting.visit(len(s.state.steps) - 1)),
        ("previous-hot", "left_square_bracket", "Previous hot spot", lambda s: s.inspecting.hot_spot(-1)),
        ("next-hot", "right_square_bracket", "Next hot spot", lambda s: s.inspecting.hot_spot(1)),
        ("candidates", "enter", "Go to the token's candidates", lambda s: s.action_page("token")),
        ("findings", "i", "Go to the findings", lambda s: s.action_page("findings")),
        ("rewind", "r", "Rewind to before this token", lambda s: s.running.rewind()),
        ("force", "f", "Force text at this token…", lambda s: s.running.ask_force()),
        ("why-not", "w", "Why not some other text here…", lambda s: s.inspecting.ask_why_not()),
        ("compare-free", "g", "Compare with no grammar", lambda s: s.running.compare_free()),
        ("hide-rejected", "x", "Hide or show rejected first choices", lambda s: s.inspecting.toggle_rejected()),
        ("copy", "c", "Copy the reply", lambda s: s.chatting.copy()),
        ("edit-turn", "e", "Edit the turn's prompt…", lambda s: s.chatting.ask_edit()),
        ("delete-turn", "d", "Delete the turn", lambda s: s.chatting.delete()),
        ("view-prompt", "v", "View the templated prompt and its tokens", lambda s: s.chatting.view_prompt()),
    ),
    *_table(
        "findings",
        ("undo-fix", "u", "Undo the last finding's fix", lambda s: s.fixing.undo()),
    ),
    *_table(
        "branches",
        ("compare-branch", "c", "Compare the branch with the current one", lambda s: s.inspecting.compare()),
    ),
]
# fmt: on

COMMANDS = {command.id: command for command in _ALL}
_KEY_NAMES = {
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "ctrl+underscore": "^/",
    "ctrl+up": "^↑",
}


def bindings(scope: str, *also: str) -> list[BindingType]:
    """The keys of a pane, and of the commands `also`. One without a key can still be given one."""
    return [
        Binding(
            command.key or f"unbound-{command.id}",
            f"screen.command('{command.id}')",
            show=False,
            priority=scope == ANYWHERE,
            id=command.id,
        )
        for command in _ALL
        if command.scope == scope or command.id in also
    ]


def key_label(keys: str) -> str:
    key = keys.partition(",")[0].strip()
    if key.startswith("ctrl+") and len(key) == len("ctrl+x"):
        return f"^{key[-1].upper()}"
    return _KEY_NAMES.get(key, key.upper() if key[1:].isdigit() else key)
