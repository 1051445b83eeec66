"""A grammar as its engine is given it, and the way back to what the user wrote."""

import re
from collections.abc import Iterable

from gbnf_lab.grammar.diagnostics import Edit, GrammarError, apply_edits, error
from gbnf_lab.grammar.syntax.nodes import Span

_IGNORED = re.compile(r"\A\ufeff|\r(?=\n)")
_SURROGATE = re.compile("[\ud800-\udfff]")


class EngineSource:
    """A source for an engine: `text` has the edits, no byte order mark, and plain line feeds."""

    def __init__(self, source: str, edits: Iterable[Edit] = ()) -> None:
        self._source = source
        if broken := _SURROGATE.search(source):
            raise self.error_at("encoding", Span(*broken.span()), "This is not valid Unicode.")
        ignored = (Edit(Span(*found.span()), "") for found in _IGNORED.finditer(source))
        self._edits = sorted([*ignored, *edits], key=lambda edit: edit.span)
        self.text = apply_edits(source, self._edits)

    def original(self, offset: int) -> int:
        """An offset into `text`, as one into the source."""
        for edit in self._edits:
            start, end = edit.span
            if offset < start + len(edit.text):
                return min(offset, start)
            offset += end - start - len(edit.text)
        return offset

    def error_at(self, code: str, span: Span, message: str) -> GrammarError:
        return GrammarError(self._source, [error(code, span, message)])
