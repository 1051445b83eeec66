"""When a reply that is under way is painted."""

import time

from textual.timer import Timer
from textual.widget import Widget

from gbnf_lab.session.session import Session
from gbnf_lab.tui.workspace import Workspace

FRAME_SECONDS = 1 / 30
CROWDED_FRAME_SECONDS = 1 / 8  # With no core to spare, each frame stalls all the model's threads.
FRAMES_PER_GAUGE = 8  # The strip and the counter cost more than they tell.
ECHO_SECONDS = 0.025  # A key's own paint is done by then.
TYPING_SECONDS = 0.4


class Frames:
    """Paints at a steady rate, and while the user types, just after a key.

    A key that meets a frame waits for it, and the next key is least likely right after the last.
    """

    def __init__(
        self, owner: Widget, session: Session, workspace: Workspace, counter: Widget
    ) -> None:
        self._owner = owner
        self._session = session
        self._workspace = workspace
        self._counter = counter
        self._timer: Timer | None = None
        self._count = 0
        self._typed_at = self._painted_at = 0.0

    def follow_run(self) -> None:
        """Starts or stops the frames, as a reply does."""
        state = self._session.state
        if state.running and state.model and not self._timer:
            seconds = CROWDED_FRAME_SECONDS if state.model.takes_every_core else FRAME_SECONDS
            self._timer = self._owner.set_interval(seconds, self._paint_unless_typing)
        elif self._timer and not state.running:
            self._timer.stop()
            self._timer = None

    def note_key(self) -> None:
        if not self._timer:
            return
        self._session.runs.give_way(ECHO_SECONDS)
        self._typed_at = time.monotonic()
        if self._typed_at - self._painted_at > TYPING_SECONDS:
            self._painted_at = self._typed_at
            self._owner.set_timer(ECHO_SECONDS, self._paint)

    def _paint_unless_typing(self) -> None:
        if time.monotonic() - self._typed_at > TYPING_SECONDS:
            self._paint()

    def _paint(self) -> None:
        self._painted_at = time.monotonic()
        self._workspace.output.stream(self._session.state)
        self._count += 1
        if self._count % FRAMES_PER_GAUGE == 0:
            self._counter.refresh()
            self._workspace.strip.refresh()
