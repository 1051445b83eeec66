"""Every command, once: keys, the palette, help and the hints in borders all come from here."""

from collections.abc import Mapping
from dataclasses import dataclass

from textual.binding import Binding, BindingType

ANYWHERE = "anywhere"


@dataclass(frozen=True)
class Command:
    """Something that a key or the palette can do."""

    id: str  # Also its name under `keys` in the settings file.
    key: str  # Empty if it is only in the palette.
    scope: str  # The pane in which the key works.
    title: str


def _table(scope: str, *rows: tuple[str, str, str]) -> list[Command]:
    return [Command(name, key, scope, title) for name, key, title in rows]


_ALL = [
    *_table(
        ANYWHERE,
        ("run", "ctrl+r", "Run the prompt, in place of the last turn"),
        ("send", "ctrl+j,ctrl+enter", "Continue the chat: send the prompt as a new turn"),
        ("stop", "escape", "Stop"),
        ("continue", "f5", "Pause, continue, or resume after an edit"),
        ("step", "f8", "Step one token"),
        ("regenerate", "ctrl+g", "Regenerate the turn with a new seed"),
        ("replace-turn", "", "Run the prompt in place of the selected turn"),
        ("live", "ctrl+l", "Live mode: run again on each edit"),
        ("accept", "ctrl+t", "Let the grammar cover the prompt too, or not"),
        ("constrain", "", "Switch the grammar off or on"),
        ("fix", "f7", "Fix the problem or finding at hand"),
        ("new-chat", "ctrl+n", "Clear the conversation"),
        ("break-overruled", "", "Break when the first choice is rejected"),
        ("break-mass", "", "Break when rejected mass passes…"),
        ("odds", "", "Odds: weigh each complete answer"),
        ("hint", "", "Put the schema or format in the prompt"),
        ("score", "", "Score the cases"),
        ("send-schema", "", "Compare with the server's own handling of the schema"),
        ("find", "ctrl+f", "Find in the grammar…"),
        ("replace", "ctrl+h", "Replace in the grammar…"),
        ("presets", "f2", "Open a preset…"),
        ("models", "f3", "Choose a model or server…"),
        ("settings", "f4", "Settings: system prompt, prefill, sampling, triggers…"),
        ("new", "", "New grammar…"),
        ("infer", "", "Infer a grammar from sample outputs…"),
        ("open", "ctrl+o", "Open a grammar, schema, request, preset or conversation…"),
        ("recover", "", "Recover unsaved work…"),
        ("save", "ctrl+s", "Save"),
        ("save-preset", "", "Save as a preset…"),
        ("save-grammar", "", "Save the grammar as…"),
        ("save-chat", "", "Save the conversation…"),
        ("export", "", "Export a grammar, command, script or HTML page…"),
        ("port", "", "Port the schema, so that every engine takes it"),
        ("gbnf", "", "Show or hide the GBNF that a schema or regex becomes"),
        ("adopt", "", "Adopt the converted GBNF and edit that"),
        ("insert", "", "Insert a schema, regex or grammar as a rule…"),
        ("next-view", "ctrl+d", "Go to the next view"),
        ("switch-side", "f6", "Switch between the grammar and the view"),
        ("maximise", "f10", "Maximise the pane, or restore it"),
        ("theme", "", "Switch between dark and light"),
        ("palette", "ctrl+p", "Command palette"),
        ("help", "f1", "Help, keys and GBNF cheat sheet"),
        ("quit", "ctrl+q", "Quit"),
    ),
    *_table(
        "grammar",
        ("go-to-line", "ctrl+g", "Go to a line…"),
        ("definition", "f12", "Go to the rule's definition"),
        ("breakpoint", "f9", "Break on entering this rule"),
        ("rename", "ctrl+b", "Rename the rule…"),
        ("comment", "ctrl+underscore,ctrl+slash", "Comment lines in or out"),
        ("format", "alt+shift+f", "Format the grammar"),
        ("editor", "", "Edit the grammar in $EDITOR"),
    ),
    *_table("prompt", ("earlier", "ctrl+up", "Pick an earlier prompt…")),
    *_table("problems", ("fix-all", "a", "Apply every sure fix of an error")),
    *_table(
        "examples",
        ("add-example", "a", "Add an example…"),
        ("edit-example", "e", "Edit the example…"),
        ("flip-example", "space", "Switch the example between accept and reject"),
        ("delete-example", "d,delete", "Delete the example"),
    ),
    *_table(
        "samples",
        ("keep-accept", "a", "Keep the sample as an accept example"),
        ("keep-reject", "r", "Keep the sample as a reject example"),
        ("more-samples", "n", "Draw new samples"),
    ),
    *_table(
        "output",
        ("previous-token", "left", "Previous token"),
        ("next-token", "right", "Next token"),
        ("row-up", "up", "Row above"),
        ("row-down", "down", "Row below"),
        ("first-token", "home", "First token"),
        ("last-token", "end", "Last token"),
        ("previous-hot", "left_square_bracket", "Previous hot spot"),
        ("next-hot", "right_square_bracket", "Next hot spot"),
        ("candidates", "enter", "Go to the token's candidates"),
        ("findings", "i", "Go to the findings"),
        ("rewind", "r", "Rewind to before this token"),
        ("force", "f", "Force text at this token…"),
        ("why-not", "w", "Why not some other text here…"),
        ("compare-free", "g", "Compare with no grammar"),
        ("keep-case", "k", "Keep the prompt and its answer as a case…"),
        ("go-local", "l", "Take a server's set-up to a local model"),
        ("hide-rejected", "x", "Hide or show rejected first choices"),
        ("copy", "c", "Copy the reply"),
        ("edit-turn", "e", "Edit the turn's prompt…"),
        ("delete-turn", "d", "Delete the turn"),
        ("view-prompt", "v", "View the templated prompt and its tokens"),
    ),
    *_table("findings", ("undo-fix", "u", "Undo the last finding's fix")),
    *_table("branches", ("compare-branch", "c", "Compare the branch with the current one")),
]

COMMANDS = {command.id: command for command in _ALL}
_KEY_NAMES = {
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "ctrl+underscore": "^/",
    "ctrl+up": "^↑",
    "escape": "esc",
}
# The screen's keys come before a pane's, but for those that a pane uses for something else.
_PANE_KEYS = {command.key for command in _ALL if command.key and command.scope != ANYWHERE}


def bindings(scope: str, *also: str) -> list[BindingType]:
    """The keys of a pane, and of the commands `also`. One without a key can still be given one."""
    return [
        Binding(
            command.key or f"unbound-{command.id}",
            f"screen.command('{command.id}')",
            show=False,
            priority=scope == ANYWHERE and command.key not in _PANE_KEYS,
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


class Keymap:
    """Each command's key, after the user's own settings."""

    def __init__(self, own: Mapping[str, str]) -> None:
        self._keys = {name: command.key for name, command in COMMANDS.items()} | dict(own)

    def has_key(self, command: str) -> bool:
        return bool(self._keys[command])

    def label(self, command: str) -> str:
        """The command's key as shown, or the way to it through the palette."""
        return key_label(self._keys[command]) or f"{self.label('palette')} {command}"

    def fill(self, hint: str) -> str:
        """The hint, with keys in place of the command ids in its braces."""
        return hint.format_map({name: self.label(name) for name in COMMANDS})
