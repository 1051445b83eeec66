"""The application: a theme, a key map and one screen."""

import sys

from textual import events
from textual.app import App

from gbnf_lab.errors import LabError
from gbnf_lab.models.loading import load_model
from gbnf_lab.session.core.workers import Loader
from gbnf_lab.session.traffic import TrafficLog
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.settings import Settings, settings_path
from gbnf_lab.text import nearest, quote
from gbnf_lab.tui.commands import COMMANDS
from gbnf_lab.tui.key_order import KeyQueue
from gbnf_lab.tui.screen import LabScreen


class LabApp(App[None], inherit_bindings=False):
    """The playground's application, which feeds keys to its screen in order."""

    TITLE = "gbnf-lab"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # Ours also shows keys, and is the same picker as the rest.
    ESCAPE_TO_MINIMIZE = False

    def __init__(
        self,
        start: Conversation,
        settings: Settings,
        loader: Loader = load_model,
        traffic: TrafficLog | None = None,
    ) -> None:
        super().__init__()
        themes = {name.removeprefix("textual-"): name for name in self.available_themes}
        for name in settings.keys:
            _require(name, list(COMMANDS), "command")
        self.theme = themes[_require(settings.theme.lower(), list(themes), "theme")]
        self.animation_level = "none"
        self._keys = {name: key.lower().replace(" ", "") for name, key in settings.keys.items()}
        self.lab = LabScreen(start, settings, loader, traffic)
        self.key_queue = KeyQueue(self, super().on_event)

    def get_default_screen(self) -> LabScreen:
        return self.lab

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.lab.frames.note_key()
            self.key_queue.put(event)
        else:
            await super().on_event(event)

    def on_mount(self) -> None:
        self.run_worker(self.key_queue.serve())
        if self._keys:
            self.set_keymap(self._keys)


def open_playground(
    start: Conversation, settings: Settings, traffic: TrafficLog | None = None
) -> None:
    """Runs the playground on this terminal, and ends the process with its exit status."""
    app = LabApp(start, settings, traffic=traffic)
    app.run()
    sys.exit(app.return_code or 0)


def _require(name: str, known: list[str], kind: str) -> str:
    if name not in known:
        close = nearest(name, known)
        hint = f"Did you mean {close}?" if close else f"They are {', '.join(known)}."
        raise LabError(str(settings_path()), f"there is no {kind} {quote(name)}. {hint}")
    return name
