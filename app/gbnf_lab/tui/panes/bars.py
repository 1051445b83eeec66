"""The lines at the top and the bottom of the screen."""

from collections.abc import Mapping

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import one_line, plural, shorten
from gbnf_lab.tui.panes.base import DOUBT, FAINT, Pane, line

WIDTH_FOR_CONTEXT = 100
# As many as fit, from the first.
KEY_HINTS = {
    "next-view": "view",
    "switch-side": "switch",
    "palette": "commands",
    "help": "help",
    "presets": "presets",
    "quit": "quit",
    "save": "save",
    "settings": "settings",
    "models": "model",
    "step": "step",
    "live": "live",
    "new-chat": "new chat",
}


def _clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": f"screen.{action}"}))


class Bar(Pane, Widget):
    """A pane of one line."""

    ALLOW_SELECT = False

    def redraw(self, state: SessionState) -> None:
        self.refresh()


class TopBar(Bar):
    """The views, then what is open, then what the model is doing."""

    views: Mapping[str, str] = {}
    view = ""

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return self.views, self.view, self._left(state), self._right(state), bool(state.running)

    def render(self) -> Content:
        state = self.state
        tabs = Content("").join(
            _clickable(
                line((f" {label} ", "bold reverse" if name == self.view else "")), f"page('{name}')"
            )
            for name, label in self.views.items()
        )
        working = state.activity or state.running
        count = f"generating: {plural(len(state.running.steps), 'token')}" if state.running else ""
        right = line(
            (state.activity or count or self._right(state), DOUBT if working else FAINT), " "
        )
        room = max(self.size.width - right.cell_length - 1, 0)
        left = tabs + line(("  ", ""), (self._left(state), FAINT))
        return left.truncate(room, ellipsis=True, pad=True) + " " + right

    def _left(self, state: SessionState) -> str:
        model = state.model
        parts = [
            shorten(one_line(state.preset.name), 32) + " •" * self.host.session.saving.is_dirty,
            "live" if state.live else "",
            f"{model.name} {model.quantisation}" if model else "",
        ]
        return "   ".join(filter(None, parts))

    def _right(self, state: SessionState) -> str:
        if state.activity or not (branch := state.branch):
            return state.activity or ("" if state.model else "no model")
        speed, used = branch.timing.tokens_per_second, branch.prompt_tokens + len(branch.steps)
        roomy = self.size.width >= WIDTH_FOR_CONTEXT
        parts = [f"context {used:,}/{branch.context:,}"] if branch.context and roomy else []
        if branch.timing.replayed > 1:  # Past the first token, stored logits would skew the speed.
            parts.append(f"{branch.timing.replayed:,} replayed")
        elif speed:
            parts.append(f"{speed:,.0f} tok/s")
        return "  ".join(parts)


class KeyBar(Bar):
    """The most needed keys, each of which can be clicked."""

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return (bool(state.running),)

    def render(self) -> Content:
        shown = {"stop": "stop", "continue": "pause"} if self.state.running else {"run": "run"}
        bar = Content("")
        for command, label in (shown | KEY_HINTS).items():
            key = self.host.keymap.label(command)
            item = line((f" {key} ", "bold $text-accent"), f"{label} ")
            if bar.cell_length + item.cell_length <= self.size.width:
                bar += _clickable(item, f"command('{command}')")
        return bar
