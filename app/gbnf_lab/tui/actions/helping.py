"""Help and the command palette."""

from functools import partial
from importlib.resources import files
from itertools import groupby

from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.commands import ANYWHERE, COMMANDS
from gbnf_lab.tui.dialogs.picker import Choice
from gbnf_lab.tui.dialogs.reader import Reader
from gbnf_lab.tui.panes.base import line
from gbnf_lab.tui.panes.decks import CHECKS, INSPECTOR

HEADING = "bold $text-primary"


class Helping(Actions):
    def palette(self) -> None:
        lab = self.lab
        commands = [
            Choice(command.title, partial(command.run, lab), self._key(name), keywords=name)
            for name, command in COMMANDS.items()
            if name != "palette"
        ]
        pages = [name for name in (*CHECKS, *INSPECTOR) if name != "gbnf"]
        self.choose(
            "Commands", commands + [Choice(f"Show {p}", partial(lab.action_page, p)) for p in pages]
        )

    def show(self) -> None:
        parts: list[str | tuple[str, str]] = []
        for text in files("gbnf_lab.tui").joinpath("help.txt").read_text("utf-8").splitlines(True):
            parts.append((text[2:], HEADING) if text.startswith("= ") else text)
        for scope, commands in groupby(COMMANDS.values(), lambda command: command.scope):
            parts.append(
                (f"\nKeys {'anywhere' if scope == ANYWHERE else f'in {scope}'}\n", HEADING)
            )
            for command in commands:
                if self.lab.has_key(command.id):
                    parts += [(f"  {self.lab.key(command.id):<9}", "bold"), f"{command.title}\n"]
        self.lab.app.push_screen(Reader("Help", line(*parts)))

    def _key(self, name: str) -> str:
        scope = COMMANDS[name].scope
        where = "" if scope == ANYWHERE else f" in {scope}"
        return self.lab.key(name) + where if self.lab.has_key(name) else ""
