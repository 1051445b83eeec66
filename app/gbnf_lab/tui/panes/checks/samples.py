"""Random texts of the grammar's language."""

from collections.abc import Iterator

from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import one_line, shorten
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import FAINT, ListPage, ListRow, line, note


class SamplesPage(ListPage):
    """A row for each sample."""

    BINDINGS = bindings("samples")
    hint = "{keep-accept} keep as accept  {keep-reject} keep as reject  {more-samples} more"

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return (state.samples,)

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        if isinstance(state.samples, str):
            yield note(state.samples)
            return
        for text in state.samples:
            yield ListRow(line(shorten(one_line(text), 300) or ("(the empty text)", FAINT)), text)
