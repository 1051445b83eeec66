"""Opening presets, files and drafts, and leaving what is open without losing it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.content import Content

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.errors import LabError
from gbnf_lab.session.documents import Documents, Stamp
from gbnf_lab.storage import drafts, library
from gbnf_lab.storage.conversations import Conversation, is_conversation, load_conversation
from gbnf_lab.storage.presets import Preset, load_preset
from gbnf_lab.text import plural, shorten
from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.actions.running import when_idle
from gbnf_lab.tui.dialogs.picker import Choice
from gbnf_lab.tui.panes.base import BAD, FAINT, line

WATCH_SECONDS = 0.5


class Opening(Actions):
    _reported: dict[Path, Stamp] | None = None

    def start(self) -> None:
        self.lab.set_interval(WATCH_SECONDS, self._watch)
        self.lab.attempt(partial(self.offer_drafts, asked=False))

    def pick_preset(self) -> None:
        choices = [
            Choice(
                entry.key,
                partial(self.open_file, entry.path),
                "" if entry.origin == "bundled" else entry.origin,
                partial(_preview, entry.path),
                entry.about(),
            )
            for entry in library.entries()
        ]
        self.choose("Presets", choices)

    def pick_new(self) -> None:
        def start(dialect: Dialect) -> None:
            preset = library.starter(dialect)
            self._leave(partial(self._show, Conversation(preset), Documents(preset)))

        choices = [Choice(dialect.label, partial(start, dialect)) for dialect in Dialect]
        self.choose("New grammar", choices, "In which language?")

    def ask_file(self) -> None:
        self.ask_path(
            "Open",
            self.open_file,
            about="A grammar, a preset (.yaml) or a conversation (.chat.json).",
        )

    def open_file(self, path: Path) -> None:
        opened = (
            load_conversation(path)
            if is_conversation(path)
            else Conversation(library.open_target(str(path)))
        )
        if opened.preset.grammar_file and not opened.preset.path:
            self._leave(partial(self.open_grammar, opened.preset))
        else:
            self._leave(partial(self._show, opened, Documents(opened.preset, opened.path)))

    def open_grammar(self, opened: Preset) -> None:
        """The prompt, the settings and the chat stay, so each turn can have its own grammar."""
        self.change(
            name=opened.name,
            description="",
            grammar=opened.grammar,
            grammar_file=opened.grammar_file,
            path=None,
            examples=(),
        )
        self.state.problems = None
        self.lab.saving.documents = Documents(self.state.preset)
        self.lab.show_side("grammar")

    def offer_drafts(self, *, asked: bool) -> None:
        choices, found = [], []
        for draft in drafts.orphans():
            try:
                conversation = draft.load()
                about = (
                    f"{draft.saved_at:%Y-%m-%d %H:%M}, {plural(len(conversation.turns), 'turn')}"
                )
                name = f"Recover {shorten(conversation.preset.name, 30)}"
                choices.append(
                    Choice(name, partial(self._leave, partial(self._recover, draft)), about)
                )
                found.append(draft)
            except LabError as error:
                self.lab.tell(str(error))
            draft.release()
        if choices:
            discard = Choice("Discard all of these", partial(self._discard, found))
            later = Choice("Not now", lambda: None, "they are kept")
            self.choose(
                "Unsaved work", [*choices, later, discard], "An earlier start left this behind."
            )
        elif asked:
            self.lab.tell("There is no unsaved work to recover.")

    def quit(self) -> None:
        self._leave(self._exit)

    def _exit(self) -> None:
        self.lab.drafting.forget()
        self.lab.app.exit()

    def _leave(self, then: Callable[[], object]) -> None:
        saving = self.lab.saving
        if not (unsaved := saving.unsaved()):
            then()
            return

        def set_aside() -> None:
            self.lab.drafting.set_aside()
            then()

        choices = [
            Choice("Keep it for later", set_aside, "offered at the next start"),
            Choice("Save it first", partial(saving.save_all, then)),
            Choice("Discard it", then),
        ]
        self.choose("Unsaved work", choices, f"Not in any file: {', '.join(unsaved)}.")

    @when_idle
    def _show(self, conversation: Conversation, documents: Documents) -> None:
        lab, state = self.lab, self.state
        lab.grammar.open(conversation.preset.grammar.text)
        lab.prompt.open(conversation.preset.prompt)
        state.problems = state.review = None
        state.odds = None
        lab.set_preset(conversation.preset)
        lab.saving.documents, lab.saving.saved_turns = documents, conversation.turns
        lab.chatting.show(conversation.turns)

    def _recover(self, draft: drafts.Draft) -> None:
        if not draft.claim():
            raise LabError("Already recovered", "Another running copy has taken this work.")
        conversation = draft.load()
        blank = Preset(path=conversation.preset.path, grammar_file=conversation.preset.grammar_file)
        self._show(conversation, Documents(blank, seen=False))
        self.lab.drafting.take_over(draft)

    @staticmethod
    def _discard(found: list[drafts.Draft]) -> None:
        for draft in found:
            if draft.claim():
                draft.discard()

    def _watch(self) -> None:
        changed = self.lab.saving.documents.changed_on_disk()
        if changed and changed != self._reported:
            self._reported = changed
            self.lab.attempt(partial(self._reload, next(iter(changed)).name))

    def _reload(self, name: str) -> None:
        try:
            preset = self.lab.saving.documents.reload(self.state.preset)
        except LabError as error:
            self.lab.tell(f"{name} changed on disk. {error}")
            return
        if preset:
            self.lab.set_preset(preset)
        self.lab.tell(
            f"Reloaded {name}." if preset else f"{name} changed on disk. Your edits are kept."
        )


def _preview(path: Path) -> Content:
    try:
        preset = load_preset(path)
    except LabError as error:
        return line((str(error), BAD))
    return line(
        (f"{preset.name}\n", "bold"),
        f"{preset.description}\n\n",
        (f"{preset.grammar.dialect.label}\n", FAINT),
        f"{shorten(preset.grammar.text.strip(), 800)}\n\n",
        (f"Prompt ({preset.mode})\n", FAINT),
        shorten(preset.prompt, 400),
    )
