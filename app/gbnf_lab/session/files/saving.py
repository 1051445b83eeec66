"""Saving grammars, presets, requests and conversations."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from gbnf_lab.errors import LabError
from gbnf_lab.files import shortest_path, write_text
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.events import FileKind, PathQuestion, ReplaceQuestion
from gbnf_lab.session.core.workers import Action, nothing
from gbnf_lab.session.files.documents import Documents, is_own, linked_grammar
from gbnf_lab.storage import conversations
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.presets import SUFFIXES


class Saving:
    """The commands that save. `then` is called once a file is written, and only then."""

    def __init__(self, context: SessionContext, chat_file: Path | None) -> None:
        self._context = context
        self._state = context.state
        self.documents = Documents(self._state.preset, chat_file)
        self.saved_turns = self._state.turns

    @property
    def is_dirty(self) -> bool:
        return self.documents.is_dirty(self._state.preset)

    def unsaved(self) -> tuple[str, ...]:
        """What is in no file. One turn on an unchanged preset can simply be run again."""
        state, preset, saved = self._state, self._state.preset, self.documents.saved
        branches = sum(len(turn.branches) for turn in state.turns)
        rest = replace(preset, grammar=saved.grammar, examples=saved.examples, cases=saved.cases)
        changed = {
            "the grammar": self._grammar_is_edited(),
            "the examples": preset.examples != saved.examples,
            "the cases": preset.cases != saved.cases,
            "the prompt or settings": self.documents.is_dirty(rest),
            "the conversation": branches > 1 and state.turns is not self.saved_turns,
        }
        return tuple(name for name, differs in changed.items() if differs)

    def save(self) -> None:
        """Writes the files that are open. Examples and cases that none can hold get a preset."""
        preset, chat_file = self._state.preset, self.documents.chat_file
        rest = partial(self._write_chat, chat_file) if chat_file else self._save_examples
        if preset.path and is_own(preset.path):
            self._write_preset(preset.path, rest)
        elif preset.request_file:
            self._write_request(preset.request_file, rest)
        elif not preset.path and preset.grammar_file:
            self._write_grammar(preset.grammar_file, rest)
        elif chat_file:
            rest()
        else:
            self.save_as(FileKind.REQUEST if preset.original else FileKind.PRESET, rest)

    def save_all(self, then: Action) -> None:
        """Saves one thing after another, and asks where for those that have no file yet."""
        preset, chat_file = self._state.preset, self.documents.chat_file
        again, unsaved = partial(self.save_all, then), self.unsaved()
        own_grammar = (
            None if preset.path or not is_own(preset.grammar_file) else preset.grammar_file
        )
        if not unsaved:
            then()
        elif chat_file and not (self.is_dirty and (preset.path or preset.grammar_file)):
            self._write_chat(chat_file, again)
        elif not self.is_dirty:
            self.save_as(FileKind.CONVERSATION, again)
        elif preset.path and is_own(preset.path):
            self._write_preset(preset.path, again)
        elif preset.request_file and not self._has_unsaved_examples():
            self._write_request(preset.request_file, again)
        elif own_grammar and self._grammar_is_edited():
            self._write_grammar(own_grammar, again)
        else:
            self.save_as(FileKind.PRESET, again)

    def save_as(self, kind: FileKind, then: Action = nothing) -> None:
        suffix = {
            FileKind.PRESET: ".yaml",
            FileKind.GRAMMAR: f".{self._state.preset.grammar.dialect}",
            FileKind.REQUEST: ".json",
            FileKind.CONVERSATION: conversations.SUFFIX,
        }[kind]
        suggestion = self.suggest(suffix)
        if kind is FileKind.PRESET and not suggestion.parent.parts and is_own(Path("presets")):
            suggestion = Path("presets", suggestion) if Path("presets").is_dir() else suggestion
        self._context.emit(PathQuestion(kind, suggestion, partial(self.save_to, kind, then=then)))

    def save_to(self, kind: FileKind, path: Path, then: Action = nothing) -> None:
        """Saves to a path. A name that lacks the extension of its kind gets it."""
        if kind is FileKind.GRAMMAR:
            self._write_grammar(path, then)
        elif kind is FileKind.REQUEST:
            self._write_request(path, then)
        elif kind is FileKind.PRESET:
            has_suffix = path.suffix.lower() in SUFFIXES
            self._write_preset(path if has_suffix else Path(f"{path}.yaml"), then)
        elif conversations.is_conversation(path):
            self._write_chat(path, then)
        else:
            name = path.name.removesuffix(".json") + conversations.SUFFIX
            self._write_chat(path.with_name(name), then)

    def suggest(self, suffix: str) -> Path:
        """A name for a new file: beside the user's open file, or else in the working folder."""
        preset = self._state.preset
        files = filter(is_own, (preset.path, preset.grammar_file, preset.request_file))
        folder = next((shortest_path(file.resolve().parent) for file in files if file), Path())
        name = preset.name.lower().removesuffix(f".{preset.grammar.dialect}")
        return folder / ((re.sub(r"\W+", "-", name).strip("-")[:60] or "untitled") + suffix)

    def export_to(self, path: Path, text: str) -> None:
        if self.documents.holds(path):
            raise LabError(f"{shortest_path(path)} is open here", "Export to another file.")

        def write() -> None:
            write_text(path, text)
            self._context.tell(f"Exported to {shortest_path(path)}.")

        self._with_consent([path], write)

    def _save_examples(self) -> None:
        if self._has_unsaved_examples():
            self.save_as(FileKind.PRESET)

    def _has_unsaved_examples(self) -> bool:
        preset, saved = self._state.preset, self.documents.saved
        return (preset.examples, preset.cases) != (saved.examples, saved.cases)

    def _grammar_is_edited(self) -> bool:
        return self._state.preset.grammar != self.documents.saved.grammar

    def _with_consent(self, paths: list[Path], write: Action) -> None:
        """Asks before replacing anything that the editors have not seen."""
        if not all(map(is_own, paths)):
            raise LabError("That file is bundled", "Save a copy somewhere else.")
        if clash := next(filter(self.documents.would_overwrite, paths), None):
            self._context.emit(ReplaceQuestion(shortest_path(clash), write))
        else:
            write()

    def _report(self, paths: list[Path], then: Action) -> None:
        left = f" Not saved: {', '.join(unsaved)}." if (unsaved := self.unsaved()) else ""
        self._context.tell(f"Saved {' and '.join(str(shortest_path(p)) for p in paths)}.{left}")
        then()

    def _write_grammar(self, path: Path, then: Action) -> None:
        def write() -> None:
            self._state.preset = self.documents.save_grammar(self._state.preset, path)
            self._report([path], then)

        self._with_consent([path], write)

    def _write_request(self, path: Path, then: Action) -> None:
        def write() -> None:
            self._state.preset = self.documents.save_request(self._state.preset, path)
            self._report([path], then)

        self._with_consent([path], write)

    def _write_preset(self, path: Path, then: Action) -> None:
        file = linked_grammar(self._state.preset, path)
        paths = [path, file] if file and self._grammar_is_edited() else [path]

        def write() -> None:
            preset = self._state.preset
            if not is_own(preset.path) and preset.name == self.documents.saved.name:
                preset = replace(preset, name=path.stem)
            self._state.preset = self.documents.save_preset(preset, path)
            self._report(paths, then)

        self._with_consent(paths, write)

    def _write_chat(self, path: Path, then: Action = nothing) -> None:
        def write() -> None:
            work = Conversation(self._state.preset, self._state.turns)
            job = partial(conversations.save_conversation, work, path)
            self._context.chores.submit(job, lambda _: written(work))

        def written(work: Conversation) -> None:
            self.documents.note_chat(work.preset, path)
            self.saved_turns = work.turns
            self._report([path], then)

        # After any save that is still being written, which would look like someone else's.
        self._context.after_chores(lambda: self._with_consent([path], write))
