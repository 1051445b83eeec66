"""The grammar editor, and the GBNF that a schema or regex becomes."""

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.constraints.highlight import highlighter
from gbnf_lab.generation.replay.abilities import grammar_source
from gbnf_lab.grammar.diagnostics import Severity
from gbnf_lab.production.exchange import GrammarSource
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import one_line, plural, shorten
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import BAD, DOUBT, FAINT, GOOD, Pane, line
from gbnf_lab.tui.panes.editors.editor import MAX_HIGHLIGHTED, Editor

MAX_UNDERLINES = 200
GBNF_HINT = "{find} find  {go-to-line} line  {definition} definition  {rename} rename"
NAME_KINDS = ("reference", "definition")


class GrammarPane(Pane, Editor):
    """The grammar's editor, whose border holds the verdict on it."""

    BINDINGS = bindings("grammar")
    _title: object = None

    def __init__(self, source: str) -> None:
        super().__init__(source, id="grammar", classes="pane", show_line_numbers=True)

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        preset, grammar = state.preset, state.review and state.review.grammar
        marks = state.problems, state.breakpoints.rules and grammar, state.breakpoints.rules
        return preset.grammar.dialect, preset.constrained, state.verdict, *marks

    def redraw(self, state: SessionState) -> None:
        dialect = state.preset.grammar.dialect
        self.hint = (
            GBNF_HINT if dialect is Dialect.GBNF else "{find} find  {go-to-line} line  {save} save"
        )
        if self.highlighter is not (wanted := highlighter(dialect)):
            self.highlighter = wanted
            self.repaint()
        title = f"Grammar · {dialect.label} · ", _badge(state)
        if title != self._title:  # A new title repaints the whole pane.
            self._title, self.border_title = title, line(*title)
        if problems := state.problems:
            marks = [
                (one.span, one.severity.value) for one in problems.diagnostics[:MAX_UNDERLINES]
            ]
            self.mark("1 problems", marks, problems.source.text)
        grammar = state.review.grammar if state.review and dialect is Dialect.GBNF else None
        rules = [grammar.rules.get(name) for name in state.breakpoints.rules] if grammar else []
        stops = [(rule.name_span, "breakpoint") for rule in rules if rule]
        self.mark("2 breakpoints", stops, grammar.source if grammar else "")

    def on_text_area_changed(self) -> None:
        """Offers the rest of a rule's name; the right arrow takes it."""
        self.suggestion = ""
        (row, column), source, offset = self.cursor_location, self.source, self.cursor_offset
        words = self.highlighter(self.document[row][:MAX_HIGHLIGHTED]) if self.highlighter else []

        def offer(rest: str) -> None:
            if (self.source, self.cursor_offset) == (source, offset):
                self.suggestion = rest

        at_name = any(end == column and kind in NAME_KINDS for _, end, kind in words)
        if at_name and self.has_focus:
            self.host.attempt(lambda: self.host.session.editor.complete_name(offset, offer))

    def watch_selection(self) -> None:
        self.suggestion = ""


def _badge(state: SessionState) -> tuple[str, str]:
    problems = state.problems
    if not state.preset.constrained:
        return "switched off", DOUBT
    if not problems:
        return "checking", FAINT
    if errors := problems.errors:
        return f"✗ {plural(len(errors), 'error')}: {one_line(errors[0].message[:100])}", BAD
    warnings = sum(one.severity is Severity.WARNING for one in problems.diagnostics)
    tail = f" · {plural(warnings, 'warning')}" if warnings else ""
    grammar = state.review and state.review.grammar
    verdict = (
        state.verdict[1]
        if state.verdict and grammar and state.verdict[0] == grammar.source
        else None
    )
    if verdict and verdict.loads is False:
        return f"✗ llama.cpp refuses it: {shorten(verdict.detail, 100)}", BAD
    # An engine converts a schema with its own code, so our GBNF says nothing of it.
    loads = verdict and verdict.loads and not problems.source.dialect.is_converted
    return ("✓ llama.cpp loads it" if loads else "✓ valid") + tail, DOUBT if warnings else GOOD


class GbnfPane(Pane, Editor):
    """The GBNF that holds a reply or an example, where that is not the text in the editor."""

    hint = "{adopt} edit this GBNF instead"

    def __init__(self) -> None:
        super().__init__(
            id="gbnf", classes="pane", read_only=True, show_line_numbers=True, show_cursor=False
        )
        self.highlighter = highlighter(Dialect.GBNF)
        self.follows_reply = False

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        if self.follows_reply and state.gbnf:
            branch, title = state.branch, "The reply's GBNF"
            if branch and branch.exchange:
                is_own = grammar_source(branch) is GrammarSource.ENGINE
                title = "The engine's own grammar" if is_own else "Our GBNF: the engine showed none"
            return title, state.gbnf
        grammar = state.review.grammar if state.review else None
        return "As GBNF", grammar.source if grammar else "# Nothing until the problems are fixed."

    def redraw(self, state: SessionState) -> None:
        title, text = map(str, self.inputs(state))
        self.border_title = title
        if text != self.source:
            self.open(text)
