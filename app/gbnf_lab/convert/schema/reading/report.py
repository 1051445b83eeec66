"""Collects what a user should know about one schema's conversion, located in the document."""

from collections.abc import Iterator, Mapping
from typing import Any

from gbnf_lab.convert.documents.document import Document
from gbnf_lab.convert.documents.paths import JsonPath, pointer, shown_pointer
from gbnf_lab.convert.schema.reading.contents import FoundSchema, is_openapi
from gbnf_lab.convert.schema.reading.keywords import (
    ANNOTATIONS,
    FOREIGN,
    KEYWORDS,
    misspelt_keyword,
)
from gbnf_lab.convert.schema.reading.mistakes import respelling
from gbnf_lab.convert.schema.reading.neighbours import FoldedFile
from gbnf_lab.grammar.diagnostics import Diagnostic, Fix, GrammarError, Severity
from gbnf_lab.text import inert, nearest, quote, shorten

_MAX_SUGGESTIONS = 100  # Finding one is slow.


class SchemaReport:
    """The diagnostics of one schema. Paths start at the top of the document, as nodes' do."""

    def __init__(
        self, document: Document, found: FoundSchema, files: Mapping[str, FoldedFile]
    ) -> None:
        self.document = document
        self.found = found
        self._files = files
        self._warnings: dict[JsonPath, tuple[str, Fix | None]] = {}
        self._first_uses: dict[str, JsonPath] = {}

    def covers(self, path: JsonPath) -> bool:
        return path[: len(self.found.path)] == self.found.path

    def warn(self, path: JsonPath, reason: str, fix: Fix | None = None) -> None:
        """Notes that the keyword at the path is not enforced."""
        self._warnings.setdefault(path, (reason, fix))

    def ignored(self, path: JsonPath, schema: dict[str, Any]) -> None:
        """Notes a key of the schema that no draft from 4 on counts as a constraint."""
        key = str(path[-1])
        if is_openapi(schema):
            return
        if key in FOREIGN:
            self.warn(path, "it is not a constraint in drafts 4 to 2020-12")
        elif meant := self._meant(key, schema):
            reason = f"it is not a keyword, but seems to mean {quote(meant)}"
            self.warn(path, reason, self._respelling(path, meant))
        else:
            self._first_uses.setdefault(key, path)

    def error(
        self, path: JsonPath, code: str, predicate: str, fix: Fix | None = None
    ) -> GrammarError:
        found = self._diagnostic(Severity.ERROR, code, path, f"{predicate}.", fix)
        return GrammarError(self.document.text, [found])

    def warnings(self) -> Iterator[Diagnostic]:
        for path, (reason, fix) in self._warnings.items():
            text = f"is not enforced: {reason}."
            yield self._diagnostic(Severity.WARNING, "not-enforced", path, text, fix)

    def notes(self, noted: set[str]) -> Iterator[Diagnostic]:
        """A note for each ignored keyword that is not in `noted`, to which it is then added."""
        for keyword, path in self._first_uses.items():
            # A chat template writes a tool's descriptions into the prompt.
            if keyword in noted or (keyword == "description" and self.found.tool):
                continue
            noted.add(keyword)
            if keyword == "description":
                text = "and all other descriptions neither constrain the reply nor reach the model."
                advice = "The model never sees the schema: put what it should know in the prompt."
                yield self._diagnostic(Severity.NOTE, "description", path, f"{text} {advice}")
            elif keyword not in ANNOTATIONS:
                meant = len(noted) <= _MAX_SUGGESTIONS and nearest(keyword[:40], KEYWORDS)
                hint = f" Did you mean {quote(meant)}?" if meant else ""
                text = f"is not a JSON Schema keyword, and is ignored wherever it stands.{hint}"
                yield self._diagnostic(Severity.NOTE, "unknown-keyword", path, text)

    def _meant(self, key: str, schema: dict[str, Any]) -> str | None:
        if key in ANNOTATIONS or len(self._first_uses) > _MAX_SUGGESTIONS:
            return None
        meant = misspelt_keyword(key[:40])
        return (
            meant if meant and meant not in schema and KEYWORDS[meant].fits(schema[key]) else None
        )

    def _respelling(self, path: JsonPath, meant: str) -> Fix | None:
        match path[len(self.found.path) :]:
            case ("$defs", str(key), *_) if key in self._files:
                return None
        return respelling(self.document, path, meant)

    def _diagnostic(
        self, severity: Severity, code: str, path: JsonPath, text: str, fix: Fix | None = None
    ) -> Diagnostic:
        inner = written = path[len(self.found.path) :]
        file = ""
        match inner:
            case ("$defs", str(key), *rest) if key in self._files:
                file, written = self._files[key]
                inner = tuple(rest)
        subject = "The schema" + (f" in {inert(file)}" if file else "")
        if inner:
            subject = f"{quote(shorten(str(inner[-1]), 80))} at {inert(file)}{shown_pointer(inner)}"
        if tool := self.found.tool:
            subject += f" of the tool {quote(shorten(tool, 80))}"
        span = self.document.key_span((*self.found.path, *written))
        return Diagnostic(severity, code, span, f"{subject} {text}", fix, pointer(written), tool)
