"""What the commands do, by subject."""

from gbnf_lab.tui.actions.chatting import Chatting
from gbnf_lab.tui.actions.drafting import Drafting
from gbnf_lab.tui.actions.editing import Editing
from gbnf_lab.tui.actions.examples import Examples
from gbnf_lab.tui.actions.exporting import Exporting
from gbnf_lab.tui.actions.fixing import Fixing
from gbnf_lab.tui.actions.helping import Helping
from gbnf_lab.tui.actions.inspecting import Inspecting
from gbnf_lab.tui.actions.models import Models
from gbnf_lab.tui.actions.opening import Opening
from gbnf_lab.tui.actions.reviewing import Reviewing
from gbnf_lab.tui.actions.running import Running
from gbnf_lab.tui.actions.saving import Saving
from gbnf_lab.tui.actions.settings import Settings

__all__ = [
    "Chatting", "Drafting", "Editing", "Examples", "Exporting", "Fixing", "Helping", "Inspecting",
    "Models", "Opening", "Reviewing", "Running", "Saving", "Settings",
]  # fmt: skip
