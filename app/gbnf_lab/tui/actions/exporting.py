"""Exports, to a file or the clipboard."""

from functools import partial
from pathlib import Path

from gbnf_lab.export.formats import Format
from gbnf_lab.files import shortest_path, write_text
from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.dialogs.picker import Choice


class Exporting(Actions):
    def pick(self) -> None:
        choices = [Choice(kind.label, partial(self._export, kind), kind.suffix) for kind in Format]
        self.choose("Export", choices, "The set-up in the editors, or the selected run.")

    def _export(self, kind: Format) -> None:
        from gbnf_lab.export.programs import export_program
        from gbnf_lab.session.exports import export_run

        state, server = self.state, self.lab.models.options.server
        request = state.request
        deliver = partial(self._deliver, kind)
        if kind is Format.HTML:
            deliver(export_run(self.reply()))
        elif kind is Format.GBNF:
            deliver(export_program(kind, request, None, server))
        else:
            self.with_model(
                "exporting",
                lambda runner, _: export_program(kind, request, runner, server),
                deliver,
            )

    def _deliver(self, kind: Format, text: str) -> None:
        saving = self.lab.saving

        def write(path: Path) -> None:
            report = partial(self.lab.tell, f"Exported to {shortest_path(path)}.")
            saving.write([path], partial(write_text, path, text), report)

        def copy() -> None:
            self.lab.app.copy_to_clipboard(text)
            self.lab.tell("Copied.")

        to_file = partial(
            self.ask_path, f"Export: {kind.label}", write, saving.file_name(kind.suffix)
        )
        self.choose(
            kind.label,
            [Choice("Write a file…", to_file), Choice("Copy it", copy)],
            "Where should it go?",
        )
