"""Railroad diagrams of the rule under the cursor, and of the rules that it uses."""

from collections.abc import Iterator

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from gbnf_lab.grammar.syntax.nodes import ROOT, Grammar, Reference, Rule, walk
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.tui.panes.base import FAINT, Identical, Pane, line
from gbnf_lab.tui.styles import palette
lazy from gbnf_lab.diagram.terminal import draw_rule

MAX_ROWS = 200  # No further rule is drawn after so many.


class DiagramPane(Pane, VerticalScroll):
    """The diagrams, with the path of the selected token or example lit."""

    hint = "↑↓ scroll  {switch-side} choose a rule with the cursor"

    def __init__(self) -> None:
        super().__init__(id="diagram", classes="pane")
        self.rule = ROOT
        self._picture = Static()

    def compose(self) -> ComposeResult:
        yield self._picture

    def on_resize(self) -> None:
        self.catch_up(self.state)

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        selected = state.example_index, state.step
        return (
            Identical(state.review),
            self.rule,
            selected,
            self.size.width,
            self.app.current_theme.dark,
        )

    def redraw(self, state: SessionState) -> None:
        review = state.review
        route, lit_by = state.route
        self.border_title = line("Diagram", (lit_by and f" · the path of {lit_by}", FAINT))
        if not (review and self.size.width):
            return
        if not (grammar := review.grammar):
            reason = review.unavailable or "Only GBNF, schemas and regexes can be drawn."
            self._picture.update(line((reason, FAINT)))
            return
        styles, picture, rows = palette(self.app.current_theme.dark), Text(no_wrap=True), 0
        for rule in _rules_from(grammar, self.rule):
            picture.append(f"{rule.name}\n", styles["definition"])
            for row in draw_rule(grammar, rule, self.size.width - 1, route):
                for cell in row:
                    rail = "route" if cell.is_lit else "faint"
                    style = styles[rail if cell.kind == "rail" else cell.kind]
                    is_lit_label = cell.is_lit and cell.kind != "rail"
                    picture.append(cell.text, style + styles["lit"] if is_lit_label else style)
                picture.append("\n")
                rows += 1
            picture.append("\n")
            if rows > MAX_ROWS:
                break
        self._picture.update(picture)
        self.scroll_home(animate=False)


def _rules_from(grammar: Grammar, first: str) -> Iterator[Rule]:
    """A rule and those that it uses, nearest first."""
    names = [first if first in grammar.rules else ROOT]
    for name in names:
        yield (rule := grammar.rules[name])
        used = (node.name for node in walk(rule) if isinstance(node, Reference))
        names += [one for one in dict.fromkeys(used) if one not in names]
