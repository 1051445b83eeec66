"""The main screen, which wires a session to the panes and the keys."""

import gc
from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.message import Message
from textual.screen import Screen

from gbnf_lab.constraints.protocol import spans_of
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.session.core.events import Event
from gbnf_lab.session.core.workers import Loader, nothing
from gbnf_lab.session.session import TICK_SECONDS, Session
from gbnf_lab.session.traffic import TrafficLog
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.settings import Settings
from gbnf_lab.tui.actions.base import ActionContext
from gbnf_lab.tui.actions.checks import CheckActions
from gbnf_lab.tui.actions.editing import EditingActions
from gbnf_lab.tui.actions.files import FileActions
from gbnf_lab.tui.actions.help import HelpActions
from gbnf_lab.tui.actions.reactions import Reactions
from gbnf_lab.tui.actions.replies import ReplyActions
from gbnf_lab.tui.actions.settings import SettingActions
from gbnf_lab.tui.commands import ANYWHERE, Keymap, bindings
from gbnf_lab.tui.frames import Frames
from gbnf_lab.tui.panes.bars import KeyBar, TopBar
from gbnf_lab.tui.workspace import Workspace


class ResultsReady(Message):
    """The session's background work has something for the screen's thread."""


class LabScreen(Screen[None]):
    """The one screen: a bar at each end, and the workspace between them."""

    BINDINGS = bindings(ANYWHERE)
    AUTO_FOCUS = ""

    def __init__(
        self, start: Conversation, settings: Settings, loader: Loader, traffic: TrafficLog | None
    ) -> None:
        super().__init__(id="_default")
        self.session = Session(start, settings, self._react, loader, self._wake)
        self.state = self.session.state
        self.state.traffic = traffic
        self.keymap = Keymap(settings.keys)
        self.workspace = Workspace(self.state)
        self._top_bar, self._key_bar = TopBar(), KeyBar()
        context = ActionContext(self, self.workspace)
        self._reactions, self._files = Reactions(context), FileActions(context)
        families = ReplyActions, EditingActions, CheckActions, SettingActions, HelpActions
        self.handlers = self._files.handlers()
        for family in families:
            self.handlers |= family(context).handlers()
        self._in_editors = start.preset.grammar.text, start.preset.prompt
        self._lit_step: object = None
        self._hinted: object = None
        self.frames = Frames(self, self.session, self.workspace, self._top_bar)

    def compose(self) -> ComposeResult:
        yield self._top_bar
        yield self.workspace
        yield self._key_bar

    def on_mount(self) -> None:
        workspace = self.workspace
        starts = {"checks": workspace.grammar, "traffic": workspace.traffic}
        workspace.focus_on(starts.get(workspace.view, workspace.prompt))
        self.catch_up()
        self.call_after_refresh(self._start)

    def _start(self) -> None:
        """After the first paint, which none of this may delay."""
        gc.enable()
        self.attempt(self.session.models.load)
        self.attempt(lambda: self._files.offer_drafts(asked=False))
        self.set_interval(TICK_SECONDS, self._tick)

    def on_unmount(self) -> None:
        self._read_editors()
        self.session.close()

    def attempt(self, action: Callable[[], object]) -> None:
        """Runs a command of the session on what the editors hold, and shows what it changed."""
        if self.is_attached:
            self._read_editors()
            self.session.perform(action)
            self.catch_up()

    def catch_up(self) -> None:
        """Brings every pane up to date with the session."""
        if not self.is_attached:
            return
        state, workspace = self.state, self.workspace
        if (texts := (state.preset.grammar.text, state.preset.prompt)) != self._in_editors:
            self._in_editors = texts
            workspace.grammar.change_to(texts[0])
            workspace.prompt.change_to(texts[1])
        sampling = workspace.view == "checks" and workspace.checks.current == "samples"
        self.session.reviewing.want_samples(sampling)
        workspace.follow_cursor()
        workspace.catch_up()
        if (place := (self.focused, workspace.view)) != self._hinted:
            self._hinted = place
            workspace.show_hints(self.keymap)
        if state.step is not self._lit_step:
            self._lit_step, typing = state.step, state.live and workspace.grammar.has_focus
            self.light(
                spans_of(state.step.matched) if state.step and not typing else (), state.gbnf
            )
        self._top_bar.views, self._top_bar.view = workspace.view_labels, workspace.view
        self._top_bar.catch_up(state)
        self._key_bar.catch_up(state)
        self.frames.follow_run()

    def light(self, spans: Sequence[Span], source: str) -> None:
        self.workspace.light(spans, source)

    def go_to(self, offset: int) -> None:
        self.workspace.focus_on(self.workspace.grammar)
        self.workspace.grammar.go_to(offset)

    def action_command(self, name: str) -> None:
        self.attempt(self.handlers[name])

    def action_page(self, name: str) -> None:
        self.attempt(lambda: self.workspace.show(name, focus=True))

    def on_results_ready(self) -> None:
        self.attempt(self.session.handle_results)

    def on_text_area_changed(self) -> None:
        self.attempt(nothing)

    def on_text_area_selection_changed(self) -> None:
        self.workspace.follow_cursor()
        self.workspace.output.catch_up(self.state)
        if self.workspace.view == "diagram":
            self.workspace.diagram.catch_up(self.state)

    def on_descendant_focus(self) -> None:
        self.attempt(nothing)

    def on_resize(self) -> None:
        self.attempt(nothing)

    def _read_editors(self) -> None:
        """Change messages trail the keys, so anything that uses the preset reads them first."""
        texts = self.workspace.grammar.source, self.workspace.prompt.source
        if texts != self._in_editors:
            self._in_editors = texts
            self.session.editor.set_grammar(texts[0])
            self.session.editor.change(prompt=texts[1])
            self.light((), "")

    def _react(self, event: Event) -> None:
        self._reactions.react(event)

    def _wake(self) -> None:
        self.post_message(ResultsReady())

    def _tick(self) -> None:
        self.attempt(self.session.tick)
