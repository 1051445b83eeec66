"""Problems in a source text, and the edits that fix them. Shared by all dialects."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from gbnf_lab.errors import CheckError
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import inert, shorten


class Severity(StrEnum):
    """How much a diagnostic matters."""

    ERROR = "error"  # The engine refuses the grammar.
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True, slots=True)
class Edit:
    """A text that replaces a span of the source."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Fix:
    """The edits that together answer one problem."""

    title: str
    edits: tuple[Edit, ...]
    sure: bool = True  # If not, it is a guess at what the author meant.

    def as_guess(self) -> Fix:
        return Fix(self.title, self.edits, sure=False)


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A problem at one place in a source."""

    severity: Severity
    code: str
    span: Span
    message: str
    fix: Fix | None = None
    pointer: str | None = None  # A JSON pointer into the schema, such as "#/properties/id".
    tool: str | None = None  # The tool that the schema belongs to.
    engines: tuple[str, ...] = ()  # Those that it concerns, where it does not concern all.


def error(code: str, span: Span, message: str, fix: Fix | None = None) -> Diagnostic:
    return Diagnostic(Severity.ERROR, code, span, message, fix)


def warning(code: str, span: Span, message: str, fix: Fix | None = None) -> Diagnostic:
    return Diagnostic(Severity.WARNING, code, span, message, fix)


def excerpt(text: str) -> str:
    """Source text, made short and safe enough for a message."""
    return inert(shorten(" ".join(text[:200].splitlines()), 48))


def replace(span: Span, text: str, title: str = "", *, sure: bool = True) -> Fix:
    """A fix of one edit."""
    usual = f"Write {excerpt(text)}" if text.strip() else "Remove it"
    return Fix(title or usual, (Edit(span, text),), sure)


def guess(span: Span, text: str, title: str = "") -> Fix:
    """A fix of one edit that is only what the author probably meant."""
    return replace(span, text, title, sure=False)


def renaming(spans: Iterable[Span], name: str) -> Fix:
    return Fix(f"Rename to {name}", tuple(Edit(span, name) for span in spans))


def insertion(offset: int, text: str) -> Edit:
    return Edit(Span(offset, offset), text)


class GrammarError(CheckError):
    """A grammar that cannot be used. `diagnostics` point into `source`."""

    def __init__(self, source: str, diagnostics: Iterable[Diagnostic]) -> None:
        self.source = source
        self.diagnostics = tuple(diagnostics)
        first = self.diagnostics[0]
        line, column = locate(source, first.span.start)
        super().__init__(
            "The grammar does not load", f"line {line}, column {column}: {first.message}"
        )


def locate(source: str, offset: int) -> tuple[int, int]:
    """Line and column, both from 1."""
    return source.count("\n", 0, offset) + 1, offset - source.rfind("\n", 0, offset)


def apply_edits(source: str, edits: Iterable[Edit]) -> str:
    """Applies edits that do not overlap. Insertions at one place keep their order."""
    parts: list[str] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        parts += source[done : edit.span.start], edit.text
        done = edit.span.end
    return "".join(parts) + source[done:]


def compatible_fixes(fixes: Iterable[Fix]) -> tuple[list[Fix], list[Edit]]:
    """The fixes whose edits do not touch those of an earlier one, and all their edits."""
    chosen = []
    edits: list[Edit] = []

    def touches(span: Span) -> bool:
        index = bisect_left(edits, span, key=lambda edit: edit.span)
        near = edits[max(index - 1, 0) : index + 1]
        return any(edit.span.start <= span.end and span.start <= edit.span.end for edit in near)

    for fix in fixes:
        if not any(touches(edit.span) for edit in fix.edits):
            chosen.append(fix)
            for edit in fix.edits:
                insort(edits, edit, key=lambda edit: edit.span)
    return chosen, edits
