"""Keeping a draft of all that is not in a file, so that a crash loses nothing."""

from __future__ import annotations

import time
from functools import partial
from typing import TYPE_CHECKING

from textual.timer import Timer

from gbnf_lab.errors import LabError
from gbnf_lab.session import chat
from gbnf_lab.session.worker import Worker
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.drafts import Draft
from gbnf_lab.tui.actions.base import Actions

if TYPE_CHECKING:
    from gbnf_lab.tui.screen import LabScreen

DRAFT_SECONDS = 0.25
STEPS_PER_SECOND = 200  # A reply under way is drafted less often as it grows.


class Drafting(Actions):
    def __init__(self, lab: LabScreen) -> None:
        super().__init__(lab)
        self._draft = Draft()
        self._writer = Worker(lab.deliver, latest_only=True)
        self._timer: Timer | None = None
        self._drafted: tuple[object, ...] = ()
        self._reply_so_far: chat.Turns | None = None
        self._reply_due = 0.0
        self._warned = self._done = False

    def keep(self) -> None:
        if not self._timer and not self._done and self._signature() != self._drafted:
            self._timer = self.lab.set_timer(DRAFT_SECONDS, self._write_draft)

    def set_aside(self) -> None:
        """Leaves the work for another time, and raises if it cannot be written."""
        aside = Draft()
        aside.save(self._work(fresh=True))
        aside.release()

    def take_over(self, draft: Draft) -> None:
        self._draft.discard()
        self._draft, self._drafted, self.lab.saving.saved_turns = draft, (), ()

    def forget(self) -> None:
        self._done = True

    def close(self) -> None:
        """Unless the user chose to leave, this is a crash, and the draft has to be whole."""
        work = None if self._done else self._pending_work(fresh=True)
        self._writer.submit(partial(self._store, self._draft, work), self._drafted_or_failed)
        self._writer.close()
        self._draft.release()

    def _signature(self) -> tuple[object, ...]:
        state = self.state
        due = state.running and time.monotonic() > self._reply_due and len(state.running.steps)
        return state.preset, id(state.turns), state.dirty, id(self.lab.saving.saved_turns), due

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
            if self.state.dirty or (work.turns and work.turns is not self.lab.saving.saved_turns)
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
