"""The tree of the selected turn's branches."""

from collections.abc import Iterator
from functools import partial

from gbnf_lab.generation.trace import Branch, Trace, divergence
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import one_line, plural, shorten
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import FAINT, GOOD, ListPage, ListRow, line, note

MAX_INDENT = 8


class BranchesPage(ListPage):
    """A row for each branch, indented under its parent."""

    BINDINGS = bindings("branches")
    hint = "enter switch  {compare-branch} compare with the current"

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return (state.trace,)

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        if not (trace := state.trace):
            yield note("Each rewind, forced token and re-run makes a branch.")
            return
        pending = [(0, 0)]
        while pending:
            index, depth = pending.pop()
            branch = trace.branches[index]
            children = [at for at, one in enumerate(trace.branches) if one.parent == index]
            pending += [(child, depth + 1) for child in reversed(children)]
            where, text = _departure(trace, branch)
            indent = "  " * min(depth - 1, MAX_INDENT) + "└ " if depth else ""
            content = line(
                (indent, FAINT),
                (f"{'●' if index == trace.current else '○'} {index + 1} ", f"bold {GOOD}"),
                (f"{branch.label or 'run'}{where} ", FAINT),
                f"{'✓' if branch.complete else '✗'} {shorten(one_line(text), 60)}",
            )
            yield ListRow(
                content, index, enter=partial(self.host.session.selection.switch_branch, index)
            )


def _departure(trace: Trace, branch: Branch) -> tuple[str, str]:
    """Where the branch leaves its parent, and its text from there."""
    parent = () if branch.parent is None else trace.branches[branch.parent].steps
    fork = divergence(parent, branch.steps)
    if branch.parent is not None and fork == len(branch.steps):
        same = "the same as" if fork == len(parent) else f"{plural(fork, 'token')} of"
        return f" · {same} {branch.parent + 1}", ""
    text = "".join(step.text for step in branch.steps[fork : fork + 40])
    return f" · from token {fork + 1}" if fork else "", text
