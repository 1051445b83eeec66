"""Commands of the grammar editor."""

import contextlib
import math
import os
import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from textual.app import SuspendNotSupported

from gbnf_lab.constraints.dialects import Dialect, Source, read_source, to_gbnf
from gbnf_lab.errors import LabError
from gbnf_lab.files import write_text
from gbnf_lab.grammar.diagnostics import Fix, apply_edits
from gbnf_lab.grammar.edit import navigate
from gbnf_lab.grammar.edit.format import format_grammar
from gbnf_lab.grammar.syntax.nodes import Grammar
from gbnf_lab.grammar.syntax.parser import parse
from gbnf_lab.text import quote
from gbnf_lab.tui.actions.base import Actions

TYPING_SECONDS = 0.3
COMMENT_MARKS = {Dialect.GBNF: ("#", ""), Dialect.LARK: ("//", ""), Dialect.KBNF: ("(*", " *)")}


class Editing(Actions):
    _edited_at = -math.inf

    @property
    def is_typing(self) -> bool:
        return time.monotonic() - self._edited_at < TYPING_SECONDS

    def take(self, grammar: str, prompt: str) -> None:
        preset = self.state.preset
        if (grammar, prompt) != (preset.grammar.text, preset.prompt):
            self.state.preset = replace(
                preset, grammar=replace(preset.grammar, text=grammar), prompt=prompt
            )
            self.state.failure, self._edited_at = None, time.monotonic()
            self.lab.light((), "")
            self.lab.reviewing.schedule()

    def set_text(self, text: str) -> None:
        self.change(grammar=replace(self.state.preset.grammar, text=text))

    def apply(self, fix: Fix) -> None:
        self.set_text(apply_edits(self.state.preset.grammar.text, fix.edits))

    def go_to(self, offset: int) -> None:
        self.lab.show_side("grammar")
        self.lab.grammar.go_to(offset)
        self.lab.grammar.focus()

    def follow_cursor(self) -> None:
        """The rule under the cursor lights its tokens in the output."""
        review, editor, name = self.state.review, self.lab.grammar, ""
        if (
            editor.has_focus
            and review
            and review.grammar
            and not review.preset.grammar.dialect.is_converted
        ):
            rule = navigate.rule_at(review.grammar, editor.cursor_offset)
            name = rule.name if rule else ""
        if name != self.state.cursor_rule:
            self.state.cursor_rule = name
            self.lab.output.catch_up(self.state)

    def go_to_definition(self) -> None:
        grammar, name = self._name_at_cursor()
        if name not in grammar.rules:
            raise LabError("No definition", f"No rule is named {quote(name)}.")
        self.go_to(grammar.rules[name].name_span.start)

    def toggle_breakpoint(self) -> None:
        if not (rule := navigate.rule_at(self._parsed(), self.lab.grammar.cursor_offset)):
            raise LabError("No rule here", "Put the cursor in the rule to break on.")
        rules = self.state.breakpoints.rules ^ {rule.name}
        self.state.breakpoints = replace(self.state.breakpoints, rules=rules)
        self.lab.tell(
            f"Runs {'now' if rule.name in rules else 'no longer'} pause on entering {rule.name}."
        )

    def ask_rename(self) -> None:
        name = self._name_at_cursor()[1]
        self.ask(
            "Rename the rule",
            lambda new: self.apply(navigate.rename(self._parsed(), name, new.strip())),
            name,
        )

    def format(self) -> None:
        self.set_text(format_grammar(self._gbnf_text()))

    def toggle_comment(self) -> None:
        dialect, editor = self.state.preset.grammar.dialect, self.lab.grammar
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

    def adopt(self) -> None:
        source = self.state.preset.grammar
        if not source.dialect.is_converted:
            raise LabError(
                "Nothing to adopt", "Only a JSON Schema or a regex is converted to GBNF."
            )
        # The schema's file is not the place to save GBNF.
        self.change(grammar=Source(to_gbnf(source).gbnf), grammar_file=None)
        self.lab.tell("This is now GBNF. Undo brings the text back, and Settings the dialect.")

    def ask_insert(self) -> None:
        self._gbnf_text()

        def ask_name(path: Path) -> None:
            gbnf = to_gbnf(read_source(path, options=self.state.preset.grammar.options)).gbnf
            suggestion = re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")
            self.ask(
                "Name the new rule",
                lambda name: self.apply(
                    navigate.insert_rules(self._gbnf_text(), gbnf, name.strip())
                ),
                suggestion,
            )

        self.ask_path("Insert as a rule", ask_name, about="A .json, .regex or .gbnf file.")

    def hand_off(self) -> None:
        source = self.state.preset.grammar
        command = os.environ.get("VISUAL") or os.environ.get("EDITOR")
        if not command:
            raise LabError("No editor", "Set the EDITOR environment variable, and start again.")
        with tempfile.TemporaryDirectory() as folder:
            write_text(file := Path(folder, f"grammar.{source.dialect}"), source.text)
            suspended = contextlib.ExitStack()
            try:
                suspended.enter_context(self.lab.app.suspend())
                subprocess.run([*shlex.split(command), file], check=True)
            except (OSError, ValueError, SuspendNotSupported, subprocess.SubprocessError) as error:
                raise LabError(f"Cannot run {quote(command)}", str(error)) from error
            finally:
                suspended.close()  # Given the exception, Textual would not take the screen back.
            self.set_text(read_source(file).text)

    def _gbnf_text(self) -> str:
        source = self.state.preset.grammar
        if source.dialect is not Dialect.GBNF:
            raise LabError("Only for GBNF", f"This is not available for {source.dialect.label}.")
        return source.text

    def _parsed(self) -> Grammar:
        return parse(self._gbnf_text()).grammar

    def _name_at_cursor(self) -> tuple[Grammar, str]:
        grammar = self._parsed()
        if not (name := navigate.name_at(grammar, self.lab.grammar.cursor_offset)):
            raise LabError("No name here", "Put the cursor on a rule's name.")
        return grammar, name
