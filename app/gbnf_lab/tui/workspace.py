"""The panes and their arrangement: the editors on one side, and one view on the other."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widget import Widget

from gbnf_lab.grammar.diagnostics import Severity
from gbnf_lab.grammar.edit.navigate import rule_at
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.tui.commands import Keymap
from gbnf_lab.tui.panes.base import ListPage, Pane, line
from gbnf_lab.tui.panes.cases import CasesPage
from gbnf_lab.tui.panes.checks.examples import ExamplesPage
from gbnf_lab.tui.panes.checks.problems import ProblemsPage
from gbnf_lab.tui.panes.checks.samples import SamplesPage
from gbnf_lab.tui.panes.diagram import DiagramPane
from gbnf_lab.tui.panes.editors.find import FindBar
from gbnf_lab.tui.panes.editors.grammar import GbnfPane, GrammarPane
from gbnf_lab.tui.panes.editors.prompt import PromptPane
from gbnf_lab.tui.panes.inspector.branches import BranchesPage
from gbnf_lab.tui.panes.inspector.compare import ComparePage
from gbnf_lab.tui.panes.inspector.findings import FindingsPage
from gbnf_lab.tui.panes.inspector.odds import OddsPage
from gbnf_lab.tui.panes.inspector.rules import RulesPage
from gbnf_lab.tui.panes.inspector.token import TokenPage
from gbnf_lab.tui.panes.reply.output import Output
from gbnf_lab.tui.panes.reply.rejections import RejectionStrip
from gbnf_lab.tui.panes.reply.verdict import VerdictBar
from gbnf_lab.tui.panes.tabs import TabbedPane
from gbnf_lab.tui.panes.traffic import TrafficPage

NARROW_WIDTH = 100
SHORT_HEIGHT = 26
VIEWS = ("reply", "checks", "diagram", "cases", "traffic")
CHECKS = {"examples": ExamplesPage, "problems": ProblemsPage, "samples": SamplesPage}
INSPECTOR = {
    "token": TokenPage,
    "findings": FindingsPage,
    "branches": BranchesPage,
    "compare": ComparePage,
    "rules": RulesPage,
    "odds": OddsPage,
}


class Workspace(Container):
    """The panes, of which it shows those that the view and the terminal's size call for."""

    def __init__(self, state: SessionState) -> None:
        super().__init__()
        self._state = state
        self.view = "traffic" if state.traffic else _first_view(state)
        self.wants_gbnf: bool | None = None  # By default, where its lines are referred to.
        self._maximised: Widget | None = None
        self._arrangement: object = None
        self._subtitles: dict[Widget, str] = {}
        self._chose_checks_page = False
        self.grammar = GrammarPane(state.preset.grammar.text)
        self.find_bar, self.gbnf = FindBar(self.grammar), GbnfPane()
        self.prompt = PromptPane(state.preset.prompt)
        self.output, self.strip, self.verdict = Output(), RejectionStrip(), VerdictBar()
        self._reply = Vertical(self.output, self.strip, self.verdict, id="reply", classes="pane")
        self.inspector = TabbedPane(INSPECTOR, _inspector_tabs, id="inspector")
        self.checks = TabbedPane(CHECKS, _checks_tabs, id="checks")
        self.diagram = DiagramPane()
        self.cases, self.traffic = CasesPage(), TrafficPage()
        self._reply.border_title = "Reply"
        for page, title in ((self.cases, "Cases"), (self.traffic, "Traffic")):
            page.add_class("pane").border_title = title
        self._editors = Vertical(self.grammar, self.find_bar, self.gbnf, self.prompt, id="editors")
        views = self._reply, self.inspector, self.checks, self.diagram, self.cases, self.traffic
        self._views = Vertical(*views, id="views")

    def compose(self) -> ComposeResult:
        yield self._editors
        yield self._views

    @property
    def selected(self) -> object:
        """The item of the list that has the focus."""
        focused = self.screen.focused
        return focused.item if isinstance(focused, ListPage) else None

    @property
    def view_labels(self) -> dict[str, str]:
        state = self._state
        labels = {name: name.title() for name in VIEWS if name != "traffic" or state.traffic}
        errors = len(state.problems.errors) if state.problems else 0
        if (faults := errors + _failing(state)) and state.preset.grammar.text:
            labels["checks"] += f" ✗{faults}"
        return labels

    def catch_up(self) -> None:
        """Shows the panes that apply now, and brings those up to date."""
        state = self._state
        self._choose_checks_page()
        self._arrange()
        panes: tuple[Pane, ...] = (
            *(self.grammar, self.gbnf, self.prompt, self.output, self.strip, self.verdict),
            *(self.inspector, self.checks, self.diagram, self.cases, self.traffic),
        )
        for pane in panes:
            if pane in (self.output, self.strip, self.verdict) or _is_shown(pane):
                pane.catch_up(state)

    def show(self, name: str, *, focus: bool = False) -> None:
        """Turns to a view, or to a page of one."""
        had_focus = self._views.has_focus_within
        tabbed = next((one for one in (self.checks, self.inspector) if one.has_page(name)), None)
        view = name if not tabbed else "checks" if tabbed is self.checks else "reply"
        moved, self.view = view != self.view, view
        if tabbed:
            tabbed.turn_to(name)
        if moved:
            self._maximised = None
        if focus or (moved and (had_focus or view == "traffic")):
            self.focus_on(tabbed.page if tabbed else self._main_pane)

    def next_view(self) -> None:
        names = list(self.view_labels)
        name = names[(names.index(self.view) + 1) % len(names)]
        self.show(name, focus=name == "cases")  # Its list is all that there is to do there.

    def switch_side(self) -> None:
        self.focus_on(self.grammar if self.screen.focused is self._main_pane else self._main_pane)

    def focus_on(self, widget: Widget) -> None:
        if self._maximised not in widget.ancestors_with_self:
            self._maximised = None
        if self.view == "traffic" and widget is not self.traffic:
            self.view = "reply"
        self._arrange(widget)
        self.screen.set_focus(widget)

    def toggle_maximised(self) -> None:
        around = self.screen.focused.ancestors_with_self if self.screen.focused else ()
        pane = next((one for one in self.query(".pane") if one in around), None)
        self._maximised = None if self._maximised else pane

    def start_afresh(self) -> None:
        """For a document that has just been opened."""
        self.grammar.open(self._state.preset.grammar.text)
        self.prompt.open(self._state.preset.prompt)
        self._chose_checks_page = False
        self.inspector.turn_to("findings" if self._state.findings else "token")
        self.show(_first_view(self._state))

    def light(self, spans: Sequence[Span], source: str) -> None:
        """Lights spans of a grammar's text, wherever that is shown."""
        self.gbnf.catch_up(self._state)
        elsewhere = source != self.grammar.source and source == self.gbnf.source
        for editor in (self.grammar, self.gbnf):
            marks = [(span, "lit") for span in spans] if elsewhere == (editor is self.gbnf) else []
            editor.mark("3 lit", marks, source, reveal=True)

    def follow_cursor(self) -> None:
        """The rule under the cursor lights its tokens in the reply, and is the one drawn."""
        review, name = self._state.review, ""
        if review and review.grammar and not review.preset.grammar.dialect.is_converted:
            rule = rule_at(review.grammar, self.grammar.cursor_offset)
            name = rule.name if rule else ""
        self.output.cursor_rule = name if self.grammar.has_focus else ""
        self.diagram.rule = name or self.diagram.rule

    @property
    def _main_pane(self) -> Widget:
        others = {"checks": self.checks.page, "diagram": self.diagram, "cases": self.cases}
        return {"reply": self.output, "traffic": self.traffic, **others}[self.view]

    def show_hints(self, keymap: Keymap) -> None:
        """A pane's border has its keys while it has the focus, or else the way to the view."""
        focused = self.screen.focused
        for pane in self.query(".pane").exclude("#prompt"):
            hint = ""
            if isinstance(focused, Pane) and pane in focused.ancestors_with_self:
                hint = focused.hint
            elif self._editors.has_focus_within and pane in self._main_pane.ancestors_with_self:
                hint = "{switch-side} go here"
            if (subtitle := keymap.fill(hint)) != self._subtitles.get(pane, ""):
                self._subtitles[pane], pane.border_subtitle = subtitle, line(subtitle)

    def _choose_checks_page(self) -> None:
        if (problems := self._state.problems) and not self._chose_checks_page:
            self._chose_checks_page = True
            troubled = any(one.severity is not Severity.NOTE for one in problems.diagnostics)
            if not self.checks.has_focus_within:
                self.checks.turn_to("problems" if troubled else "examples")

    def _arrange(self, focused: Widget | None = None) -> None:
        """A small terminal gives the side that has the focus more room, and leaves out more."""
        state, size, view = self._state, self.app.size, self.view
        around = target.ancestors_with_self if (target := focused or self.screen.focused) else []
        narrow, in_view = size.width < NARROW_WIDTH, self._views in around
        cramped = narrow or size.height < SHORT_HEIGHT
        has_reply = bool(state.turns or state.running or state.failure)
        inspecting = view == "reply" and (in_view or self.gbnf in around) and has_reply
        self.gbnf.follows_reply = view == "reply" and has_reply
        converted = state.preset.grammar.dialect.is_converted
        replayed = self.gbnf.follows_reply and state.branch and state.branch.exchange and state.gbnf
        referred_to = inspecting or (view == "checks" and not narrow)
        gbnf = (converted or replayed) and (
            referred_to if self.wants_gbnf is None else self.wants_gbnf
        )
        inspector = self.inspector in around or (has_reply and (inspecting or not cramped))
        shown: dict[Widget, object] = {
            self.grammar: not (narrow and gbnf and inspecting),
            self.gbnf: gbnf,
            self.prompt: not (narrow and in_view),
            self._reply: view == "reply",
            self.inspector: view == "reply" and inspector,
            self.checks: view == "checks",
            self.diagram: view == "diagram",
            self.cases: view == "cases",
            self.traffic: view == "traffic",
        }
        if view == "traffic":  # The editors hold nothing of it until an exchange is opened.
            shown = {pane: pane is self.traffic for pane in shown}
        elif self._maximised:
            shown = {pane: pane is self._maximised for pane in shown}
        classes = {
            "narrow": narrow and not self._maximised,
            "in-view": in_view,
            "replied": has_reply,
            "maximised": bool(self._maximised),
        }
        shown[self.strip] = has_reply and not cramped
        self._apply({pane: bool(on) for pane, on in shown.items()}, classes)
        if not focused and target and not _is_shown(target):
            self.screen.set_focus(next(filter(_is_shown, (self._main_pane, self.grammar)), None))

    def _apply(self, shown: dict[Widget, bool], classes: dict[str, bool]) -> None:
        if (shown, classes) == self._arrangement:
            return
        self._arrangement = shown, classes
        for side in (self._editors, self._views):
            side.display = any(shown.get(pane) for pane in side.children)
        for pane, on in shown.items():
            pane.display = on
        self.output.explains = not shown[self.inspector]
        self.update_classes(classes)


