"""Reads every schema in a text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gbnf_lab.convert.documents.document import Document, Notation
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.convert.limits import MAX_SCHEMA_LENGTH
from gbnf_lab.convert.result import Neighbour
from gbnf_lab.convert.schema.reading.contents import Contents, find_schemas, is_openapi
from gbnf_lab.convert.schema.reading.mistakes import PICK_ONE, not_a_schema
from gbnf_lab.convert.schema.reading.neighbours import bundle
from gbnf_lab.convert.schema.reading.nodes import SchemaNode, read_nodes
from gbnf_lab.convert.schema.reading.report import SchemaReport
from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, GrammarError, Severity, error
from gbnf_lab.grammar.syntax.nodes import Span


class ReplyForm(NamedTuple):
    """One form that a reply may take: a value of a schema, or a call of a tool."""

    tool: str | None
    node: SchemaNode
    report: SchemaReport


@dataclass(frozen=True)
class Schemas:
    """A document, and the forms of reply that its schemas allow."""

    document: Document
    replies: tuple[ReplyForm, ...]

    def warn(self, gaps: Iterable[tuple[JsonPath, str]]) -> None:
        """Notes keywords that are not enforced, each with its reason."""
        for path, reason in dict.fromkeys(gaps):
            report = next((r.report for r in self.replies if r.report.covers(path)), None)
            (report or self.replies[0].report).warn(path, reason)

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Warnings and then notes, each in source order."""
        noted: set[str] = set()
        found = list(_notation_notes(self.document))
        for reply in self.replies:
            found += *reply.report.warnings(), *reply.report.notes(noted)
        return tuple(sorted(found, key=lambda one: (one.severity is Severity.NOTE, one.span)))


def read_schemas(text: str, neighbours: Sequence[Neighbour] = ()) -> Schemas:
    """The text's schemas as nodes. Raises `GrammarError`, with the first error of each."""
    document = read_document(text)
    contents = find_schemas(document.exact)
    if not contents.schemas:
        raise GrammarError(text, [not_a_schema(document, contents.kind)])
    if len(text) > MAX_SCHEMA_LENGTH and contents.is_too_large:
        message = f"The schemas of one file may have {MAX_SCHEMA_LENGTH:,} characters."
        raise GrammarError(document.text, [error("limit", Span(0, 1), message)])
    replies = []
    errors: list[Diagnostic] = []
    for found in contents.schemas:
        schema, files = bundle(found.schema, neighbours)
        report = SchemaReport(document, found, files)
        try:
            replies.append(_reply(contents, read_nodes(schema, report), report))
        except GrammarError as refusal:
            errors += refusal.diagnostics
    if errors:
        raise GrammarError(text, [*errors, *_notation_notes(document)])
    return Schemas(document, tuple(replies))


def _reply(contents: Contents, node: SchemaNode, report: SchemaReport) -> ReplyForm:
    tool = report.found.tool
    if tool and "type" not in node.keywords:
        node.keywords["type"] = ["object"]  # Arguments are an object, said or not.
    if not (tool and contents.has_calls):
        return ReplyForm(None, node, report)
    members = {
        "name": SchemaNode(node.path, {"const": tool}, description=report.found.description),
        "arguments": node,
    }
    closed = SchemaNode(node.path, {"enum": []})
    call = {"properties": members, "required": list(members), "additionalProperties": closed}
    return ReplyForm(tool, SchemaNode(node.path, {"type": ["object"], **call}), report)


def _notation_notes(document: Document) -> Iterator[Diagnostic]:
    if is_openapi(document.value) and "$ref" not in document.value:
        message = f"This is an OpenAPI document, of which only the one schema is read. {PICK_ONE}"
        yield Diagnostic(Severity.NOTE, "openapi", document.key_span(()), message)
    if document.notation is Notation.PYTHON:
        edit = Edit(document.value_span(()), json_text(document.value, indent=2))
        message = "This is a printed Python dict. It is read here, but an engine takes only JSON."
        fix = Fix("Write it as JSON", (edit,))
        yield Diagnostic(Severity.NOTE, "python-dict", document.key_span(()), message, fix)
