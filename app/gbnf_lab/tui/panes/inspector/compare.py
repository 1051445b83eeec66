"""Two branches side by side."""

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from gbnf_lab.doctor.summary import summarise
from gbnf_lab.generation.trace import Branch, Step, divergence
from gbnf_lab.session.core.review import BEFORE_REPLY
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import quote, shorten
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import BAD, DOUBT, FAINT, GOOD, Pane, line
from gbnf_lab.tui.panes.reply.transcript import END_SIGN, untokenized
lazy from gbnf_lab.doctor.guesses import doubt_after_fix

BEFORE, AFTER = 60, 400  # Tokens shown around the first difference.
CHANGED_LINES = 2


class ComparePage(Pane, VerticalScroll):
    """The current branch beside the one that it is compared with."""

    hint = "{compare-free} compare with no grammar  {undo-fix} undo a fix"
    BINDINGS = bindings("findings", "compare-free")

    def compose(self) -> ComposeResult:
        yield Static(id="verdict")
        with Horizontal():
            yield Static(id="first")
            yield Static(id="second")

    def on_mount(self) -> None:
        self.call_later(self.host.catch_up)

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return (
            state.branch,
            state.other,
            bool(state.streaming),
            state.review and state.review.misfits,
        )

    def redraw(self, state: SessionState) -> None:
        verdict, first, second = self.query(Static)
        if state.streaming or not (state.branch and state.other):
            text = (
                f"Press {self.host.keymap.label('compare-free')} here to compare with no grammar."
            )
            text += " In Branches, any two can be compared."
            verdict.update(line(("Running…" if state.streaming else text, FAINT)))
            first.update()
            second.update()
            return
        fork = divergence(state.other.steps, state.branch.steps)
        same = fork == len(state.other.steps) == len(state.branch.steps)
        parting = "The same tokens." if same else f"They part at token {fork + 1} (»)."
        doubt = "" if state.cases else doubt_after_fix(state.branch)
        verdict.update(line(*_changes(state.other, state.branch), parting, (f" {doubt}", DOUBT)))
        first.update(_side(state, state.other, fork))
        second.update(_side(state, state.branch, fork))


def _changes(first: Branch, second: Branch) -> list[tuple[str, str]]:
    """The first lines in which the two replies' grammars differ."""
    old, new = first.request.grammar, second.request.grammar
    if not (old and new) or old.text == new.text:
        return []
    before, after = old.text.splitlines(), new.text.splitlines()
    parts = []
    for sign, colour, own, other in (
        ("-", BAD, before, set(after)),
        ("+", GOOD, after, set(before)),
    ):
        changed = [one.strip() for one in own if one not in other]
        parts += [(f"{sign} {shorten(one, 120)}\n", colour) for one in changed[:CHANGED_LINES]]
    return parts


def _side(state: SessionState, branch: Branch, fork: int) -> Content:
    """The verdict comes first, where a long reply cannot push it out of view."""
    assert state.trace
    number = next(at for at, one in enumerate(state.trace.branches, 1) if one is branch)
    misfit, start = state.misfit(branch), max(fork - BEFORE, 0)
    parts = [
        (f"{number} {branch.label or 'run'}\n", "bold"),
        (f"{summarise(branch)}\n", GOOD if branch.complete else BAD),
        *((f"! {finding.code}\n", DOUBT) for finding in state.findings_of(branch)),
    ]
    if misfit:
        early = misfit.index == BEFORE_REPLY
        place = "the prompt or prefill" if early else f"token {misfit.index + 1}"
        where = f"{place}, {quote(misfit.token.text)}"
        parts.append((f"✗ breaks the grammar at {where}: {misfit.refusal.reason}\n", BAD))
    parts += ("…" if start else branch.request.prefill, FAINT), (untokenized(branch), "")
    for index, step in enumerate(branch.steps[start : fork + AFTER], start):
        if index == fork:
            parts.append(("»", f"bold {DOUBT}"))
        broken = misfit and index == misfit.index
        style = f"bold underline {BAD}" if broken else FAINT if index < fork else ""
        parts.append((_text(step), style))
    return line(*parts, ("…" * (len(branch.steps) > fork + AFTER), FAINT))


def _text(step: Step) -> str:
    return (
        END_SIGN
        if step.token.is_end
        else step.text.replace("\n", "↵\n" if not step.text.isspace() else "↵")
    )
