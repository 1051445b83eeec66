"""Commands on examples and samples."""

from dataclasses import replace
from functools import partial

from gbnf_lab.errors import LabError
from gbnf_lab.storage.presets import Example
from gbnf_lab.tui.actions.base import Actions, Handlers
from gbnf_lab.tui.dialogs.picker import PickerEntry
from gbnf_lab.tui.panes.base import ListPage


class CheckActions(Actions):
    """The commands of the Checks view."""

    def handlers(self) -> Handlers:
        return {
            "add-example": self._ask_example,
            "edit-example": self._ask_edit,
            "flip-example": self._flip,
            "delete-example": self._ask_delete,
            "keep-accept": partial(self._keep_sample, accept=True),
            "keep-reject": partial(self._keep_sample, accept=False),
            "more-samples": self._more_samples,
            "infer": self._ask_samples,
        }

    def _ask_example(self) -> None:
        self.workspace.show("examples", focus=True)
        key = self.host.keymap.label("flip-example")
        about = f"A text that should match. {key} then makes it one to reject."
        self.ask("Add an example", self._take_example, about=about, lines=True)

    def _take_example(self, text: str) -> None:
        lines = [one for one in text.splitlines() if one.strip()]
        if len(lines) < 2:
            self._add(text)
            return
        entries = [
            PickerEntry(f"{len(lines)} examples, one to a line", partial(self._add, *lines)),
            PickerEntry("One example", partial(self._add, text)),
        ]
        self.choose("Add examples", entries, "The text has several lines.")

    def _add(self, *texts: str) -> None:
        self.session.editor.add_examples(*map(Example, texts))
        if isinstance(page := self.workspace.checks.page, ListPage):
            page.select(len(self.state.preset.examples) - 1)

    def _ask_edit(self) -> None:
        example = self._selected_example()

        def put(text: str) -> None:
            self.session.editor.replace_example(example, replace(example, text=text))

        self.ask("Edit the example", put, example.text, lines=True)

    def _flip(self) -> None:
        example = self._selected_example()
        self.session.editor.replace_example(example, replace(example, accept=not example.accept))

    def _ask_delete(self) -> None:
        example = self._selected_example()
        delete = partial(self.session.editor.replace_example, example)
        self.confirm("Delete this example?", example.text[:300] or "(empty)", "Delete it", delete)

    def _keep_sample(self, *, accept: bool) -> None:
        if not isinstance(text := self._selected(), str):
            raise LabError("No sample is selected", "Select one under Samples.")
        self.session.editor.add_examples(Example(text, accept))
        self.tell(f"Kept as an example to {'accept' if accept else 'reject'}.")

    def _more_samples(self) -> None:
        self.workspace.show("samples", focus=True)
        self.session.reviewing.next_samples()

    def _ask_samples(self) -> None:
        about = "Paste outputs as they should be: lines, table rows or JSON values."
        self.ask("Infer a grammar", self.session.opening.infer, about=about, lines=True)

    def _selected(self) -> object:
        page = self.workspace.checks.page
        return page.item if isinstance(page, ListPage) else None

    def _selected_example(self) -> Example:
        index, examples = self._selected(), self.state.preset.examples
        if not isinstance(index, int) or index >= len(examples):
            raise LabError("No example is selected", "Select one under Examples.")
        return examples[index]
