"""Opening, saving and exporting, and choosing a model."""

from functools import partial
from pathlib import Path

from textual.content import Content

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.errors import LabError
from gbnf_lab.export.formats import Format
from gbnf_lab.session.core.events import FileKind
from gbnf_lab.session.core.workers import nothing
from gbnf_lab.session.files.opening import LeftDraft
from gbnf_lab.storage import library
from gbnf_lab.storage.presets import load_preset
from gbnf_lab.text import file_size, plural, shorten
from gbnf_lab.tui.actions.base import Actions, Handlers
from gbnf_lab.tui.dialogs.picker import PickerEntry
from gbnf_lab.tui.panes.base import BAD, FAINT, line
lazy from gbnf_lab.models.catalogue.default import CONVERTIBLE
lazy from gbnf_lab.models.catalogue.discover import FoundModel


class FileActions(Actions):
    """The commands on files and models."""

    def handlers(self) -> Handlers:
        saving = self.session.saving
        return {
            "presets": partial(self.session.opening.find_presets, self._pick_preset),
            "new": self._pick_dialect,
            "open": self._ask_file,
            "recover": partial(self.offer_drafts, asked=True),
            "save": saving.save,
            "save-preset": partial(saving.save_as, FileKind.PRESET),
            "save-grammar": partial(saving.save_as, FileKind.GRAMMAR),
            "save-chat": partial(saving.save_as, FileKind.CONVERSATION),
            "export": self._pick_format,
            "models": partial(self.session.models.discover, self._pick_model),
            "quit": lambda: self.session.opening.quit(self.workspace.app.exit),
        }

    def offer_drafts(self, *, asked: bool) -> None:
        opening = self.session.opening

        def offer(found: list[LeftDraft]) -> None:
            entries = [
                PickerEntry(
                    f"Recover {shorten(left.name, 30)}",
                    partial(opening.recover, left),
                    f"{left.saved_at:%Y-%m-%d %H:%M}, {plural(left.turns, 'turn')}",
                )
                for left in found
            ]
            later = PickerEntry("Not now", nothing, "they are kept")
            discard = PickerEntry("Discard all of these", partial(opening.discard, found))
            if found:
                about = "An earlier start left this behind."
                self.choose("Unsaved work", [*entries, later, discard], about)
            elif asked:
                self.tell("There is no unsaved work to recover.")

        opening.find_drafts(offer)

    def _pick_preset(self, found: list[tuple[library.PresetEntry, str]]) -> None:
        entries = [
            PickerEntry(
                entry.key,
                partial(self.session.opening.open, str(entry.path)),
                "" if entry.origin == "bundled" else entry.origin,
                partial(_preview, entry.path),
                about,
            )
            for entry, about in found
        ]
        self.choose("Presets", entries)

    def _pick_dialect(self) -> None:
        new = self.session.opening.new
        entries = [PickerEntry(dialect.label, partial(new, dialect)) for dialect in Dialect]
        self.choose("New grammar", entries, "In which language?")

    def _ask_file(self) -> None:
        about = "A grammar, schema, tool list, request, server log, preset or conversation."
        self.ask_path("Open", lambda path: self.session.opening.open(str(path)), about=about)

    def _pick_format(self) -> None:
        export = self.session.exporting.export
        entries = [
            PickerEntry(
                kind.label, partial(export, kind, partial(self._deliver, kind)), kind.suffix
            )
            for kind in Format
        ]
        self.choose("Export", entries, "The set-up in the editors, or the selected run.")

    def _deliver(self, kind: Format, text: str) -> None:
        saving = self.session.saving

        def copy() -> None:
            self.workspace.app.copy_to_clipboard(text)
            self.tell("Copied.")

        def ask_path() -> None:
            write = partial(saving.export_to, text=text)
            self.ask_path(f"Export: {kind.label}", write, saving.suggest(kind.suffix))

        entries = [PickerEntry("Write a file…", ask_path), PickerEntry("Copy it", copy)]
        self.choose(kind.label, entries, "Where should it go?")

    def _pick_model(self, found: list[FoundModel]) -> None:
        switch = self.session.models.switch
        entries = [
            PickerEntry(
                model.name,
                partial(switch, str(model.path)),
                f"{file_size(model.size)}  {model.quantisation}  "
                f"context {model.context or '?'}  {model.source}",
            )
            for model in found
        ]
        entries += [
            PickerEntry(
                model.name,
                partial(switch, model.name),
                f"downloads {file_size(model.download_size)}",
            )
            for model in CONVERTIBLE
            if not model.path.exists()
        ]
        about = "A GGUF file, owner/repo[:quant] on huggingface.co, or a server's URL."
        other = partial(self.ask, "Load a model", switch, about=about)
        self.choose("Models", [*entries, PickerEntry("Another…", other, "file, hub or server")])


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
