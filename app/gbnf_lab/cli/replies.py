"""A reply on the terminal as it grows, and then what the doctor makes of it."""

from gbnf_lab.cli import console
from gbnf_lab.doctor.summary import describe_timing, summarise
from gbnf_lab.generation.reply import settled
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, Step, StopReason
from gbnf_lab.session.outcome import RunOutcome


class ReplyPrinter:
    """The printer of a reply's text as it settles, so that no part of a stop string shows."""

    def __init__(self, request: Request, *, silent: bool) -> None:
        self._request = request
        self._silent = silent
        self._reply = self._printed = ""

    def show(self, step: Step) -> None:
        # What an application gets from its server is only known once the server has parsed it.
        if not (self._silent or self._request.original):
            self._reply += step.text
            self._print(self._request.prefill + settled(self._reply, self._request.sampling.stop))

    def finish(self, branch: Branch) -> None:
        if not self._silent and (branch.steps or branch.text):
            self._print(branch.text.removesuffix("\n") + "\n")

    def _print(self, text: str) -> None:
        if len(text) > len(self._printed):
            console.result(text[len(self._printed) :], end="")
            self._printed = text


def show_outcome(outcome: RunOutcome) -> int:
    """Prints the summary and the findings, and gives the exit status."""
    branch, grammar = outcome.branch, outcome.branch.request.grammar
    if branch.notice:
        console.say(branch.notice, "note")
    console.say(summarise(branch) + (f" · {describe_timing(branch)}" if branch.steps else ""))
    for finding in outcome.findings:
        remedy = finding.remedy
        fix = f"\n  fix: {remedy.title}. {remedy.caveat}".rstrip(". ") if remedy else ""
        is_placed = finding.spans and grammar and grammar.text == branch.gbnf
        place = "\n" + console.excerpt(branch.gbnf, finding.spans[0]) if is_placed else ""
        console.say(finding.message + place + fix, finding.code)
    if branch.stop_reason is StopReason.CANCELLED:
        return console.INTERRUPTED
    return 0 if outcome.succeeded else 1
