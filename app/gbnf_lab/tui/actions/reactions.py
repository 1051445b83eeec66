"""What the screen does when the session tells or asks something."""

from typing import assert_never

from gbnf_lab.doctor.finding import Rank
from gbnf_lab.session.core import events
from gbnf_lab.session.core.events import FileKind
from gbnf_lab.session.core.turns import RunKind, RunOrder
from gbnf_lab.session.core.workers import nothing
from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.dialogs.picker import PickerEntry
from gbnf_lab.tui.panes.base import line

SAVE_QUESTIONS = {
    FileKind.PRESET: (
        "Save as a preset",
        "A preset keeps the prompt, the settings, the examples and the cases with the grammar.",
    ),
    FileKind.GRAMMAR: ("Save the grammar", ""),
    FileKind.REQUEST: ("Save the request", "Its body, with your changes, as an app would send it."),
    FileKind.CONVERSATION: ("Save the conversation", ""),
}


class Reactions(Actions):
    """The screen's answer to each event of the session."""

    def react(self, event: events.Event) -> None:
        match event:
            case events.Notice(text):
                self.tell(text)
            case events.Failure(error):
                self.read(error.title, line(error.message))
            case events.Opened():
                self.workspace.start_afresh()
            case events.RunStarted(order):
                self._started(order)
            case events.RunEnded(order):
                self._ended(order)
            case events.ComparisonReady():
                self.workspace.show("compare", focus=True)
            case events.Unfixable(problem):
                self.host.go_to(problem.span.start)
                self.tell(f"This has no one-key fix. {problem.message}")
            case events.FixQuestion():
                self._ask_to_keep(event)
            case events.PathQuestion(kind, suggestion, answer):
                title, about = SAVE_QUESTIONS[kind]
                self.ask_path(title, answer, suggestion, about)
            case events.ReplaceQuestion(path, proceed):
                about = f"{path} holds something that is not open here."
                self.confirm("Replace the file?", about, "Replace it", proceed)
            case events.UnsavedQuestion(unsaved, keep, save, discard):
                entries = [
                    PickerEntry("Keep it for later", keep, "offered at the next start"),
                    PickerEntry("Save it first", save),
                    PickerEntry("Discard it", discard),
                ]
                self.choose("Unsaved work", entries, f"Not in any file: {', '.join(unsaved)}.")
            case _:
                assert_never(event)

    def _started(self, order: RunOrder) -> None:
        if order.kind is RunKind.FIX:
            self.workspace.show("compare", focus=True)  # Where the key that undoes it works.
        elif order.kind is not RunKind.LIVE:
            self.workspace.show("reply")

    def _ended(self, order: RunOrder) -> None:
        inspector, findings = self.workspace.inspector, self.state.findings
        stays = order.kind in (RunKind.LIVE, RunKind.FIX) or order.plan.pause_after is not None
        if self.state.failure or (not stays and findings and findings[0].rank < Rank.DOUBT):
            inspector.turn_to("findings")
            self.host.catch_up()
            self.host.light(findings[0].spans, self.state.gbnf)
        elif not stays and inspector.current in ("findings", "odds", "compare"):
            inspector.turn_to("token")

    def _ask_to_keep(self, question: events.FixQuestion) -> None:
        entries = [PickerEntry("Keep it", question.keep), PickerEntry("Leave it", nothing)]
        about = f"On the cases: {question.effect}."
        if not question.recommended:
            entries.reverse()
            about += " It is not recommended."
        self.choose(question.title, entries, about)
