"""Reads a file, and recognises what it holds: a grammar, a request, or a grammar inside more."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from gbnf_lab.constraints.dialects import Dialect, Source, named_dialect, read_source
from gbnf_lab.errors import LabError
from gbnf_lab.files import read_text
from gbnf_lab.grammar.diagnostics import Diagnostic, error
from gbnf_lab.grammar.limits import MAX_GRAMMAR_BYTES
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.production.extract import Extract
from gbnf_lab.production.limits import MAX_GRAMMARS_IN_A_FILE, MAX_LOG_BYTES, MAX_REQUEST_BYTES
from gbnf_lab.production.recording_header import is_recording
from gbnf_lab.production.requests.apis import Api, api_at
lazy from gbnf_lab.production.holders.curl import find_curl
lazy from gbnf_lab.production.holders.logs import other_fault, refused_grammars
lazy from gbnf_lab.production.holders.pydantic_class import schema_in_file
lazy from gbnf_lab.production.holders.python_strings import eaten_backslashes, read_program
lazy from gbnf_lab.production.recording import read_recording
lazy from gbnf_lab.production.requests.body import request_in

_CLASS = re.compile(r"(.+\.py):([^\W\d][\w.]*)", re.I)
_SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_NEVER_WRITTEN = (
    *_SCRIPTS,
    *(".py", ".pyi", ".ipynb", ".c", ".cc", ".cpp", ".h", ".hpp", ".cs", ".go", ".java", ".kt"),
    *(".php", ".rb", ".rs", ".swift", ".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd", ".curl"),
    *(".md", ".markdown", ".rst", ".html", ".xml", ".toml", ".csv", ".log", ".out", ".jsonl"),
)
_RULE = re.compile(r"^[ \t]*+[\w-]++[ \t]*+::=", re.M)
_LOG_SIGN = re.compile(r"^[^#\n\"]*: error parsing grammar: ", re.M)
_ZOD_SIGN = re.compile(r"\b(?:(\w++) *+= *+)?z\s*\.\s*(?:object|strictObject|enum|array|union)\(")


@dataclass(frozen=True)
class HeldGrammar:
    """A grammar, schema, tool list or request body, as an engine would get it."""

    source: Source
    extract: Extract | None = None  # Where it stands in its holder, unless it is all of it.
    api: Api | None = None  # For a request, where the file says so.
    is_logged: bool = False  # A server made it, so only its errors are the user's concern.


@dataclass(frozen=True)
class Holder:
    """A file, with the grammars in it and its own problems."""

    name: str
    text: str  # What diagnostics point into. Around a curl command's body, it is blank.
    grammars: tuple[HeldGrammar, ...] = ()
    problems: tuple[Diagnostic, ...] = ()  # Of the file as a whole. Each is an error.
    file: Path | None = None  # Only if it is the grammar and nothing else, and so may be written.
    origin: Path | None = None  # The file that was read, if it is not the one that was named.


def named_class(name: str) -> tuple[str, str] | None:
    """The two parts of `file.py:Name`."""
    found = _CLASS.fullmatch(name)
    return (found[1], found[2]) if found else None


def read_holder(path: Path, dialect: Dialect | None = None) -> Holder:
    """The file and what it holds. `file.py:Name` runs that file, and nothing else runs any code."""
    if (named := named_class(str(path))) and not path.exists():
        schema = Source(schema_in_file(Path(named[0]), named[1]), Dialect.JSON)
        return Holder(str(path), schema.text, (HeldGrammar(schema),), origin=Path(named[0]))
    if is_recording(path):
        return _recording(path)
    suffix = path.suffix.lower()
    is_large = path.is_file() and (suffix == ".log" or path.stat().st_size > MAX_GRAMMAR_BYTES)
    if is_large and not named_dialect(path) and (holder := _large_holder(path)):
        return holder
    source = read_source(path, dialect)
    text = source.text.removeprefix("\ufeff")
    # A schema's descriptions may quote commands and logs.
    is_json = source.dialect is Dialect.JSON and named_dialect(path) and not text.startswith("curl")
    if source.dialect in (Dialect.GBNF, Dialect.JSON) and not is_json:
        if holder := _recognise(path, text):
            return holder
        if dialect is None and suffix != ".gbnf" and _is_request(text):
            source = replace(source, text=text, dialect=Dialect.JSON)
    return Holder(str(path), source.text, (HeldGrammar(source),), file=writable(path))


def writable(path: Path) -> Path | None:
    """The path, unless its extension says that it is something other than a grammar."""
    return None if path.suffix.lower() in _NEVER_WRITTEN else path


def _large_holder(path: Path) -> Holder | None:
    """A log or a curl command, which may be larger than any grammar."""
    try:
        if path.stat().st_size > MAX_LOG_BYTES:
            limit = f"It is over the limit of {MAX_LOG_BYTES:,} bytes for a log. Give its end."
            raise LabError(f"Cannot read {path}", limit)
        # A server logs tokens that are only part of a character.
        text = path.read_bytes().decode("utf-8-sig", errors="replace")
    except OSError as failure:
        raise LabError(f"Cannot read {path}", f"{failure.strerror}.") from failure
    return _recognise(path, text)


def _recording(path: Path) -> Holder:
    """A recording's different requests, the latest first, joined into a text of their own."""
    latest: dict[str, Api | None] = {}
    for capture in read_recording(path):
        if capture and capture.body:
            latest.pop(capture.body, None)
            latest[capture.body] = api_at(capture.path)
            if len(latest) > MAX_GRAMMARS_IN_A_FILE:
                del latest[next(iter(latest))]
    if not latest:
        raise LabError(f"Nothing in {path}", "It is a recording of traffic with no request in it.")
    text, grammars = "", []
    for body, api in reversed(latest.items()):
        grammars.append(
            HeldGrammar(Source(body, Dialect.JSON), Extract.of([(body, len(text))]), api)
        )
        text += body + "\n"
    return Holder(f"{path} (requests)", text, tuple(grammars))


