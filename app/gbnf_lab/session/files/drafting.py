"""Keeping a draft of all that is not in a file, so that a crash loses nothing."""

import time
from functools import partial

from gbnf_lab.errors import LabError
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.turns import Turns, place
from gbnf_lab.session.core.workers import Action, Worker
from gbnf_lab.session.files.saving import Saving
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.drafts import Draft

STEPS_PER_SECOND = 200  # A reply under way is drafted less often as it grows.


class Drafting:
    """The keeper of this session's draft."""

    def __init__(self, context: SessionContext, saving: Saving) -> None:
        self._context = context
        self._state = context.state
        self._saving = saving
        self._draft = Draft()
        self._writer = Worker(context.post)
        self._drafted: Conversation | None = None
        self._reply_so_far: Turns | None = None
        self._reply_due = 0.0
        self._warned = self._left = False

    @property
    def busy(self) -> bool:
        return self._writer.busy

    def keep(self, *, fresh: bool = False) -> None:
        """Brings the draft up to date. Unless `fresh`, a reply under way may lag behind."""
        work, old = self._work(fresh=fresh), self._drafted
        unsaved_turns = work.turns and work.turns is not self._saving.saved_turns
        pending = work if not self._left and (self._saving.is_dirty or unsaved_turns) else None
        if pending and old and pending.preset is old.preset and pending.turns is old.turns:
            return
        if pending or old:
            self._drafted = pending
            job = partial(self._draft.save, pending) if pending else self._draft.discard
            self._writer.submit(job, self._written, self._failed)

    def set_aside(self, then: Action) -> None:
        """Leaves the work for another time. If it cannot be written, `then` is not called."""
        work = self._work(fresh=True)

        def write() -> None:
            aside = Draft()
            aside.save(work)
            aside.release()

        self._context.chores.submit(write, lambda _: then())

    def take_over(self, draft: Draft, work: Conversation) -> None:
        self._writer.submit(self._draft.discard, self._written, self._failed)
        self._draft, self._drafted = draft, work

    def forget(self) -> None:
        """Drops the draft, since the user chose to leave."""
        self._left = True

    def close(self) -> None:
        self.keep(fresh=True)
        self._writer.close()
        self._draft.release()

    def _work(self, *, fresh: bool) -> Conversation:
        state, running = self._state, self._state.running
        if not running:
            self._reply_so_far, self._reply_due = None, time.monotonic()
        elif (fresh or time.monotonic() > self._reply_due) and (branch := running.so_far()):
            self._reply_so_far = place(state.turns, running.order, branch)
            self._reply_due = time.monotonic() + 1 + len(branch.steps) / STEPS_PER_SECOND
        return Conversation(state.preset, self._reply_so_far or state.turns)

    def _written(self, _: None) -> None:
        self._warned = False

    def _failed(self, error: LabError) -> None:
        if not self._warned:
            self._context.tell(f"Unsaved work is not being protected. {error}")
        self._warned = True
