"""Saving grammars, presets and conversations."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gbnf_lab.errors import LabError
from gbnf_lab.files import shortest_path
from gbnf_lab.session.documents import Documents, is_own, linked_grammar
from gbnf_lab.storage import conversations, library
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.presets import SUFFIXES
from gbnf_lab.tui.actions.base import Actions

if TYPE_CHECKING:
    from gbnf_lab.tui.screen import LabScreen

Then = Callable[[], object] | None  # Once the file is written.


class Saving(Actions):
    def __init__(self, lab: LabScreen, chat_file: Path | None) -> None:
        super().__init__(lab)
        self.documents = Documents(self.state.preset, chat_file)
        self.saved_turns = self.state.turns

    def save(self) -> None:
        """Writes the files that are open."""
        preset, chat_file = self.state.preset, self.documents.chat_file
        then = partial(self._write_chat, chat_file) if chat_file else None
        if preset.path and is_own(preset.path):
            self._write_preset(preset.path, then)
        elif not preset.path and preset.grammar_file:
            self._write_grammar(preset.grammar_file, then)
        elif then:
            then()
        else:
            self.ask_preset()

    def save_all(self, then: Callable[[], object]) -> None:
        """Saves one thing after another, and asks where for those that have no file yet."""
        preset, chat_file = self.state.preset, self.documents.chat_file
        again, dirty = partial(self.save_all, then), self.documents.is_dirty(preset)
        if not self.unsaved():
            then()
        elif chat_file and not (dirty and (preset.path or preset.grammar_file)):
            self._write_chat(chat_file, again)
        elif not dirty:
            self.ask_conversation(again)
        elif preset.path and is_own(preset.path):
            self._write_preset(preset.path, again)
        elif (
            not preset.path
            and (file := preset.grammar_file)
            and is_own(file)
            and self._grammar_is_edited()
        ):
            self._write_grammar(file, again)
        else:
            self.ask_preset(again)

    def unsaved(self) -> list[str]:
        """What is in no file. One turn on an unchanged preset can simply be run again."""
        state, saved = self.state, self.documents.saved
        branches = sum(len(turn.branches) for turn in state.turns)
        rest = replace(state.preset, grammar=saved.grammar, examples=saved.examples)
        changed = {
            "the grammar": self._grammar_is_edited(),
            "the examples": state.preset.examples != saved.examples,
            "the prompt or settings": self.documents.is_dirty(rest),
            "the conversation": branches > 1 and state.turns is not self.saved_turns,
        }
        return [name for name, differs in changed.items() if differs]

    def ask_preset(self, then: Then = None) -> None:
        def take(path: Path) -> None:
            named = path if path.suffix.lower() in SUFFIXES else Path(f"{path}.yaml")
            self._write_preset(named, then)

        about = "Presets in this folder, or in ./presets, show in the picker."
        suggestion = library.user_folder() / self.file_name(".yaml")
        self.ask_path("Save as a preset", take, suggestion, about)

    def ask_grammar(self) -> None:
        suggestion = self.file_name(f".{self.state.preset.grammar.dialect}")
        self.ask_path("Save the grammar", self._write_grammar, suggestion)

    def ask_conversation(self, then: Then = None) -> None:
        def take(path: Path) -> None:
            if not conversations.is_conversation(path):
                path = path.with_name(path.name.removesuffix(".json") + conversations.SUFFIX)
            self._write_chat(path, then)

        self.ask_path("Save the conversation", take, self.file_name(conversations.SUFFIX))

    def file_name(self, suffix: str) -> str:
        name = self.state.preset.name.lower().removesuffix(f".{self.state.preset.grammar.dialect}")
        return (re.sub(r"\W+", "-", name).strip("-")[:60] or "untitled") + suffix

    def write(self, paths: list[Path], write: Callable[[], object], then: Then = None) -> None:
        """Asks before replacing anything that the editors have not seen."""

        def go() -> None:
            write()
            left = f" Not saved: {', '.join(unsaved)}." if (unsaved := self.unsaved()) else ""
            self.lab.tell(f"Saved {' and '.join(str(shortest_path(p)) for p in paths)}.{left}")
            if then:
                then()

        if not all(map(is_own, paths)):
            raise LabError("That file is bundled", "Save a copy somewhere else.")
        if clash := next(filter(self.documents.would_overwrite, paths), None):
            about = f"{shortest_path(clash)} holds something that is not open here."
            self.confirm("Replace the file?", about, "Replace it", go)
        else:
            go()

    def _grammar_is_edited(self) -> bool:
        return self.state.preset.grammar != self.documents.saved.grammar

    def _write_grammar(self, path: Path, then: Then = None) -> None:
        def write() -> None:
            self.lab.set_preset(self.documents.save_grammar(self.state.preset, path))

        self.write([path], write, then)

    def _write_preset(self, path: Path, then: Then = None) -> None:
        preset = self.state.preset
        if not is_own(preset.path) and preset.name == self.documents.saved.name:
            preset = replace(preset, name=path.stem)
        file = linked_grammar(preset, path)

        def write() -> None:
            self.lab.set_preset(self.documents.save_preset(preset, path))

        self.write([path, file] if file and self._grammar_is_edited() else [path], write, then)

    def _write_chat(self, path: Path, then: Then = None) -> None:
        def write() -> None:
            self.documents.save_chat(Conversation(self.state.preset, self.state.turns), path)
            self.saved_turns = self.state.turns

        self.write([path], write, then)
