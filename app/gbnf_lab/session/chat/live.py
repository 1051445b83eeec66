"""Live mode, in which the last turn follows each valid edit."""

from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Request
from gbnf_lab.session.chat.runs import Runs
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.turns import RunKind, RunOrder, last_turn


class LiveMode:
    """The switch for live mode, and the rule for when it runs the last turn again."""

    def __init__(self, context: SessionContext, runs: Runs) -> None:
        self._context = context
        self._state = context.state
        self._runs = runs
        self._followed: tuple[Request, object] | None = None  # With the model's tokenizer.
        self._own: Request | None = None  # The very request of the last reply that was run here.

    def toggle(self) -> None:
        self._state.live, self._followed = not self._state.live, None
        mode = "on: each valid edit runs the last turn again" if self._state.live else "off"
        self._context.tell(f"Live mode is {mode}.")

    def follow(self) -> None:
        """Runs the last turn, but only on a change, so that an older branch can be looked at."""
        state, review = self._state, self._state.review
        judged = review and review.preset is state.preset and not review.unavailable
        busy = state.running and (
            state.running.order.kind is not RunKind.LIVE or state.running.waiting
        )
        if not (state.live and state.model and judged) or busy:
            return
        try:
            request, before = state.request, self._followed
        except LabError:  # A placeholder that the case lacks is no valid edit.
            return
        self._followed = request, state.tokenizer
        if self._followed == before:
            return
        last = state.turns[-1] if state.turns else None
        same_model = not before or before[1] is state.tokenizer
        if last and last.branch.request == request and same_model and not state.running:
            return
        # Live replies replace one another, or every key press would leave a branch.
        replaces = bool(
            last and last.branch is last.branches[-1] and last.branch.request is self._own
        )
        turn = last_turn(state.turns)
        order = RunOrder(turn, request, RunKind.LIVE, label="live", replaces=replaces)
        self._runs.start(order, self._remember)

    def _remember(self) -> None:
        self._own = self._state.turns[-1].branch.request
