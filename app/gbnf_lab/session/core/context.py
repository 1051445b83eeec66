"""What the parts of a session share."""

from collections.abc import Callable
from dataclasses import dataclass

from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control
from gbnf_lab.session.core.events import Emit, Notice
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.session.core.workers import Action, ModelWorker, Post, Worker, nothing
lazy from gbnf_lab.generation.runner import Runner


@dataclass(frozen=True)
class SessionContext:
    """A session's state, its way to the front end, and its threads."""

    state: SessionState
    emit: Emit
    post: Post
    model: ModelWorker
    chores: Worker  # For files and other slow work that needs no model, in the order asked.

    def tell(self, text: str) -> None:
        self.emit(Notice(text))

    def after_chores(self, action: Action) -> None:
        """Acts once the chores that were asked for earlier are done, so that order is kept."""
        if self.chores.busy:
            self.chores.submit(nothing, lambda _: action())
        else:
            action()

    def with_model[T](
        self,
        activity: str,
        job: Callable[[Runner, Control], T],
        then: Callable[[T], object],
        ended: Action = nothing,
    ) -> Control:
        """Runs a job that can be stopped on the model's thread. `ended` is called in any case."""
        control = Control()

        def end() -> None:
            if self.state.activity == activity:
                self.state.activity = ""
            ended()

        def succeeded(result: T) -> None:
            end()
            then(result)

        def failed(error: LabError) -> None:
            end()
            if not control.cancel.is_set():
                raise error

        self.state.activity = activity
        self.model.submit(lambda runner: job(runner, control), control, succeeded, failed)
        return control
