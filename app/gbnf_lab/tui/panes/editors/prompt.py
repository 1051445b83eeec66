"""The prompt editor. Its title names the settings that shape the reply."""

from gbnf_lab.constraints.protocol import list_terminals
from gbnf_lab.generation.request import Mode
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import one_line, plural, quote, shorten
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import BAD, FAINT, GOOD, Pane, line
from gbnf_lab.tui.panes.editors.editor import Editor, Mark


class PromptPane(Pane, Editor):
    """The prompt's editor."""

    BINDINGS = bindings("prompt")

    def __init__(self, source: str) -> None:
        super().__init__(source, id="prompt", classes="pane", placeholder="Prompt")

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return state.preset.accept_prompt and state.review, _settings(state), bool(state.turns)

    def redraw(self, state: SessionState) -> None:
        status, marks = _acceptance(state)
        self.border_title = line("Prompt", status, (f" · {_settings(state)}", FAINT))
        self.mark("acceptance", marks, state.review.preset.prompt if state.review else "")
        self.hint = "{run} try again  {send} continue the chat" if state.turns else "{run} run"
        self.border_subtitle = line(self.host.keymap.fill(self.hint))


def _acceptance(state: SessionState) -> tuple[tuple[str, str], list[Mark]]:
    """How far the prompt fits, where the grammar covers it too."""
    review = state.review
    if not state.preset.accept_prompt:
        return ("", ""), []
    if not review or not review.preset.accept_prompt or review.unavailable:
        return (" · under the grammar", ""), []
    length, misfit = len(review.preset.prompt), review.prompt_misfit
    fitting = misfit.offset if misfit else length
    marks = [(Span(0, fitting), "accepted")] if fitting else []
    if misfit:
        marks.append((Span(fitting, min(fitting + 1, length)), "error"))
        return (f" · ✗ {misfit.refusal.reason}", BAD), marks
    upcoming = f", next {list_terminals(review.prompt_next)}" if review.prompt_next else ""
    return (f" · ✓ fits the grammar{upcoming}", GOOD), marks


def _settings(state: SessionState) -> str:
    preset, model = state.preset, state.model
    sampling, examples = preset.sampling, sum(one.role == "user" for one in preset.history)
    parts = [
        state.case and f"case {quote(shorten(one_line(state.case.label), 24))}",
        (preset.mode is Mode.RAW or (model and not model.has_template)) and "raw",
        preset.system and "system prompt",
        examples and plural(examples, "earlier turn"),
        preset.prefill and f"prefill {quote(shorten(preset.prefill, 20))}",
        f"temperature {sampling.temperature:g}",
        sampling.temperature and f"seed {sampling.seed}",
        preset.activation.lazy and "lazy",
        preset.activation.after_thinking and "after thinking",
        sampling.grammar_last and "grammar last",
        sampling.draft and "draft",
    ]
    return " · ".join(part for part in parts if isinstance(part, str) and part)
