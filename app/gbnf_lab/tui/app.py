"""The application: a theme, a key map and one screen."""

from textual.app import App

from gbnf_lab.errors import LabError
from gbnf_lab.models.loading import load_model
from gbnf_lab.session.worker import Loader
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.settings import Settings, settings_path
from gbnf_lab.text import nearest, quote
from gbnf_lab.tui.commands import COMMANDS
from gbnf_lab.tui.screen import LabScreen


class LabApp(App[None], inherit_bindings=False):
    TITLE = "gbnf-lab"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # Ours also shows keys, and is the same picker as the rest.
    ESCAPE_TO_MINIMIZE = False

    def __init__(
        self, start: Conversation, settings: Settings, loader: Loader = load_model
    ) -> None:
        super().__init__()
        themes = {name.removeprefix("textual-"): name for name in self.available_themes}
        for name in settings.keys:
            _require(name, list(COMMANDS), "command")
        self.theme = themes[_require(settings.theme.lower(), list(themes), "theme")]
        self.animation_level = "none"
        self._keys = {name: key.lower().replace(" ", "") for name, key in settings.keys.items()}
        self.lab = LabScreen(start, settings, loader)

    def get_default_screen(self) -> LabScreen:
        return self.lab

    def on_mount(self) -> None:
        if self._keys:
            self.set_keymap(self._keys)


def _require(name: str, known: list[str], kind: str) -> str:
    if name not in known:
        close = nearest(name, known)
        hint = f"Did you mean {close}?" if close else f"They are {', '.join(known)}."
        raise LabError(str(settings_path()), f"there is no {kind} {quote(name)}. {hint}")
    return name
