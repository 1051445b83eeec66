"""Random texts of the grammar's language."""

from collections.abc import Iterator

from gbnf_lab.text import one_line, shorten
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import FAINT, ListPage, Row, line, note
from gbnf_lab.tui.state import State


class SamplesPage(ListPage):
    BINDINGS = bindings("samples")
    hint = "{keep-accept} keep as accept  {keep-reject} keep as reject  {more-samples} more"

    def on_show(self) -> None:
        self.lab.reviewing.schedule()

    def inputs(self, state: State) -> tuple[object, ...]:
        return (state.samples,)

    def rows(self, state: State) -> Iterator[Row]:
        if isinstance(state.samples, str):
            yield note(state.samples)
            return
        for text in state.samples:
            yield Row(line(shorten(one_line(text), 300) or ("(the empty text)", FAINT)), text)
