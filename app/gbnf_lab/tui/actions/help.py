"""Help, the command palette, and the screen's own commands."""

from functools import partial
from importlib.resources import files
from itertools import groupby

from gbnf_lab.tui.actions.base import Actions, Handlers
from gbnf_lab.tui.commands import ANYWHERE, COMMANDS
from gbnf_lab.tui.dialogs.picker import PickerEntry
from gbnf_lab.tui.panes.base import line
from gbnf_lab.tui.workspace import CHECKS, INSPECTOR

HEADING = "bold $text-primary"


class HelpActions(Actions):
    """The commands about the screen itself."""

    def handlers(self) -> Handlers:
        workspace = self.workspace
        return {
            "palette": self._palette,
            "help": self._help,
            "next-view": workspace.next_view,
            "switch-side": workspace.switch_side,
            "maximise": workspace.toggle_maximised,
            "theme": lambda: workspace.app.action_toggle_dark(),
        }

    def _palette(self) -> None:
        host = self.host
        commands = [
            PickerEntry(
                one.title, partial(host.action_command, name), self._key(name), keywords=name
            )
            for name, one in COMMANDS.items()
            if name != "palette"
        ]
        pages = [
            PickerEntry(f"Show {name}", partial(host.action_page, name), keywords=name)
            for name in (*self.workspace.view_labels, *CHECKS, *INSPECTOR)
        ]
        self.choose("Commands", commands + pages)

    def _help(self) -> None:
        keymap, parts = self.host.keymap, []
        for text in files("gbnf_lab.tui").joinpath("help.txt").read_text("utf-8").splitlines(True):
            parts.append((text[2:], HEADING) if text.startswith("= ") else (text, ""))
        for scope, commands in groupby(COMMANDS.values(), lambda command: command.scope):
            parts.append((f"\nKeys {scope if scope == ANYWHERE else f'in {scope}'}\n", HEADING))
            for command in commands:
                if keymap.has_key(command.id):
                    key = f"  {keymap.label(command.id):<12}"
                    parts += (key, "bold"), (f"{command.title}\n", "")
        self.read("Help", line(*parts))

    def _key(self, name: str) -> str:
        keymap, scope = self.host.keymap, COMMANDS[name].scope
        where = "" if scope == ANYWHERE else f" in {scope}"
        return keymap.label(name) + where if keymap.has_key(name) else ""
