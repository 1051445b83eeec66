"""The prompt editor, which marks how far the grammar accepts it."""

from gbnf_lab.constraints.protocol import list_terminals
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import quote, shorten
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import BAD, FAINT, GOOD, View, line
from gbnf_lab.tui.panes.editor import Editor, Mark
from gbnf_lab.tui.state import State


class PromptPane(View, Editor):
    BINDINGS = bindings("prompt")
    hint = "{run} run  {accept} accept into grammar  {earlier} history"

    def __init__(self, source: str) -> None:
        super().__init__(source, id="prompt", classes="pane", placeholder="Prompt")

    def inputs(self, state: State) -> tuple[object, ...]:
        preset = state.preset
        return preset.accept_prompt and state.review, preset.prefill, preset.system

    def redraw(self, state: State) -> None:
        preset, review = state.preset, state.review
        status, marks = ("accept into grammar: off", FAINT), list[Mark]()
        text = review.preset.prompt if review else ""
        if (
            preset.accept_prompt
            and review
            and review.preset.accept_prompt
            and not review.unavailable
        ):
            if misfit := review.prompt_misfit:
                status = f"✗ {misfit.refusal.reason}", BAD
                marks.append((Span(misfit.offset, min(misfit.offset + 1, len(text))), "error"))
            else:
                upcoming = review.prompt_next
                status = (
                    "✓ accepted" + (f", next {list_terminals(upcoming)}" if upcoming else ""),
                    GOOD,
                )
            if fitting := misfit.offset if misfit else len(text):
                marks.append((Span(0, fitting), "accepted"))
        elif preset.accept_prompt:
            status = "accept into grammar: on", ""
        extras = " · with system prompt" if preset.system else ""
        extras += f" · prefill {quote(shorten(preset.prefill, 20))}" if preset.prefill else ""
        self.border_title = line("Prompt · ", status, (extras, FAINT))
        self.mark("acceptance", marks, text)
