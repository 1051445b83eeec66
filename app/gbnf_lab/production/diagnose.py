"""The problems of a JSON source, which may be a whole request, and their repair."""

from collections.abc import Iterator
from dataclasses import replace

from gbnf_lab.constraints.dialects import Source, diagnose, mend
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.convert.documents.document import Document, Notation
from gbnf_lab.convert.documents.edits import set_value
from gbnf_lab.convert.documents.paths import pointer
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.convert.schema.reading.contents import find_schemas
from gbnf_lab.grammar.diagnostics import (
    Diagnostic,
    Edit,
    Fix,
    GrammarError,
    Severity,
    apply_edits,
    compatible_fixes,
    error,
)
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.production.engine_report import diagnose_for
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.places import misplacement, python_misplacement
from gbnf_lab.production.escapes import json_decoded
from gbnf_lab.production.extract import Extract
from gbnf_lab.production.requests.apis import Api, guess_api, text_at
from gbnf_lab.production.requests.body import text_with
from gbnf_lab.production.requests.tools import offered_tools

_MOST_ROUNDS = 20


def diagnose_json(
    source: Source, tokenizer: Tokenizer | None, engine: Engine | None, api: Api | None = None
) -> list[Diagnostic]:
    """The source's problems on each engine. In a request, those of its GBNF and layout too."""
    try:
        document = read_document(source.text)
    except GrammarError as failure:
        return list(failure.diagnostics)
    if not (guessed := guess_api(document.value)):
        return diagnose_for(source, tokenizer, engine)
    found = [*_layout_faults(document, api or guessed, engine), *_gbnf_faults(document, tokenizer)]
    if find_schemas(document.value).schemas or not text_at(document.value, "grammar"):
        found += diagnose_for(source, tokenizer, engine)
    return found


def mend_json(
    source: Source, tokenizer: Tokenizer | None, engine: Engine | None, *, unsafe: bool
) -> tuple[Source, list[str]]:
    """The source without its errors and its engines' faults, and the title of each fix made."""
    source, titles = mend(source, tokenizer, unsafe=unsafe)
    source, repairs = _mend_gbnf(source, tokenizer, unsafe)
    for _ in range(_MOST_ROUNDS):
        faults = (one for one in diagnose_json(source, tokenizer, engine) if one.engines)
        offered = [one.fix for one in faults if one.fix and (unsafe or one.fix.sure)]
        # From the left, so that a rewrite of the whole goes before those of its parts.
        offered.sort(key=lambda fix: min((edit.span.start for edit in fix.edits), default=0))
        fixes, edits = compatible_fixes(offered)
        if not edits:
            break
        source = replace(source, text=apply_edits(source.text, edits))
        titles += (fix.title for fix in fixes)
    return source, list(dict.fromkeys([*titles, *repairs]))


def _layout_faults(document: Document, api: Api, engine: Engine | None) -> Iterator[Diagnostic]:
    body = document.value
    if text_at(body, "grammar") and (offered_tools(body) or body.get("json_schema")):
        other = "tools" if offered_tools(body) else "json_schema"
        message = f'llama-server refuses a request that has both "grammar" and "{other}".'
        yield error("engine-refused", document.key_span(("grammar",)), message)
    if not (fault := (python_misplacement if engine is Engine.PYTHON else misplacement)(api, body)):
        return
    fails = (engine or Engine.LLAMA_CPP) in fault.engines or fault.is_total
    fix = None
    if fault.mended:
        edit = Edit(Span(0, len(document.text)), text_with(document.text, fault.mended))
        fix = Fix("Put the schema where the engines read it", (edit,), fault.is_sure)
    yield Diagnostic(
        Severity.ERROR if fails else Severity.WARNING,
        "schema-ignored",
        document.key_span(fault.path),
        fault.message,
        fix,
        pointer(fault.path),
        engines=tuple(one.value for one in Engine if one in fault.engines),
    )


def _gbnf_faults(document: Document, tokenizer: Tokenizer | None) -> Iterator[Diagnostic]:
    if not (gbnf := text_at(document.value, "grammar")):
        return
    start, end = document.value_span(("grammar",))
    runs = json_decoded(document.text, Span(start + 1, end - 1))
    extract = Extract.of(runs) if document.notation is Notation.JSON else None
    for one in diagnose(Source(gbnf), tokenizer):
        yield extract.placed(one) if extract else replace(one, span=Span(start, end), fix=None)


def _mend_gbnf(
    source: Source, tokenizer: Tokenizer | None, unsafe: bool
) -> tuple[Source, list[str]]:
    try:
        document = read_document(source.text)
    except GrammarError:
        return source, []
    if not (guess_api(document.value) and (gbnf := text_at(document.value, "grammar"))):
        return source, []
    mended, titles = mend(Source(gbnf), tokenizer, unsafe=unsafe)
    edits = [set_value(document, ("grammar",), mended.text)] if titles else []
    return replace(source, text=apply_edits(source.text, edits)), titles
