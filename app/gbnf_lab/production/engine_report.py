"""A source's own diagnostics, with one more for each keyword and kind of effect on an engine."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from gbnf_lab.constraints.dialects import Dialect, Source, diagnose, schemas_of
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.convert.documents.document import Document
from gbnf_lab.convert.documents.paths import JsonPath, pointer
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.convert.schema.reading.contents import ContentKind, Contents, find_schemas
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity
from gbnf_lab.grammar.limits import MAX_DIAGNOSTICS
from gbnf_lab.production.engines.faults import Fault, subject_at
from gbnf_lab.production.engines.judging import FaultFinder, require_within_limit
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Effect
from gbnf_lab.production.port.fixes import SchemaFixes

_OUTCOMES = {
    Effect.REFUSES: "the request is refused",
    Effect.CRASHES: "the server crashes or hangs",
    Effect.DROPS: "the whole grammar is dropped",
    Effect.IGNORES: "invalid values get through",
    Effect.NARROWS: "some valid values cannot be written",
    Effect.REORDERS: "it is moved after the required keys",
}
_OWN_OUTCOMES = {
    (Effect.REFUSES, Engine.PYTHON): "the converter raises, and a chat falls back to any JSON",
    (Effect.CRASHES, Engine.PYTHON): "the converter hangs",
    (Effect.DROPS, Engine.PYTHON): "the grammar does not load, and the process dies",
    (Effect.DROPS, Engine.OLLAMA): "the grammar does not load, and the runner dies",
}


def diagnose_for(
    source: Source, tokenizer: Tokenizer | None = None, engine: Engine | None = None
) -> list[Diagnostic]:
    """Every problem in the source. Given an engine, only its faults count, and failures are errors.

    Without one, tools and requests are judged for the vendored llama.cpp. Whatever else an engine
    would get wrong is a warning.
    """
    own = diagnose(source, tokenizer)
    if source.dialect is not Dialect.JSON:
        return own
    try:
        document = read_document(source.text)
        contents = find_schemas(document.value)
        require_within_limit(contents)
    except LabError:
        return own
    if not contents.schemas:
        return own
    is_traffic = contents.kind is ContentKind.REQUEST or any(one.tool for one in contents.schemas)
    judge = engine or (Engine.LLAMA_CPP if is_traffic else None)
    found = list(_diagnostics(source, document, contents, engine, judge))
    # Past the limit, failures are the last to be left out.
    found.sort(key=lambda one: (one.severity is not Severity.ERROR, not _is_failure(one)))
    joined = _joined(own, found[:MAX_DIAGNOSTICS], judge)
    return sorted(joined, key=lambda one: (one.severity is Severity.NOTE, one.span))


def _is_failure(diagnostic: Diagnostic) -> bool:
    return diagnostic.code in (Effect.REFUSES.code, Effect.DROPS.code)


def _joined(
    own: list[Diagnostic], found: list[Diagnostic], judge: Engine | None
) -> Iterator[Diagnostic]:
    """Where both say that a keyword is not enforced, one of them does."""
    unenforced = {one.span: one for one in found if one.code == Effect.IGNORES.code}
    failures = {(one.tool, one.pointer) for one in found if one.severity is Severity.ERROR}
    merged = set()
    for one in own:
        if one.code == Effect.IGNORES.code and (other := unenforced.get(one.span)):
            merged.add(id(other))
            one = replace(one, engines=other.engines, fix=one.fix or other.fix)
        elif judge and one.severity is Severity.ERROR and (one.tool, one.pointer) not in failures:
            one = replace(one, severity=Severity.WARNING)  # It stops gbnf-lab, not the engine.
        yield one
    yield from (one for one in found if id(one) not in merged)


def _diagnostics(
    source: Source,
    document: Document,
    contents: Contents,
    engine: Engine | None,
    judge: Engine | None,
) -> Iterator[Diagnostic]:
    finder, fixed = FaultFinder([engine] if engine else Engine), 0
    bundles = (schemas_of(source) if source.neighbours else contents).schemas
    for found, bundled in zip(contents.schemas, bundles, strict=True):
        if found.is_implied:
            continue
        fixes = SchemaFixes(document, found, bundled.schema, finder)
        for (path, code), faults in _grouped(finder.faults(found.schema, found.tool)).items():
            fails = any(fault.engine is judge and fault.effect.is_failure for fault in faults)
            fixed += 1
            yield Diagnostic(
                Severity.ERROR if fails else Severity.WARNING,
                code,
                document.key_span(found.path + path),
                _message(subject_at(path, found.tool), faults),
                fixes.fix(faults, is_error=fails) if fixed <= MAX_DIAGNOSTICS else None,
                pointer(path),
                found.tool,
                tuple(one.value for one in Engine if any(f.engine is one for f in faults)),
            )
    tool = next((found for found in contents.schemas if found.tool), None)
    if tool and engine is Engine.OLLAMA:
        message = "Ollama writes no grammar for tools, so nothing in their schemas is enforced."
        span, code = document.key_span(tool.path), Effect.IGNORES.code
        yield Diagnostic(Severity.WARNING, code, span, message, engines=(engine.value,))


def _grouped(faults: list[Fault]) -> dict[tuple[JsonPath, str], list[Fault]]:
    groups = defaultdict(list)
    for fault in faults:
        groups[fault.path, fault.effect.code].append(fault)
    return groups


def _message(subject: str, faults: list[Fault]) -> str:
    """What the keyword does, and then what follows on each engine."""
    whats = list(dict.fromkeys(fault.what for fault in faults))
    engines: defaultdict[str, dict[Engine, None]] = defaultdict(dict)
    for fault in faults:
        outcome = _OWN_OUTCOMES.get((fault.effect, fault.engine), _OUTCOMES[fault.effect])
        engines[outcome][fault.engine] = None
    outcomes = (f" On {_named(names)}, {outcome}." for outcome, names in engines.items())
    return f"{subject} {'; it '.join(islice(whats, 4))}.{''.join(outcomes)}"


def _named(engines: Iterable[Engine]) -> str:
    *others, last = engines
    if len(others) == len(Engine) - 1:
        return "every engine"
    return f"{', '.join(others)} and {last}" if others else last
