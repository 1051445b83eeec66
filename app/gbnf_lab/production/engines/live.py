"""Fetches a llama-server's own grammar for a schema, and finds values that it gets wrong."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from gbnf_lab.constraints.dialects import Dialect, Source, schemas_of
from gbnf_lab.constraints.diff.compare import MAX_WORK, compare
from gbnf_lab.constraints.judge import schema_violations
from gbnf_lab.convert.documents.document import NotationError
from gbnf_lab.convert.documents.json_text import json_text, parse_json
from gbnf_lab.convert.documents.paths import pointer
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.convert.schema.reading.contents import find_schemas
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.diagnostics import Diagnostic, GrammarError, Severity
from gbnf_lab.grammar.load import load
from gbnf_lab.production.engines.faults import Fault, subject_at
from gbnf_lab.production.engines.judging import FaultFinder
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Effect
from gbnf_lab.production.requests.apis import text_at
from gbnf_lab.text import one_line, shorten

Post = Callable[[str, dict[str, Any]], tuple[int, Any]]
"""Sends a JSON body to a path of the server. Gives the status, and the reply's JSON or None."""

_Finding = tuple[Severity, str, str]  # With the code, and what is said of the schema.

# No JSON starts with this. A model that is pushed to it writes it only if no grammar holds.
_FORBIDDEN = "x"
_LLAMA_SERVERS = (Engine.LLAMA_CPP, Engine.B9222)
_MOST_VALUES = 5
_LEAST_WORK = MAX_WORK // 10
_SAMPLES = 100
# Very long numbers, exponents and rare characters, on which grammars differ to no purpose.
_EXOTIC = re.compile(r"[0-9]{17}|[0-9][eE][-+]?[0-9]+\s*(?:[],}]|$)|\x7f|\\u")
_GAP = re.compile(r'("(?:[^"\\]|\\.)*+")|\s+')  # Space outside strings.
_INDEX = re.compile(r"/[0-9]+\b")


def diagnose_live(source: Source, post: Post) -> list[Diagnostic]:
    """What the server makes of each schema in the source. It decodes one token for each."""
    if source.dialect is not Dialect.JSON:
        return []
    try:
        document = read_document(source.text)
    except GrammarError:
        return []
    pairs = zip(find_schemas(document.value).schemas, schemas_of(source).schemas, strict=True)
    written = [(found, bundled) for found, bundled in pairs if not found.is_implied]
    work = max(MAX_WORK // max(len(written), 1), _LEAST_WORK)
    diagnostics = []
    for found, bundled in written:
        meaning = replace(source, text=json_text(bundled.schema), neighbours=())
        faults = FaultFinder(_LLAMA_SERVERS).faults(found.schema)
        for severity, code, text in _findings(found.schema, faults, meaning, post, work):
            message = f"{subject_at((), found.tool)} {text}"
            known = (f for f in faults if severity is Severity.ERROR and f.effect.code == code)
            for path, fault in {fault.path: fault for fault in known}.items() or [((), None)]:
                cause = f" {subject_at(path, None)} {fault.what}." if fault else ""
                span = document.key_span(found.path + path)
                diagnostics.append(
                    Diagnostic(
                        severity, code, span, message + cause, None, pointer(path), found.tool
                    )
                )
    return diagnostics


def with_live(predicted: list[Diagnostic], live: list[Diagnostic]) -> list[Diagnostic]:
    """What a server showed, with the predictions that concern a llama-server.

    A failure that was predicted is reported once, as the server's, with the predicted fix.
    """
    fixes = {(one.span, one.code): one.fix for one in predicted}
    failures = {(one.span, one.code) for one in live if one.severity is Severity.ERROR}
    kept = [
        one
        for one in predicted
        if (one.span, one.code) not in failures
        if one.severity is Severity.ERROR
        or not one.engines
        or set(one.engines) & set(_LLAMA_SERVERS)
    ]
    return kept + [
        replace(one, fix=fixes.get(key)) if (key := (one.span, one.code)) in failures else one
        for one in live
    ]


def _findings(
    schema: Any, faults: list[Fault], meaning: Source, post: Post, work: int
) -> Iterator[_Finding]:
    if any(fault.effect is Effect.CRASHES for fault in faults):
        text = "is not sent, since it can crash or hang a llama-server. Port it first."
        yield Severity.WARNING, Effect.CRASHES.code, text
        return
    pushed = {"n_predict": 1, "temperature": 0, "logit_bias": [[_FORBIDDEN, 1000]]}
    status, reply = post("/completion", {"prompt": "A", "json_schema": schema, **pushed})
    if status in (400, 500):
        reason = one_line(shorten(text_at(reply, "error", "message") or f"HTTP {status}", 300))
        yield (
            Severity.ERROR,
            Effect.REFUSES.code,
            f"is refused by the server: {reason.rstrip('.')}.",
        )
    elif not (grammar := text_at(reply, "generation_settings", "grammar")):
        raise LabError(
            "The server shows no grammar",
            f"Its /completion answered with HTTP {status} and none. Only llama-server shows one; "
            "for another engine, use --engine.",
        )
    elif text_at(reply, "content").strip() == _FORBIDDEN:
        text = "gives a grammar that the server cannot load, so it answers with none."
        yield Severity.ERROR, Effect.DROPS.code, text
    else:
        yield from _differences(Source(grammar), meaning, work)


def _differences(theirs: Source, meaning: Source, work: int) -> Iterator[_Finding]:
    admitted: dict[str, tuple[str, str]] = {}  # By kind of violation, a text and its violation.

    def is_news(text: str) -> bool:
        """Whether the schema refuses the text for a reason that no earlier text shows."""
        for reason in schema_violations(meaning, text):
            if (kind := _INDEX.sub("", reason)) not in admitted:
                admitted[kind] = text, reason
                return True
        return False

    def tells(text: str, is_theirs: bool) -> bool:
        return _is_plain_json(text) and (
            is_news(text) if is_theirs else not schema_violations(meaning, text)
        )

    try:
        found = compare(
            theirs, meaning, most=_MOST_VALUES, ignore_spacing=True, keep=tells, work=work
        )
    except CheckError as error:
        yield Severity.NOTE, "not-compared", f"is taken, but not compared. {error}"
        return
    # The comparison gives one text for each place where the grammars part, which may be a valid
    # one such as -0. It also misses what neither grammar enforces.
    drawn = samples(load(theirs.text), _SAMPLES, seed=0)
    for text in sorted(drawn, key=lambda text: (bool(_EXOTIC.search(text)), len(text))):
        with contextlib.suppress(NotationError):
            parse_json(text)  # Only values are of interest here.
            if len(admitted) < _MOST_VALUES:
                is_news(text)
    for text, reason in admitted.values():
        message = f"refuses {_shown(text)}, but the server's grammar admits it. {reason}"
        yield Severity.WARNING, Effect.IGNORES.code, message
    for text in found.only_second:
        message = f"admits {_shown(text)}, but the server's grammar cannot write it."
        yield Severity.WARNING, Effect.NARROWS.code, message


def _is_plain_json(text: str) -> bool:
    """Whether it is JSON as an encoder would write it, rather than another spelling."""
    try:
        spelled = json.dumps(json.loads(text), ensure_ascii=False, separators=(",", ":"))
    except ValueError, RecursionError:
        return False
    return spelled == text and not _EXOTIC.search(text)


def _shown(text: str) -> str:
    return one_line(shorten(_GAP.sub(r"\1", text), 400))