def _first_view(state: SessionState) -> str:
    """Where the work on what was opened begins."""
    preset = state.preset
    is_runnable = preset.path or preset.prompt or preset.accept_prompt or preset.original
    return "reply" if is_runnable or state.turns else "checks"


def _is_shown(pane: object) -> bool:
    return isinstance(pane, Widget) and all(node.display for node in pane.ancestors_with_self)


def _failing(state: SessionState) -> int:
    return sum(not one.passed for one in state.review.outcomes) if state.review else 0


def _checks_tabs(state: SessionState) -> dict[str, str]:
    failing, problems = _failing(state), len(state.problems.diagnostics) if state.problems else 0
    return {
        "examples": "Examples" + (f" ✗{failing}" if failing else ""),
        "problems": "Problems" + (f" {problems}" if problems else ""),
        "samples": "Samples",
    }


def _inspector_tabs(state: SessionState) -> dict[str, str]:
    token = state.step_index + 1 if state.step and state.step_index is not None else ""
    branches = len(state.trace.branches) if state.trace else 0
    tabs = {"token": f"Token {token}", "findings": f"Findings {len(state.findings) or ''}"}
    tabs |= {"branches": f"Branches {branches}"} if branches > 1 else {}
    tabs |= {"compare": "Compare"} if state.other else {}
    return {name: label.strip() for name, label in tabs.items()}