def _is_request(text: str) -> bool:
    if not re.match(r"\s*\{", text):
        return False
    return request_in(text) is not None


def _recognise(path: Path, text: str) -> Holder | None:
    name, suffix = str(path), path.suffix.lower()
    if "curl" in text and suffix not in (".log", ".py") and (holder := _curl_script(path, text)):
        return holder
    if suffix == ".py" and (holder := _python_program(name, text)):
        return holder
    if suffix in _SCRIPTS and (zod := _ZOD_SIGN.search(text)):
        message = (
            "This is a Zod schema, which gbnf-lab cannot run. Print its JSON Schema with "
            f"console.log(JSON.stringify(z.toJSONSchema({zod[1] or 'schema'}))), or in Zod 3 with "
            "the zod-to-json-schema package, and give that file instead."
        )
        return Holder(name, text, problems=(error("not-a-grammar", Span(*zod.span()), message),))
    if suffix == ".log" or (": error parsing grammar: " in text and _LOG_SIGN.search(text)):
        return _server_log(name, text)
    return None


def _curl_script(path: Path, text: str) -> Holder | None:
    if _RULE.search(text) or not (command := find_curl(text)):
        return None
    if command.body:
        body = HeldGrammar(Source(command.body.text, Dialect.JSON), command.body, command.api)
        return Holder(str(path), command.body.alone_in(text), (body,))
    if command.body_file:
        file = path.parent / command.body_file
        # Reading a pipe would never end. pathlib raises where the name is too long to be one.
        if not os.path.isfile(file):  # noqa: PTH113
            raise LabError(f"Cannot read {file}", f"No such file, though {path} sends it.")
        text = read_text(file, MAX_REQUEST_BYTES)
        body = HeldGrammar(Source(text, Dialect.JSON), None, command.api)
        return Holder(str(file), text, (body,), origin=file)
    message = "This is a curl command with no JSON body in it. Write the body after -d."
    return Holder(str(path), "", problems=(error("not-a-grammar", Span(0, 0), message),))


def _python_program(name: str, text: str) -> Holder | None:
    if not (program := read_program(text)):
        return None
    if strings := program.grammars[:MAX_GRAMMARS_IN_A_FILE]:
        eaten = [eaten_backslashes(string) for string in strings]
        sound = (one.received for one, fault in zip(strings, eaten, strict=True) if not fault)
        grammars = tuple(HeldGrammar(Source(extract.text), extract) for extract in sound)
        return Holder(name, text, grammars, tuple(filter(None, eaten)))
    if program.classes:
        model = program.classes[-1]
        advice = (
            f"For a Pydantic model in it, give {name}:{model}, which runs the file, or print its "
            f"schema with json.dumps({model}.model_json_schema())."
        )
        start = max(text.find(f"class {model}"), 0)
    elif (start := text.find("::=")) >= 0:
        advice = "Its grammar is put together as it runs: print that to a file, and give the file."
    else:
        return None
    message = f"This is Python source, not a grammar. {advice}"
    return Holder(name, text, problems=(error("not-a-grammar", Span(start, start + 3), message),))


def _server_log(name: str, text: str) -> Holder | None:
    if extracts := refused_grammars(text):
        grammars = (HeldGrammar(Source(one.text), one, is_logged=True) for one in extracts)
        return Holder(name, text, tuple(grammars))
    if _RULE.match(text):  # A grammar after all, under a log's name.
        return None
    message = "This seems to be a log, not a grammar, and it shows no grammar that was refused."
    return Holder(
        name, text, problems=(other_fault(text) or error("not-a-grammar", Span(0, 0), message),)
    )
