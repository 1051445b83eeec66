"""Ports a whole text: a schema, a wrapped one, a list of tools or a request."""

import json
from dataclasses import dataclass
from typing import Any

from gbnf_lab.constraints.dialects import Dialect, Source, schemas_of
from gbnf_lab.convert.documents.document import Document, Notation
from gbnf_lab.convert.documents.edits import render
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.paths import pointer
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.convert.schema.reading.contents import ContentKind, Contents
from gbnf_lab.convert.schema.reading.mistakes import not_a_schema
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.production.engines.faults import subject_at
from gbnf_lab.production.engines.judging import FaultFinder, require_within_limit
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.places import misplacement
from gbnf_lab.production.port.patterns import with_plain_padding
from gbnf_lab.production.port.rewriting import port_schema
from gbnf_lab.production.port.subschemas import subschemas
from gbnf_lab.production.requests.apis import guess_api
from gbnf_lab.production.requests.body import text_with, with_member
from gbnf_lab.text import quote


@dataclass(frozen=True)
class Loosening:
    """A keyword that the ported schema asks less of. `message` is a whole sentence."""

    tool: str | None
    pointer: str  # Into the original schema.
    message: str


@dataclass(frozen=True)
class Ported:
    """The rewritten text and its value."""

    text: str
    value: Any
    loosenings: tuple[Loosening, ...]


def port(source: Source, engine: Engine | None = None, *, plain_padding: bool = False) -> Ported:
    """The source, rewritten so that one engine or all of them take it. Raises `LabError`.

    With `plain_padding`, a pattern's open ends lose quotes, backslashes and control characters.
    That is tighter, but keeps a model that ignores the pattern from writing past the closing quote.
    """
    if source.dialect is not Dialect.JSON:
        kinds = "a JSON Schema, a list of tools or a request"
        raise LabError("Nothing to port", f"Give {kinds}, not {source.dialect.label}.")
    document, contents = read_document(source.text), schemas_of(source)
    if not contents.schemas and contents.kind is not ContentKind.REQUEST:
        raise GrammarError(source.text, [not_a_schema(document, contents.kind)])
    require_within_limit(contents)
    finder = FaultFinder([engine] if engine else Engine)
    value, loosenings = _with_ported_schemas(document.value, contents, finder, plain_padding)
    if (api := guess_api(value)) and (fault := misplacement(api, value)) and fault.mended:
        value = fault.mended
    return Ported(_text(document, value), value, tuple(loosenings))


def _with_ported_schemas(
    value: Any, contents: Contents, finder: FaultFinder, plain_padding: bool
) -> tuple[Any, list[Loosening]]:
    loosenings: list[Loosening] = []
    for found in contents.schemas:
        if found.is_implied:
            continue
        try:
            schema, losses = port_schema(found.schema, found.tool, finder)
        except CheckError as error:
            title = f"Cannot port the tool {quote(found.tool)}" if found.tool else error.title
            raise CheckError(title, error.message) from error
        for _, inner in subschemas(schema) if plain_padding else ():
            if isinstance(inner.get("pattern"), str):
                inner["pattern"] = with_plain_padding(inner["pattern"])
        value = with_member(value, found.path, schema)
        loosenings += (
            Loosening(found.tool, pointer(path), f"{subject_at(path, found.tool)} {loss}.")
            for path, loss in losses.items()
        )
    return value, loosenings


def _text(document: Document, value: Any) -> str:
    """YAML stays YAML. Anything else becomes strict JSON, which is all that an engine takes."""
    is_changed = repr(value) != repr(document.value)
    if document.notation is Notation.YAML:
        return render(document, value) if is_changed else document.text
    try:
        json.loads(text := document.text.removeprefix("\ufeff"))
    except ValueError:
        return json_text(value, indent=2) + "\n"
    return text_with(text, value) if is_changed else text
