"""Opening files and drafts, and leaving what is open without losing it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from gbnf_lab.constraints.dialects import Dialect, Source, read_source, with_neighbours
from gbnf_lab.errors import LabError
from gbnf_lab.files import Stamp
from gbnf_lab.generation.trace import Trace
from gbnf_lab.session.chat.runs import Runs
from gbnf_lab.session.chat.selection import Selection
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.events import Opened, UnsavedQuestion
from gbnf_lab.session.core.state import CaseScores
from gbnf_lab.session.core.workers import Action, nothing
from gbnf_lab.session.files.documents import Documents
from gbnf_lab.session.files.drafting import Drafting
from gbnf_lab.session.files.saving import Saving
from gbnf_lab.session.loading import open_conversation
from gbnf_lab.session.traffic import TrafficLog
from gbnf_lab.storage import drafts, library
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.presets import Preset, examples_of
lazy from gbnf_lab.infer.grammar import infer_grammar
lazy from gbnf_lab.infer.samples import split_samples

NEIGHBOUR_SECONDS = 1.0


@dataclass(frozen=True)
class LeftDraft:
    """Unsaved work that no running copy holds."""

    draft: drafts.Draft
    name: str
    turns: int
    saved_at: datetime


class Opening:
    """The commands that put another document in the editors."""

    def __init__(
        self,
        context: SessionContext,
        runs: Runs,
        selection: Selection,
        saving: Saving,
        drafting: Drafting,
    ) -> None:
        self._context = context
        self._state = context.state
        self._runs = runs
        self._selection = selection
        self._saving = saving
        self._drafting = drafting
        self._reported: dict[Path, Stamp] | None = None
        self._resolved: Source | None = None
        self._resolve_again = 0.0

    def open(self, name: str) -> None:
        """Opens a preset by its name, or any file that the product reads."""
        self._open(partial(open_conversation, name))

    def open_grammar(self, path: Path) -> None:
        """Opens a file only as text, for a name that a file gave and the user did not."""

        def read() -> Conversation:
            source = read_source(path)
            return Conversation(Preset(path.name, grammar=source, grammar_file=path.resolve()))

        self._open(read)

    def open_exchange(self, log: TrafficLog, number: int) -> None:
        def read() -> Conversation:
            preset, branch = log.open(number)
            return Conversation(preset, (Trace((branch,)),))

        self._open(read)

    def _open(self, read: Callable[[], Conversation]) -> None:
        def show(opened: Conversation) -> None:
            preset = opened.preset
            if preset.grammar_file and not preset.path:
                self.leave(partial(self._show_grammar, preset))
            else:
                self.leave(partial(self._show, opened, Documents(preset, opened.path)))

        self._context.chores.submit(read, show)

    def new(self, dialect: Dialect) -> None:
        preset = library.starter(dialect)
        self.leave(partial(self._show, Conversation(preset), Documents(preset)))

    def infer(self, text: str) -> None:
        """Starts a preset with a grammar for the sample outputs, which become its examples."""
        samples, file = split_samples(text), self._state.preset.grammar_file
        is_new = file and not file.exists() and self._state.preset.grammar.dialect is Dialect.GBNF
        blank = Preset(file.name, grammar_file=file) if file and is_new else Preset()

        def show(grammar: Source) -> None:
            inferred = Conversation(replace(blank, grammar=grammar, examples=examples_of(samples)))
            self.leave(partial(self._show, inferred, Documents(blank)))

        self._context.chores.submit(partial(infer_grammar, samples), show)

    def quit(self, then: Action) -> None:
        def leave() -> None:
            self._drafting.forget()
            then()

        self.leave(leave)

    def leave(self, then: Action) -> None:
        """Leaves what is open, but asks first if that would lose anything."""

        def ask() -> None:
            if unsaved := self._saving.unsaved():
                keep = partial(self._drafting.set_aside, then)
                save = partial(self._saving.save_all, then)
                self._context.emit(UnsavedQuestion(unsaved, keep, save, then))
            else:
                then()

        self._context.after_chores(ask)

    def find_presets(self, then: Callable[[list[tuple[library.PresetEntry, str]]], object]) -> None:
        """Every preset that can be opened by name, with its description."""
        self._context.chores.submit(lambda: [(one, one.about()) for one in library.entries()], then)

    def find_drafts(self, then: Callable[[list[LeftDraft]], object]) -> None:
        def find() -> list[LeftDraft]:
            found = []
            for draft in drafts.orphans():
                try:
                    work = draft.load()
                    found.append(
                        LeftDraft(draft, work.preset.name, len(work.turns), draft.saved_at)
                    )
                except LabError as error:
                    self._context.post(partial(self._context.tell, str(error)))
                draft.release()
            return found

        self._context.chores.submit(find, then)

    def recover(self, left: LeftDraft) -> None:
        def read() -> Conversation:
            if not left.draft.claim():
                raise LabError("Already recovered", "Another running copy has taken this work.")
            return left.draft.load()

        def show(work: Conversation) -> None:
            preset = work.preset
            blank = Preset(
                path=preset.path, grammar_file=preset.grammar_file, request_file=preset.request_file
            )
            self._show(work, Documents(blank, seen=False))
            self._saving.saved_turns = ()
            self._drafting.take_over(left.draft, work)

        def when_read(work: Conversation) -> None:
            self._runs.when_idle(partial(show, work))

        self.leave(lambda: self._context.chores.submit(read, when_read))

    def discard(self, found: list[LeftDraft]) -> None:
        def discard() -> None:
            for left in found:
                if left.draft.claim():
                    left.draft.discard()

        self._context.chores.submit(discard, nothing)

    def follow_files(self) -> None:
        """Reloads an open file that has changed on disk, unless that would overwrite an edit."""
        changed = self._saving.documents.changed_on_disk()
        if not changed or changed == self._reported:
            return
        self._reported, name = changed, next(iter(changed)).name
        try:
            preset = self._saving.documents.reload(self._state.preset)
        except LabError as error:
            self._context.tell(f"{name} changed on disk. {error}")
            return
        self._state.preset = preset or self._state.preset
        kept = f"{name} changed on disk. Your edits are kept."
        self._context.tell(f"Reloaded {name}." if preset else kept)

    def follow_neighbours(self) -> None:
        """Reads again the files that a schema's `$ref`s name, since either may have changed."""
        preset, chores = self._state.preset, self._context.chores
        source, file = preset.grammar, preset.grammar_file or preset.path
        is_due = source is not self._resolved or time.monotonic() > self._resolve_again
        if not (file and is_due and "$ref" in source.text) or chores.busy:
            return
        self._resolved, self._resolve_again = source, time.monotonic() + NEIGHBOUR_SECONDS

        def keep(found: Source) -> None:
            if self._state.preset.grammar is source and found != source:
                documents = self._saving.documents
                saved = replace(documents.saved.grammar, neighbours=found.neighbours)
                documents.saved = replace(documents.saved, grammar=saved)
                self._state.preset = replace(self._state.preset, grammar=found)

        chores.submit(partial(with_neighbours, source, file.parent), keep)

    def _show_grammar(self, opened: Preset) -> None:
        """Shows another grammar. The rest stays, so that each turn can have its own grammar."""
        self._state.preset = replace(
            self._state.preset,
            name=opened.name,
            description="",
            grammar=opened.grammar,
            grammar_file=opened.grammar_file,
            path=None,
            request_file=None,
            examples=(),
        )
        self._saving.documents = Documents(self._state.preset)
        self._state.problems = self._state.review = None
        self._context.emit(Opened())

    def _show(self, conversation: Conversation, documents: Documents) -> None:
        def show() -> None:
            state = self._state
            self._runs.stop()
            state.preset, state.cases, state.case = conversation.preset, (), None
            state.problems = state.review = state.odds = None
            state.scores = CaseScores()
            self._saving.documents, self._saving.saved_turns = documents, conversation.turns
            self._selection.show_turns(conversation.turns)
            self._context.emit(Opened())

        self._runs.when_idle(show)
