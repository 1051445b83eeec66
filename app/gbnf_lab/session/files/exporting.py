"""Making an export of what a session holds."""

from collections.abc import Callable

from gbnf_lab.export.formats import Format
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.models import Models
from gbnf_lab.storage.conversations import Conversation
lazy from gbnf_lab.session.exports import export_run, export_setup
lazy from gbnf_lab.session.outcome import RunOutcome


class Exporting:
    """The command that makes an export."""

    def __init__(self, context: SessionContext, models: Models) -> None:
        self._context = context
        self._state = context.state
        self._models = models

    def export(self, kind: Format, then: Callable[[str], object]) -> None:
        """The selected reply as a page, or else the set-up that trying the prompt would run."""
        state, server = self._state, self._models.options.server
        work, case = Conversation(state.preset, state.turns), state.case
        if kind is Format.HTML:
            branch = state.require_branch()
            self._context.chores.submit(lambda: export_run(RunOutcome.of(branch)), then)
        elif kind is Format.GBNF:
            self._context.chores.submit(lambda: export_setup(kind, work, case, None, server), then)
        else:
            self._context.with_model(
                "exporting", lambda runner, _: export_setup(kind, work, case, runner, server), then
            )
