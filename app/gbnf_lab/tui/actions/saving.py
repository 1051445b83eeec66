"""Saving files, and keeping a draft of all that is not in one."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.timer import Timer

from gbnf_lab.errors import LabError
from gbnf_lab.files import shortest_path
from gbnf_lab.session import chat
from gbnf_lab.session.documents import Documents, is_own
from gbnf_lab.session.worker import Worker
from gbnf_lab.storage import conversations, library
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.drafts import Draft
from gbnf_lab.storage.presets import SUFFIXES
from gbnf_lab.tui.actions.base import Actions

if TYPE_CHECKING:
    from gbnf_lab.tui.screen import LabScreen

DRAFT_SECONDS = 0.25
STEPS_PER_SECOND = 200  # A reply under way is drafted less often as it grows.


class Saving(Actions):
    def __init__(self, lab: LabScreen) -> None:
        super().__init__(lab)
        self.documents = Documents(self.state.preset)
        self.saved_turns = self.state.turns
        self._draft = Draft()
        self._writer = Worker(lab.deliver, latest_only=True)
        self._timer: Timer | None = None
        self._drafted: tuple[object, ...] = ()
        self._reply_so_far: chat.Turns | None = None
        self._reply_due = 0.0
        self._warned = self._done = False

    def save(self) -> None:
        preset = self.state.preset
        if preset.path and is_own(preset.path):
            self._write_preset(preset.path)
        elif not preset.path and preset.grammar_file:
            self._write_grammar(preset.grammar_file)
        else:
            self.ask_preset()

    def ask_preset(self) -> None:
        def take(path: Path) -> None:
            self._write_preset(path if path.suffix.lower() in SUFFIXES else Path(f"{path}.yaml"))

        about = "Presets in this folder, or in ./presets, show in the picker."
        self.ask_path(
            "Save as a preset", take, library.user_folder() / self.file_name(".yaml"), about
        )

    def ask_grammar(self) -> None:
        self.ask_path(
            "Save the grammar",
            self._write_grammar,
            self.file_name(f".{self.state.preset.grammar.dialect}"),
        )

    def ask_conversation(self) -> None:
        def write(path: Path) -> None:
            conversations.save_conversation(Conversation(self.state.preset, self.state.turns), path)
            self.saved_turns = self.state.turns

        def take(path: Path) -> None:
            if not conversations.is_conversation(path):
                path = path.with_name(path.name.removesuffix(".json") + conversations.SUFFIX)
            self.write([path], partial(write, path))

        self.ask_path("Save the conversation", take, self.file_name(conversations.SUFFIX))

    def file_name(self, suffix: str) -> str:
        name = self.state.preset.name.lower().removesuffix(f".{self.state.preset.grammar.dialect}")
        return (re.sub(r"\W+", "-", name).strip("-")[:60] or "untitled") + suffix

    def write(self, paths: list[Path], write: Callable[[], object]) -> None:
        """Asks before replacing anything that the editors have not seen."""

        def go() -> None:
            write()
            self.lab.tell(f"Saved {shortest_path(paths[0])}.")

        if not all(map(is_own, paths)):
            raise LabError("That file is bundled", "Save a copy somewhere else.")
        if clash := next(filter(self.documents.would_overwrite, paths), None):
            about = f"{shortest_path(clash)} holds something that is not open here."
            self.confirm("Replace the file?", about, "Replace it", go)
        else:
            go()

    def has_unsaved_work(self) -> bool:
        """One turn on an unchanged preset can simply be run again."""
        state = self.state
        branches = sum(len(turn.branches) for turn in state.turns)
        return state.dirty or (branches > 1 and state.turns is not self.saved_turns)

    def keep_draft(self) -> None:
        if not self._timer and not self._done and self._signature() != self._drafted:
            self._timer = self.lab.set_timer(DRAFT_SECONDS, self._write_draft)

    def set_aside(self) -> None:
        """Leaves the work for another time, and raises if it cannot be written."""
        aside = Draft()
        aside.save(self._work(fresh=True))
        aside.release()

    def take_over(self, draft: Draft) -> None:
        self._draft.discard()
        self._draft, self._drafted, self.saved_turns = draft, (), ()

    def forget(self) -> None:
        self._done = True

    def close(self) -> None:
        """Unless the user chose to leave, this is a crash, and the draft has to be whole."""
        work = None if self._done else self._pending_work(fresh=True)
        self._writer.submit(partial(self._store, self._draft, work), self._drafted_or_failed)
        self._writer.close()
        self._draft.release()

    def _write_grammar(self, path: Path) -> None:
        def write() -> None:
            self.lab.set_preset(self.documents.save_grammar(self.state.preset, path))

        self.write([path], write)

    def _write_preset(self, path: Path) -> None:
        preset = self.state.preset
        if preset.path and path != preset.path and not is_own(preset.path):
            preset = replace(preset, name=path.stem)
        edited = path == preset.path and preset.grammar.text != self.documents.saved.grammar.text
        linked = [file for file in [preset.grammar_file] if file and edited and is_own(file)]
        self.write(
            [path, *linked], lambda: self.lab.set_preset(self.documents.save_preset(preset, path))
        )

    def _signature(self) -> tuple[object, ...]:
        state = self.state
        due = state.running and time.monotonic() > self._reply_due and len(state.running.steps)
        return state.preset, id(state.turns), state.dirty, id(self.saved_turns), due

    def _work(self, *, fresh: bool) -> Conversation:
        state, running = self.state, self.state.running
        if not running:
            self._reply_so_far, self._reply_due = None, time.monotonic()
        elif (fresh or time.monotonic() > self._reply_due) and (branch := running.so_far()):
            self._reply_so_far = chat.place(state.turns, running.order, branch)
            self._reply_due = time.monotonic() + 1 + len(branch.steps) / STEPS_PER_SECOND
        return Conversation(state.preset, self._reply_so_far or state.turns)

    def _pending_work(self, *, fresh: bool) -> Conversation | None:
        work = self._work(fresh=fresh)
        return (
            work
            if self.state.dirty or (work.turns and work.turns is not self.saved_turns)
            else None
        )

    def _write_draft(self) -> None:
        self._timer, work = None, self._pending_work(fresh=False)
        self._drafted = self._signature()
        if not self._done:
            self._writer.submit(partial(self._store, self._draft, work), self._drafted_or_failed)

    @staticmethod
    def _store(draft: Draft, work: Conversation | None) -> None:
        if work:
            draft.save(work)
        else:
            draft.discard()

    def _drafted_or_failed(self, error: LabError | None) -> None:
        if error and not self._warned:
            self.lab.tell(f"Unsaved work is not being protected. {error}")
        self._warned = bool(error)
