"""Which pages go in which deck."""

from gbnf_lab.tui.panes.branches import BranchesPage
from gbnf_lab.tui.panes.compare import ComparePage
from gbnf_lab.tui.panes.deck import Deck
from gbnf_lab.tui.panes.examples import ExamplesPage
from gbnf_lab.tui.panes.findings import FindingsPage
from gbnf_lab.tui.panes.grammar import ConvertedPage
from gbnf_lab.tui.panes.odds import OddsPage
from gbnf_lab.tui.panes.problems import ProblemsPage
from gbnf_lab.tui.panes.rules import RulesPage
from gbnf_lab.tui.panes.samples import SamplesPage
from gbnf_lab.tui.panes.token import TokenPage
from gbnf_lab.tui.state import State

CHECKS = {
    "examples": ExamplesPage,
    "problems": ProblemsPage,
    "samples": SamplesPage,
    "gbnf": ConvertedPage,
}
INSPECTOR = {
    "token": TokenPage,
    "findings": FindingsPage,
    "branches": BranchesPage,
    "compare": ComparePage,
    "rules": RulesPage,
    "odds": OddsPage,
}


def checks_deck() -> Deck:
    return Deck(CHECKS, _checks_tabs, id="checks")


def inspector_deck() -> Deck:
    return Deck(INSPECTOR, _inspector_tabs, id="inspector")


def _checks_tabs(state: State) -> dict[str, str]:
    failing = sum(not one.passed for one in state.review.outcomes) if state.review else 0
    problems = len(state.problems.diagnostics) if state.problems else 0
    tabs = {
        "examples": "Examples" + (f" ✗{failing}" if failing else ""),
        "problems": "Problems" + (f" {problems}" if problems else ""),
        "samples": "Samples",
    }
    return tabs | {"gbnf": "GBNF"} if state.preset.grammar.dialect.is_converted else tabs


def _inspector_tabs(state: State) -> dict[str, str]:
    counts = {
        "token": state.step_index + 1 if state.step and state.step_index is not None else 0,
        "findings": len(state.findings()),
    }
    return {name: f"{name.title()} {counts.get(name) or ''}".strip() for name in INSPECTOR}
