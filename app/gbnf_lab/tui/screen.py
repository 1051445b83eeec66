"""The main screen. It lays out the panes and wires them to the actions."""

from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget

from gbnf_lab.errors import LabError
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.session.worker import Loader, ModelWorker
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.presets import Preset
from gbnf_lab.storage.settings import Settings
from gbnf_lab.text import inert
from gbnf_lab.tui import actions
from gbnf_lab.tui.commands import ANYWHERE, COMMANDS, bindings, key_label
from gbnf_lab.tui.dialogs.reader import Reader
from gbnf_lab.tui.panes.bars import KeyBar, StatusBar
from gbnf_lab.tui.panes.base import View, line
from gbnf_lab.tui.panes.decks import checks_deck, inspector_deck
from gbnf_lab.tui.panes.editor import Editor
from gbnf_lab.tui.panes.grammar import GrammarPane
from gbnf_lab.tui.panes.output import Output
from gbnf_lab.tui.panes.pressure import Pressure
from gbnf_lab.tui.panes.prompt import PromptPane
from gbnf_lab.tui.state import State

NARROW_WIDTH, NARROW_HEIGHT = 100, 26


class Delivery(Message):
    """A background thread's result, to be handled on the screen's."""

    def __init__(self, handle: Callable[[], object]) -> None:
        super().__init__()
        self.handle = handle


