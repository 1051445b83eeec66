"""Commands of the grammar editor."""

import contextlib
import os
import re
import shlex
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from textual.app import SuspendNotSupported

from gbnf_lab.constraints.dialects import Dialect, read_source
from gbnf_lab.errors import LabError
from gbnf_lab.files import write_text
from gbnf_lab.text import quote
from gbnf_lab.tui.actions.base import Actions, Handlers

COMMENT_MARKS = {Dialect.GBNF: ("#", ""), Dialect.LARK: ("//", ""), Dialect.KBNF: ("(*", " *)")}


class EditingActions(Actions):
    """The commands that change or move around the grammar."""

    def handlers(self) -> Handlers:
        editor, fixing = self.session.editor, self.session.fixing
        return {
            "find": partial(self._find, replacing=False),
            "replace": partial(self._find, replacing=True),
            "go-to-line": self._ask_line,
            "definition": lambda: self.host.go_to(editor.definition_of(self._name())),
            "breakpoint": self._toggle_breakpoint,
            "rename": self._ask_rename,
            "comment": self._toggle_comment,
            "format": editor.format,
            "editor": self._hand_off,
            "gbnf": self._toggle_gbnf,
            "adopt": editor.adopt_gbnf,
            "insert": self._ask_insert,
            "port": editor.port,
            "hint": editor.add_format_hint,
            "fix": self._fix,
            "fix-all": fixing.fix_all,
            "undo-fix": fixing.undo,
        }

    def _name(self) -> str:
        return self.session.editor.name_at(self.workspace.grammar.cursor_offset)

    def _fix(self) -> None:
        grammar = self.workspace.grammar
        offset = grammar.cursor_offset if grammar.has_focus else -1
        self.session.fixing.fix(self.workspace.selected, offset)

    def _find(self, *, replacing: bool) -> None:
        self.workspace.focus_on(self.workspace.grammar)
        self.workspace.find_bar.open(replacing=replacing)

    def _ask_line(self) -> None:
        grammar = self.workspace.grammar
        count = grammar.document.line_count

        def go(answer: str) -> None:
            if not (place := re.fullmatch(r"(\d{1,9})(?:[:,](\d{1,9}))?", answer.strip())):
                raise LabError("Not a line", "Type a number, or line:column.")
            row, column = min(int(place[1]), count), int(place[2] or 1)
            self.workspace.focus_on(grammar)
            grammar.move_cursor((max(row - 1, 0), max(column - 1, 0)), center=True)

        self.ask("Go to line", go, about=f"From 1 to {count:,}, or line:column.")

    def _toggle_breakpoint(self) -> None:
        rule = self.session.editor.rule_at(self.workspace.grammar.cursor_offset)
        self.session.steering.toggle_rule_breakpoint(rule)

    def _ask_rename(self) -> None:
        name = self._name()
        self.ask("Rename the rule", partial(self.session.editor.rename, name), name)

    def _toggle_gbnf(self) -> None:
        if not self.state.preset.grammar.dialect.is_converted:
            raise LabError("Nothing to show", "Only a JSON Schema or a regex is converted to GBNF.")
        self.workspace.wants_gbnf = not self.workspace.gbnf.display

    def _toggle_comment(self) -> None:
        dialect, editor = self.state.preset.grammar.dialect, self.workspace.grammar
        if dialect not in COMMENT_MARKS:
            raise LabError("No comments", f"{dialect.label} has none.")
        opener, closer = COMMENT_MARKS[dialect]
        (first, _), (last, column) = sorted(editor.selection)
        last -= last > first and not column
        lines = editor.document.lines[first : last + 1]
        commented = re.compile(rf"(\s*){re.escape(opener)} ?(.*){re.escape(closer)}")
        if all(commented.fullmatch(text) for text in lines if text.strip()):
            changed = [commented.sub(r"\1\2", text) for text in lines]
        else:
            changed = [f"{opener} {text}{closer}" if text.strip() else text for text in lines]
        editor.replace("\n".join(changed), (first, 0), (last, len(lines[-1])))

    def _ask_insert(self) -> None:
        editor = self.session.editor
        editor.gbnf()

        def ask_name(path: Path) -> None:
            suggestion = re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")
            insert = partial(editor.insert_rule, editor.read_gbnf(path))
            self.ask("Name the new rule", insert, suggestion)

        self.ask_path("Insert as a rule", ask_name, about="A .json, .regex or .gbnf file.")

    def _hand_off(self) -> None:
        source = self.state.preset.grammar
        command = os.environ.get("VISUAL") or os.environ.get("EDITOR")
        if not command:
            raise LabError("No editor", "Set the EDITOR environment variable, and start again.")
        with tempfile.TemporaryDirectory() as folder:
            write_text(file := Path(folder, f"grammar.{source.dialect}"), source.text)
            suspended = contextlib.ExitStack()
            try:
                suspended.enter_context(self.workspace.app.suspend())
                subprocess.run([*shlex.split(command), file], check=True)
            except (OSError, ValueError, SuspendNotSupported, subprocess.SubprocessError) as error:
                raise LabError(f"Cannot run {quote(command)}", str(error)) from error
            finally:
                suspended.close()  # Given the exception, Textual would not take the screen back.
            self.session.editor.set_grammar(read_source(file).text)
