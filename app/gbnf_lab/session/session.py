"""The playground without a screen."""

import queue

from gbnf_lab.errors import LabError
from gbnf_lab.models.loading import load_model
from gbnf_lab.session.chat.conversation import Chat
from gbnf_lab.session.chat.live import LiveMode
from gbnf_lab.session.chat.questions import Questions
from gbnf_lab.session.chat.runs import Runs
from gbnf_lab.session.chat.selection import Selection
from gbnf_lab.session.chat.steering import Steering
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.events import Emit, Failure
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.session.core.turns import last_turn
from gbnf_lab.session.core.workers import Action, Loader, ModelWorker, Worker, nothing
from gbnf_lab.session.editing.editor import PresetEditor
from gbnf_lab.session.editing.fixing import Fixing
from gbnf_lab.session.editing.reviewing import Reviewing
from gbnf_lab.session.engines import EngineCommands
from gbnf_lab.session.files.drafting import Drafting
from gbnf_lab.session.files.exporting import Exporting
from gbnf_lab.session.files.opening import Opening
from gbnf_lab.session.files.saving import Saving
from gbnf_lab.session.models import Models
from gbnf_lab.session.scoring import Scoring
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.settings import Settings

TICK_SECONDS = 0.25


class Session:
    """A preset, its turns and its files, with a part for each family of commands.

    Use it from one thread. Commands go through `perform` and never wait. When background work has
    a result, `wake` is called on that work's thread, and the owner then calls `handle_results`.
    The owner also calls `tick` every `TICK_SECONDS`.
    """

    def __init__(
        self,
        start: Conversation,
        settings: Settings,
        emit: Emit,
        loader: Loader = load_model,
        wake: Action = nothing,
    ) -> None:
        self.state = SessionState(start.preset, start.turns, turn=last_turn(start.turns))
        self._results: queue.SimpleQueue[Action] = queue.SimpleQueue()
        self._wake = wake
        model, chores = ModelWorker(self._post, loader), Worker(self._post)
        self._context = context = SessionContext(self.state, emit, self._post, model, chores)

        self.selection = selection = Selection(self.state)
        self.runs = runs = Runs(context, selection)
        self.chat = Chat(context, runs, selection)
        self.steering = Steering(context, runs, self.chat, selection)
        self.live = LiveMode(context, runs)
        self.questions = Questions(context, selection)
        self.models = Models(context, runs, settings)
        self.engines = EngineCommands(context, runs, self.chat, self.steering, self.models)
        self.scoring = Scoring(context, self.chat)
        self.saving = Saving(context, start.path)
        self.drafting = Drafting(context, self.saving)
        self.opening = Opening(context, runs, selection, self.saving, self.drafting)
        self.exporting = Exporting(context, self.models)
        self.editor = PresetEditor(context)
        self.reviewing = Reviewing(context)
        self.fixing = Fixing(
            context, self.editor, self.reviewing, runs, selection, self.scoring, self.opening
        )

    @property
    def busy(self) -> bool:
        workers = self._context.model, self._context.chores, self.reviewing, self.drafting
        return any(worker.busy for worker in workers) or not self._results.empty()

    def perform(self, command: Action) -> None:
        """Runs a command and starts what follows from it. An error becomes a `Failure` event."""
        for step in (command, self.scoring.refresh, self.reviewing.refresh, self.live.follow):
            try:
                step()
            except LabError as error:
                self._context.emit(Failure(error))
            except OSError as error:
                self._context.emit(Failure(LabError.of_system(error)))

    def handle_results(self) -> None:
        while not self._results.empty():
            self.perform(self._results.get())

    def tick(self) -> None:
        """Follows the open files, and keeps the draft of unsaved work."""
        self.perform(self.opening.follow_files)
        self.opening.follow_neighbours()
        self.drafting.keep()

    def settle(self) -> None:
        """For an owner with nothing else to do: handles results until no work is left."""
        self.tick()
        while self.busy:
            self.perform(self._results.get())
            if not self.busy:
                self.tick()

    def close(self) -> None:
        """Stops its threads. Unless the user chose to quit, unsaved work stays as a draft."""
        self.drafting.close()
        self._context.chores.close()
        self.reviewing.close()
        self._context.model.close()

    def _post(self, result: Action) -> None:
        self._results.put(result)
        self._wake()
