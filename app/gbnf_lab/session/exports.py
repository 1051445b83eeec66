"""Exports, as every front end asks for them."""

from gbnf_lab.export.formats import Format
from gbnf_lab.export.page import export_page
from gbnf_lab.export.programs import export_program
from gbnf_lab.session.core.turns import request_to_retry
from gbnf_lab.session.outcome import RunOutcome
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.conversations import Conversation
lazy from gbnf_lab.generation.runner import Runner


def export_run(outcome: RunOutcome) -> str:
    return export_page(outcome.branch, [(one.code, one.message) for one in outcome.findings])


def export_setup(
    kind: Format, work: Conversation, case: Case | None, runner: Runner | None, server: str | None
) -> str:
    """The last turn's request, as a program. The case gives its placeholders their defaults."""
    request = request_to_retry(work.preset.request, work.turns)
    return export_program(kind, request, runner, server, dict(case.variables) if case else None)
