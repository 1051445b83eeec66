"""Finding, loading and switching a session's model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gbnf_lab.errors import LabError
from gbnf_lab.models.protocol import Model, ModelOptions
from gbnf_lab.session.chat.runs import Runs
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.workers import CANCELLED
from gbnf_lab.storage.settings import Settings
lazy from gbnf_lab.models.catalogue.discover import FoundModel, discover


class Models:
    """The commands that find, load and switch the model."""

    def __init__(self, context: SessionContext, runs: Runs, settings: Settings) -> None:
        self._context = context
        self._state = context.state
        self._runs = runs
        self._folders = settings.model_folders
        self.options = settings.model

    def load(self, options: ModelOptions | None = None) -> None:
        options = options or self.options
        self._state.activity = "loading the model"
        loaded = partial(self._loaded, options)
        self._context.model.load(options, self._progress, loaded, self._failed)

    def switch(self, name: str) -> None:
        """Switches to a file, a name on the hub or a server's URL, or with "" to the default."""
        name = name.strip()
        remote = name.startswith(("http://", "https://"))
        model, server = (None, name) if remote else (name or None, None)
        self._runs.when_idle(lambda: self.load(replace(self.options, model=model, server=server)))

    def discover(self, then: Callable[[list[FoundModel]], object]) -> None:
        def job() -> list[FoundModel]:
            return discover(self._folders)

        self._context.chores.submit(job, then)

    def _progress(self, doing: str, done: float | None) -> None:
        self._state.activity = doing + ("" if done is None else f" {done:.0%}")

    def _loaded(self, options: ModelOptions, model: Model) -> None:
        state = self._state
        self.options, state.model, state.tokenizer = options, model.info, model.tokenizer
        state.activity, state.verdict, state.odds = "", None, None
        if not model.info.has_template:
            self._context.tell("This model has no chat template, so prompts run in raw mode.")

    def _failed(self, error: LabError) -> None:
        self._state.activity = ""
        if error is not CANCELLED:
            still = "The editor works without one."
            if self._state.model:
                still = "The last model is still loaded."
            raise LabError(error.title, f"{error.message}\n\n{still}")
