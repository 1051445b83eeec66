"""One version of a file that the editor has open, and positions in it as the editor counts them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from lsprotocol import types
from pygls.workspace import TextDocument

from gbnf_lab.constraints.dialects import Dialect, Source, named_dialect, with_neighbours
from gbnf_lab.grammar.diagnostics import Diagnostic, Edit
from gbnf_lab.grammar.parsing.parser import Parsed, parse
from gbnf_lab.grammar.syntax.lexicon import LINE_BREAK
from gbnf_lab.grammar.syntax.nodes import Grammar, Span
from gbnf_lab.session.checking import check_source

_BY_LANGUAGE = {"jsonc": Dialect.JSON, **{dialect.value: dialect for dialect in Dialect}}


class OpenFile:
    """A text and its analyses. It finds its own lines, since pygls also ends one at U+2028."""

    def __init__(self, document: TextDocument) -> None:
        self.uri, self.version, self.text = document.uri, document.version, document.source
        self._path = Path(document.path)
        self.dialect = named_dialect(self._path) or _BY_LANGUAGE.get(
            document.language_id or "", Dialect.GBNF
        )
        self._units = document.position_codec.client_num_units
        breaks = list(LINE_BREAK.finditer(self.text))
        starts = [0, *(found.end() for found in breaks)]
        ends = [*(found.start() for found in breaks), len(self.text)]
        self.lines = list(map(Span, starts, ends, strict=False))

    @cached_property
    def source(self) -> Source:
        return with_neighbours(Source(self.text, self.dialect), self._path.parent)

    @cached_property
    def problems(self) -> list[Diagnostic]:
        found = check_source(self.source)
        # An editor sends every JSON file, and most were never meant to be schemas.
        return [] if any(one.code == "not-a-schema" for one in found) else found

    @cached_property
    def parsed(self) -> Parsed:
        """As much as can be made out. A file in another dialect has no rules."""
        return parse(self.text if self.dialect is Dialect.GBNF else "")

    @property
    def grammar(self) -> Grammar:
        return self.parsed.grammar

    def width(self, start: int, end: int) -> int:
        """The length of a stretch of the text in the editor's units."""
        text = self.text[start:end]
        return len(text) if text.isascii() else self._units(text)

    def position(self, offset: int) -> types.Position:
        line = bisect_right(self.lines, offset, key=lambda span: span.start) - 1
        return types.Position(line, self.width(self.lines[line].start, offset))

    def offset(self, position: types.Position) -> int:
        if position.line >= len(self.lines):
            return len(self.text)
        start, end = self.lines[position.line]
        offsets = range(start, end)
        return start + bisect_left(
            offsets, position.character, key=lambda at: self.width(start, at)
        )

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span.start), self.position(span.end))

    def text_edits(self, edits: Iterable[Edit]) -> list[types.TextEdit]:
        ordered = sorted(edits, key=lambda edit: edit.span)
        return [types.TextEdit(self.range(edit.span), edit.text) for edit in ordered]

    def workspace_edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        return types.WorkspaceEdit(changes={self.uri: self.text_edits(edits)})

    def replacement(self, text: str) -> list[Edit]:
        """The edits that make the whole file this text."""
        return [] if text == self.text else [Edit(Span(0, len(self.text)), text)]
