"""Checking grammars, schemas, requests and the files that hold them, for every front end."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
lazy import difflib
lazy import json

from gbnf_lab.constraints.dialects import Dialect, Source, diagnose, mend
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.holders.holder import HeldGrammar, Holder, read_holder, writable
from gbnf_lab.production.requests.apis import Api, api_at
lazy from gbnf_lab.generation.replay.writing import api_request
lazy from gbnf_lab.models.server.connection import Connection
lazy from gbnf_lab.production.diagnose import diagnose_json, mend_json
lazy from gbnf_lab.production.engines.live import diagnose_live, with_live
lazy from gbnf_lab.production.holders.logs import true_faults
lazy from gbnf_lab.production.holders.python_strings import seems_eaten
lazy from gbnf_lab.production.requests.answers import parse_object
lazy from gbnf_lab.storage.library import grammar_name, locate_target, stored_preset

_NO_NEWLINE = "\n\\ No newline at end of file\n"

ServerCheck = Callable[[Source, list[Diagnostic]], list[Diagnostic]]
"""Given a source and its diagnostics, those with what a server makes of it."""


@dataclass(frozen=True)
class CheckOptions:
    """How files are read, checked and repaired."""

    dialect: Dialect | None = None
    engine: Engine | None = None  # The one whose failures are errors.
    unsafe: bool = False  # Also make the fixes that are guesses.
    adjust: Callable[[Source], Source] = lambda source: source  # Such as by schema options.
    tokenizer_for: Callable[[Source], Tokenizer | None] = lambda _: None
    ask_server: ServerCheck = lambda _, found: found


@dataclass(frozen=True)
class CheckedFile:
    """A file's diagnostics, and its text after any repair."""

    name: str
    text: str  # What the diagnostics point into: with a repair, the repaired text.
    diagnostics: tuple[Diagnostic, ...]
    file: Path | None  # Where a repair may be written, if anywhere.
    source: Source | None = None  # Unless the grammar is only a part of the text.
    fixed: tuple[str, ...] = ()  # The title of each fix that was made.

    def count(self, severity: Severity) -> int:
        return sum(one.severity is severity for one in self.diagnostics)


def check_source(
    source: Source,
    *,
    tokenizer: Tokenizer | None = None,
    engine: Engine | None = None,
    api: Api | None = None,
) -> list[Diagnostic]:
    """Every problem, with spans in the source's text. `api` is a request's, where it is known."""
    if source.dialect is Dialect.JSON:
        return diagnose_json(source, tokenizer, engine, api)
    diagnostics = diagnose(source, tokenizer)
    if cause := _eaten(source, diagnostics):
        return [cause, *(replace(one, fix=None) for one in diagnostics)]
    return diagnostics


def check_file(
    path: Path, options: CheckOptions | None = None, *, fix: bool = False
) -> CheckedFile:
    """Checks a file, a preset's name or `file.py:Name`. With `fix`, the caller writes the text.

    Raises LabError if it cannot be read.
    """
    options = options or CheckOptions()
    holder = _holder(path, options.dialect)
    grammars = [replace(held, source=options.adjust(held.source)) for held in holder.grammars]
    text, titles = holder.text, list[str]()
    if fix and holder.file:
        mended, titles = _mend(grammars[0].source, options)
        grammars, text = [replace(grammars[0], source=mended)], mended.text
    found = [one for held in grammars for one in _check_held(held, options)]
    own = grammars[0].source if grammars and not grammars[0].extract else None
    return CheckedFile(
        holder.name, text, (*holder.problems, *found), holder.file, own, tuple(titles)
    )


def patch(checked: CheckedFile, options: CheckOptions) -> str:
    """What fixing would change in the file, as a unified diff."""
    if not (checked.file and checked.source):
        return ""
    texts = checked.text, _mend(checked.source, options)[0].text
    before, after = (re.findall(r".*\n|.+", text) for text in texts)
    lines = difflib.unified_diff(before, after, checked.name, checked.name)
    return "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)


@contextlib.contextmanager
def asking(address: str | None) -> Iterator[ServerCheck]:
    """A check of schemas against that llama-server's own grammars. With no address, it is none."""
    if address is None:
        yield lambda _, found: found
        return

    def post(path: str, body: object) -> tuple[int, object]:
        status, lines = connection.send(path, json.dumps(body))
        return status, parse_object(b"\n".join(lines))

    with contextlib.closing(Connection(address)) as connection:
        yield lambda source, found: with_live(found, diagnose_live(source, post))


def _holder(path: Path, dialect: Dialect | None) -> Holder:
    if path.suffix.lower() == ".gbnf":
        return read_holder(path, dialect)
    path = locate_target(str(path))
    if not (preset := stored_preset(path)):
        return read_holder(path, dialect)
    if preset.original and not preset.grammar_file:
        sent = api_request(preset.request)
        held = HeldGrammar(Source(sent.body, Dialect.JSON), api=api_at(sent.path))
        return Holder(f"{path} (request)", sent.body, (held,))
    grammar, file = preset.grammar, preset.grammar_file
    return Holder(
        grammar_name(preset), grammar.text, (HeldGrammar(grammar),), file=file and writable(file)
    )


def _check_held(held: HeldGrammar, options: CheckOptions) -> list[Diagnostic]:
    source, tokenizer = held.source, options.tokenizer_for(held.source)
    if held.is_logged:
        found = true_faults(source.text, diagnose(source, tokenizer))
    else:
        found = check_source(source, tokenizer=tokenizer, engine=options.engine, api=held.api)
        found = options.ask_server(source, found)
    return list(map(held.extract.placed, found)) if held.extract else found


def _mend(source: Source, options: CheckOptions) -> tuple[Source, list[str]]:
    tokenizer = options.tokenizer_for(source)
    if source.dialect is Dialect.JSON:
        return mend_json(source, tokenizer, options.engine, unsafe=options.unsafe)
    if _eaten(source, diagnose(source, tokenizer)):
        return source, []  # Only the program that it came from can be mended.
    return mend(source, tokenizer, unsafe=options.unsafe)


def _eaten(source: Source, diagnostics: list[Diagnostic]) -> Diagnostic | None:
    errors = [one for one in diagnostics if one.severity is Severity.ERROR]
    if source.dialect is not Dialect.GBNF or not errors:
        return None
    return seems_eaten(source.text, errors[0].span)
