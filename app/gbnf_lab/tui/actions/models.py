"""Loading and switching models."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from gbnf_lab.errors import LabError
from gbnf_lab.models.protocol import Model, ModelOptions
from gbnf_lab.session.worker import CANCELLED
from gbnf_lab.storage.settings import Settings
from gbnf_lab.text import file_size
from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.actions.running import when_idle
from gbnf_lab.tui.dialogs.picker import Choice

if TYPE_CHECKING:
    from gbnf_lab.tui.screen import LabScreen


class Models(Actions):
    def __init__(self, lab: LabScreen, settings: Settings) -> None:
        super().__init__(lab)
        self.options = settings.model
        self._folders = settings.model_folders

    def load(self, options: ModelOptions | None = None) -> None:
        options = options or self.options
        self.state.activity = "loading the model"
        self.lab.worker.load(options, self._progress, partial(self._loaded, options))

    def pick(self) -> None:
        from gbnf_lab.models.catalogue.discover import discover

        choices = [
            Choice(
                found.name,
                partial(self._switch, str(found.path)),
                f"{file_size(found.size)}  {found.quantisation}  "
                f"context {found.context or '?'}  {found.source}",
            )
            for found in discover(self._folders)
        ]
        about = "A GGUF file, owner/repo[:quant] on huggingface.co, or a llama-server's URL."
        other = partial(self.ask, "Load a model", self._switch, about=about)
        default = Choice(
            "The default model", partial(self._switch, ""), "downloaded if it is missing"
        )
        self.choose("Models", [*choices, Choice("Another…", other, "file, hub or server"), default])

    @when_idle
    def _switch(self, name: str) -> None:
        name = name.strip()
        remote = name.startswith(("http://", "https://"))
        model, server = (None, name) if remote else (name or None, None)
        self.load(replace(self.options, model=model, server=server))

    def _progress(self, stage: str, done: float | None) -> None:
        self.state.activity = stage + ("" if done is None else f" {done:.0%}")

    def _loaded(self, options: ModelOptions, model: Model | LabError) -> None:
        state = self.state
        state.activity = ""
        if isinstance(model, LabError):
            if model is CANCELLED:
                return
            still = (
                "The last model is still loaded."
                if state.model
                else "The editor works without one."
            )
            raise LabError(
                model.title, f"{model.message}\n\n{still} {self.lab.key('models')} picks another."
            )
        self.options, state.model, state.tokenizer = options, model.info, model.tokenizer
        state.verdict = None
        if not model.info.has_template:
            self.lab.tell("This model has no chat template, so prompts run in raw mode.")
        self.lab.reviewing.schedule()