class LabScreen(Screen[None]):
    BINDINGS = bindings(ANYWHERE)
    AUTO_FOCUS = "#prompt"

    def __init__(self, start: Conversation, settings: Settings, loader: Loader) -> None:
        super().__init__(id="_default")
        self.state: State = State(start.preset, start.turns, turn=max(len(start.turns) - 1, 0))
        self.side = "grammar" if start.preset.grammar_file and not start.preset.path else "output"
        self._keys = {name: command.key for name, command in COMMANDS.items()} | settings.keys

        self.grammar = GrammarPane(start.preset.grammar.text)
        self.prompt = PromptPane(start.preset.prompt)
        self.output, self.pressure = Output(), Pressure()
        self.checks, self.inspector = checks_deck(), inspector_deck()
        self.status, self._key_bar = StatusBar(), KeyBar()

        self.worker = ModelWorker(self.deliver, loader)
        self.chatting: actions.Chatting = actions.Chatting(self)
        self.drafting: actions.Drafting = actions.Drafting(self)
        self.editing: actions.Editing = actions.Editing(self)
        self.examples: actions.Examples = actions.Examples(self)
        self.exporting: actions.Exporting = actions.Exporting(self)
        self.fixing: actions.Fixing = actions.Fixing(self)
        self.helping: actions.Helping = actions.Helping(self)
        self.inspecting: actions.Inspecting = actions.Inspecting(self)
        self.models: actions.Models = actions.Models(self, settings)
        self.opening: actions.Opening = actions.Opening(self)
        self.reviewing: actions.Reviewing = actions.Reviewing(self)
        self.running: actions.Running = actions.Running(self)
        self.saving: actions.Saving = actions.Saving(self, start.path)
        self.settings: actions.Settings = actions.Settings(self)

    def compose(self) -> ComposeResult:
        yield self.status
        with Container(id="panes"):
            yield self.grammar
            with Vertical(id="output", classes="pane") as frame:
                frame.border_title = "Output"
                yield self.output
                yield self.pressure
            yield self.checks
            yield self.inspector
            yield self.prompt
        yield self._key_bar

    def on_mount(self) -> None:
        self._arrange()
        self.catch_up()
        self.call_after_refresh(self._start)

    def _start(self) -> None:
        """After the first paint, which none of this may delay."""
        if self.side == "grammar":
            self.grammar.focus()
        self.reviewing.schedule()
        self.models.load()
        self.opening.start()

    def on_unmount(self) -> None:
        self.drafting.close()
        self.reviewing.close()
        self.worker.close()

    def catch_up(self) -> None:
        """Brings every pane up to date with the state."""
        if not self.is_attached:
            return
        self.state.dirty = self.saving.documents.is_dirty(self.state.preset)
        views = self.grammar, self.prompt, self.output, self.pressure, self.checks, self.inspector
        for view in (*views, self.status, self._key_bar):
            view.catch_up(self.state)
        self.drafting.keep()

    def read_editors(self) -> None:
        """Change messages trail the keys, so anything that uses the preset reads it first."""
        self.editing.take(self.grammar.source, self.prompt.source)

    def set_preset(self, preset: Preset) -> None:
        self.grammar.change_to(preset.grammar.text)
        self.prompt.change_to(preset.prompt)
        self.state.preset = preset
        self.reviewing.schedule()

    def deliver(self, handle: Callable[[], object]) -> None:
        self.post_message(Delivery(handle))

    def on_delivery(self, delivery: Delivery) -> None:
        self.attempt(delivery.handle)

    def attempt(self, action: Callable[[], object]) -> None:
        """Every action runs through here, so that its error is a message and never a crash."""
        if not self.is_attached:
            return
        self.read_editors()
        try:
            action()
        except LabError as error:
            self.complain(error)
        except OSError as error:
            self.complain(LabError.of_system(error))
        self.catch_up()

    def complain(self, error: LabError) -> None:
        self.app.push_screen(Reader(error.title, line(error.message)))

    def tell(self, message: str) -> None:
        self.app.clear_notifications()
        self.notify(inert(message), markup=False, timeout=4)

    def has_key(self, command: str) -> bool:
        return bool(self._keys[command])

    def key(self, command: str) -> str:
        """The command's key as shown, or the way to it through the palette."""
        return key_label(self._keys[command]) or f"{self.key('palette')} {command}"

    def light(self, spans: Sequence[Span], source: str) -> None:
        """Lights spans of the GBNF, wherever that is showing."""
        converted = self.state.preset.grammar.dialect.is_converted and source != self.grammar.source
        editor = self.checks.page if converted else self.grammar
        if isinstance(editor, Editor):
            editor.mark("3 lit", [(span, "lit") for span in spans], source, reveal=True)

    def action_command(self, name: str) -> None:
        self.attempt(lambda: COMMANDS[name].run(self))

    def action_page(self, name: str) -> None:
        deck = self.checks if self.checks.has_page(name) else self.inspector
        self.show_side("grammar" if deck is self.checks else "output")
        deck.turn_to(name)
        self.set_focus(deck.page)

    def on_text_area_changed(self) -> None:
        self.attempt(lambda: None)

    def on_text_area_selection_changed(self) -> None:
        self.editing.follow_cursor()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        widget = event.widget
        for pane in self.query(".pane"):
            own = isinstance(widget, View) and pane in widget.ancestors_with_self
            hint = widget.hint if own and isinstance(widget, View) else ""
            pane.border_subtitle = line(
                hint.format_map({name: self.key(name) for name in COMMANDS})
            )
        self.editing.follow_cursor()

    @property
    def is_narrow(self) -> bool:
        return self.app.size.width < NARROW_WIDTH or self.app.size.height < NARROW_HEIGHT

    def on_resize(self) -> None:
        self._arrange()

    def show_side(self, side: str) -> None:
        if side != self.side or self.has_class("maximised"):
            self.side = side
            self.remove_class("maximised")
            self._arrange()

    def switch_side(self) -> None:
        on_grammar = self.side == "grammar" if self.is_narrow else self.focused is not self.output
        self.show_side("output" if on_grammar else "grammar")
        self.set_focus(self.output if on_grammar else self.grammar)

    def toggle_maximised(self) -> None:
        around: Sequence[object] = self.focused.ancestors_with_self if self.focused else ()
        for pane in self.query(".pane"):
            pane.set_class(pane in around, "chosen")
        self.set_class(bool(around) and not self.has_class("maximised"), "maximised")

    def _arrange(self) -> None:
        narrow = self.is_narrow
        classes = {
            "narrow": narrow,
            "grammar": self.side == "grammar",
            "output": self.side == "output",
        }
        self.update_classes({name: on and narrow for name, on in classes.items()})
        self.status.refresh()
        focused = self.focused
        if focused and not all(
            n.display for n in focused.ancestors_with_self if isinstance(n, Widget)
        ):
            self.set_focus(self.grammar if self.side == "grammar" else self.output)
