"""One step: what the model wanted, what the grammar left of it, and why."""

from collections.abc import Iterator
from functools import partial

from rich.cells import set_cell_size
from textual.content import Content

from gbnf_lab.constraints.protocol import Terminal, list_terminals, spans_of
from gbnf_lab.generation.trace import Candidate, Step
from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import one_line, percent, quote, shorten
from gbnf_lab.tui.panes.base import BAD, DOUBT, FAINT, GOOD, ListPage, ListRow, line, note
from gbnf_lab.tui.styles import bar

SHOWN_BEFORE_MASK = 7
SHOWN_AFTER_MASK = 4
NAME_WIDTH = 13


class TokenPage(ListPage):
    """The selected candidate unfolds into its full reason."""

    hint = "enter force this token  ←→ tabs"
    unfolded: Candidate | None = None

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return (
            state.step,
            state.step_index,
            state.why_not,
            self.unfolded,
            bool(state.running),
        )

    def on_option_list_option_highlighted(self) -> None:
        if self.row and isinstance(self.row.item, Candidate):
            self.unfolded = self.row.item
            self.catch_up(self.state)

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        if not (step := state.step):
            yield note("Click a token, or go to the output and use the arrow keys.")
            return
        if state.why_not:
            misfit = state.why_not.misfit
            spans = spans_of(misfit.refusal.expected) if misfit else ()
            yield ListRow(line((state.why_not.message, DOUBT)), spans=spans)
        mass = ("" if step.exact else "at least ") + percent(step.rejected_mass)
        verdict = f"{mass} of the model's probability was rejected"
        yield ListRow(
            line((verdict if step.constrained else "The grammar did not apply here", "bold"))
        )
        taken = f"taken by {_where(step.matched[0], state)}" if step.matched else ""
        yield ListRow(line((taken or _expecting(step), FAINT)), spans=spans_of(step.matched))
        shown = {one.token: one for one in step.candidates[:SHOWN_BEFORE_MASK]}
        after = [one for one in step.allowed[:SHOWN_AFTER_MASK] if one.masked >= 0.001]
        shown |= {one.token: one for one in (*after, step.chosen)}
        for candidate in sorted(shown.values(), key=lambda one: -one.probability):
            if candidate.refusal:
                sign, spans = ("✗ ", BAD), spans_of(candidate.refusal.expected)
            elif candidate.token == step.token:
                sign, spans = ("▶ ", GOOD), spans_of(step.matched)
            else:
                sign, spans = ("✓ ", ""), ()
            force = partial(self.host.session.steering.force, (candidate.token,))
            yield ListRow(self._describe(candidate, sign[1], state), candidate, spans, force, sign)

    def _describe(self, candidate: Candidate, colour: str, state: SessionState) -> Content:
        token, refusal = candidate.token, candidate.refusal
        name = shorten(one_line(token.text).replace(" ", "␣"), NAME_WIDTH)
        head = f"{set_cell_size(name, NAME_WIDTH)} {percent(candidate.probability):>6} "
        before = (head, colour), (bar(candidate.probability, 6), colour or FAINT)
        if not refusal:
            return line(
                *before, f" → {percent(candidate.masked):>6} ", (bar(candidate.masked, 6), GOOD)
            )
        if candidate != self.unfolded:
            room = max(self.size.width - len(head) - 10, 12)
            return line(
                *before, (shorten(f" expected {list_terminals(refusal.expected, 3)}", room), FAINT)
            )
        where = (
            f" in {_where(refusal.expected[0], state)}"
            if refusal.expected and refusal.expected[0].path
            else ""
        )
        fitting = f"{quote(token.text[: refusal.offset])} fits, then " if refusal.offset else ""
        return line(*before, f"\n{fitting}{refusal.reason}{where}")


def _expecting(step: Step) -> str:
    return f"expected {list_terminals(step.expected)}" if step.expected else ""


def _where(terminal: Terminal, state: SessionState) -> str:
    unit = "GBNF line" if state.preset.grammar.dialect.is_converted else "line"
    place = f", {unit} {locate(state.gbnf, terminal.span.start)[0]}" if terminal.span else ""
    return " › ".join(terminal.path[-6:]) + place
