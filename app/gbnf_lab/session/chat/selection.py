"""Which turn, branch and token are selected."""

from dataclasses import replace

from gbnf_lab.generation.trace import StopReason
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.session.core.turns import RunOrder, Turns, last_turn, with_turn

HOT_SPOT_MASS = 0.5


class Selection:
    """The commands that select a turn, a branch, a token or an example."""

    def __init__(self, state: SessionState) -> None:
        self._state = state

    def select(self, turn: int, index: int | None) -> None:
        """Selects a turn and a token. An index past either end means the token at that end."""
        state = self._state
        if turn != state.turn:
            state.compared = None
        state.turn, state.why_not, state.failure, state.example_index = turn, None, None, None
        has_token = state.steps and index is not None
        state.step_index = min(max(index or 0, 0), len(state.steps) - 1) if has_token else None

    def visit(self, index: int) -> None:
        self.select(self._state.turn, index)

    def reach(self, index: int, direction: int) -> None:
        """Like `visit`, but past either end of a reply lies the next turn."""
        state = self._state
        turn = state.turn + direction
        if 0 <= index < len(state.steps) or not 0 <= turn < len(state.turns):
            self.visit(index)
        else:
            self.select(turn, 0 if direction > 0 else len(state.turns[turn].branch.steps))

    def move(self, by: int) -> None:
        index = self._state.step_index
        self.reach(0 if index is None else index + by, by)

    def visit_hot_spot(self, direction: int) -> bool:
        """Goes to the next token at which the grammar refused much, if there is one."""
        steps, index = self._state.steps, self._state.step_index
        hot = [at for at, s in enumerate(steps) if s.rejected_mass >= HOT_SPOT_MASS or s.overruled]
        ahead = [at for at in hot if index is None or (at - index) * direction > 0]
        if hot:
            self.visit((ahead or hot)[0 if direction > 0 else -1])
        return bool(hot)

    def switch_branch(self, index: int) -> None:
        state = self._state
        if state.trace and not state.streaming:
            state.turns = with_turn(state.turns, state.turn, replace(state.trace, current=index))
            state.compared = None
            self.select(state.turn, state.step_index)

    def select_example(self, index: int) -> None:
        self._state.example_index = index

    def compare_with(self, index: int) -> None:
        self._state.compared = index

    def show_turns(self, turns: Turns) -> None:
        self._state.turns, self._state.compared = turns, None
        self.select(last_turn(turns), None)

    def arrive(self, order: RunOrder) -> None:
        """Selects where a run paused or forked, or else its first finding or greatest rejection."""
        state = self._state
        state.turn, state.compared = order.turn, None
        branch, findings = state.require_branch(), state.findings
        masses = [step.rejected_mass for step in branch.steps]
        index = masses.index(max(masses)) if masses else 0
        if branch.stop_reason in (StopReason.PAUSED, StopReason.BREAKPOINT):
            index = len(masses) - 1
        elif order.plan.forced:
            index = order.plan.keep
        elif findings and findings[0].step is not None:
            index = findings[0].step
        self.visit(index)
