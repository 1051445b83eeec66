"""The lines at the top and the bottom of the screen."""

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from gbnf_lab.generation.request import Mode
from gbnf_lab.text import one_line, shorten
from gbnf_lab.tui.panes.base import DOUBT, FAINT, View, line
from gbnf_lab.tui.state import State

# As many as fit, from the first.
KEY_HINTS = {
    "help": "help",
    "palette": "commands",
    "switch-side": "switch",
    "presets": "presets",
    "quit": "quit",
    "settings": "settings",
    "models": "model",
    "step": "step",
    "save": "save",
    "live": "live",
    "new-chat": "new chat",
}


def _clickable(content: Content, command: str) -> Content:
    return content.stylize(Style.from_meta({"@click": f"screen.command('{command}')"}))


class Bar(View, Widget):
    ALLOW_SELECT = False

    def redraw(self, state: State) -> None:
        self.refresh()


class StatusBar(Bar):
    def inputs(self, state: State) -> tuple[object, ...]:
        return self._left(state), self._right(state), self.lab.side

    def render(self) -> Content:
        state = self.lab.state
        title = line((" gbnf-lab ", "bold $text-primary"))
        if self.lab.is_narrow:
            tabs = [
                line((f" {name.title()} ", "bold reverse" if name == self.lab.side else ""))
                for name in ("grammar", "output")
            ]
            title = _clickable(Content("").join(tabs), "switch-side")
        right = line((self._right(state), DOUBT if state.activity else FAINT), " ")
        room = max(self.size.width - right.cell_length - 1, 0)
        return (
            (title + line(" ", self._left(state))).truncate(room, ellipsis=True, pad=True)
            + " "
            + right
        )

    def _left(self, state: State) -> str:
        preset, model = state.preset, state.model
        raw = preset.mode is Mode.RAW or (model is not None and not model.has_template)
        parts = [
            shorten(one_line(preset.name), 32) + " •" * state.dirty,
            "live" if state.live else "",
            f"{model.name} {model.quantisation}" if model else "",
            "raw" if raw else "chat",
            f"temp {preset.sampling.temperature:g}",
            f"seed {preset.sampling.seed}",
            "lazy" if preset.activation.lazy else "",
            "after thinking" if preset.activation.after_thinking else "",
            "grammar last" if preset.sampling.grammar_last else "",
            "draft" if preset.sampling.draft else "",
        ]
        return "   ".join(filter(None, parts))

    @staticmethod
    def _right(state: State) -> str:
        if state.activity or not (branch := state.branch):
            return state.activity or ("" if state.model else "no model")
        speed = branch.timing.tokens_per_second
        used = f"context {branch.prompt_tokens + len(branch.steps):,}/{branch.context:,}"
        if branch.timing.replayed > 1:  # Past the first token, stored logits would skew the speed.
            return f"{used}   {branch.timing.replayed:,} replayed"
        return used + (f"   {speed:,.0f} tok/s" if speed else "")


class KeyBar(Bar):
    def inputs(self, state: State) -> tuple[object, ...]:
        return bool(state.running), self.lab.is_narrow

    def render(self) -> Content:
        running = self.lab.state.running
        shown = {"stop": "stop", "continue": "pause"} if running else {"run": "run"}
        bar = Content("")
        for command, label in (shown | KEY_HINTS).items():
            item = line((f" {self.lab.key(command)} ", "bold $text-accent"), f"{label} ")
            if bar.cell_length + item.cell_length <= self.size.width:
                bar += _clickable(item, command)
        return bar
