"""Adding, changing and removing examples."""

from dataclasses import replace
from functools import partial

from gbnf_lab.errors import LabError
from gbnf_lab.storage.presets import Example
from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.panes.base import ListPage


class Examples(Actions):
    def add(self) -> None:
        self.lab.action_page("examples")
        about = (
            f"A text that should match. {self.lab.key('flip-example')} then makes it one to reject."
        )
        self.ask(
            "Add an example", lambda text: self._append(Example(text)), about=about, lines=True
        )

    def edit(self, index: int) -> None:
        example = self.state.preset.examples[index]

        def put(text: str) -> None:
            self._swap(example, replace(example, text=text))

        self.ask("Edit the example", put, example.text, lines=True)

    def flip(self) -> None:
        example = self._selected_example()
        self._swap(example, replace(example, accept=not example.accept))

    def delete(self) -> None:
        example = self._selected_example()
        self.confirm(
            "Delete this example?",
            example.text[:300] or "(empty)",
            "Delete it",
            partial(self._swap, example),
        )

    def keep(self, *, accept: bool) -> None:
        if not isinstance(text := self._selected(), str):
            raise LabError("No sample is selected", "Select one under Samples.")
        self._append(Example(text, accept))
        self.lab.tell(f"Kept as an example to {'accept' if accept else 'reject'}.")

    def _selected(self) -> object:
        page = self.lab.checks.page
        return page.row.item if isinstance(page, ListPage) and page.row else None

    def _selected_example(self) -> Example:
        if not isinstance(index := self._selected(), int):
            raise LabError("No example is selected", "Select one under Examples.")
        return self.state.preset.examples[index]

    def _append(self, example: Example) -> None:
        others = (one for one in self.state.preset.examples if one.text != example.text)
        self.change(examples=(*others, example))

    def _swap(self, old: Example, *new: Example) -> None:
        examples = self.state.preset.examples
        self.change(
            examples=tuple(kept for one in examples for kept in (new if one is old else [one]))
        )
