"""Grammar sources in each language, and the constraint that each becomes."""

import contextlib
import functools
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from gbnf_lab.constraints.protocol import Constraint, Tokenizer, VocabularyNeededError
from gbnf_lab.convert.limits import MAX_DOCUMENT_LENGTH
from gbnf_lab.convert.result import Conversion, Neighbour, SchemaOptions
from gbnf_lab.errors import LabError
from gbnf_lab.files import read_text
from gbnf_lab.grammar.diagnostics import Diagnostic, GrammarError, Severity, apply_edits
from gbnf_lab.grammar.limits import MAX_GRAMMAR_BYTES
from gbnf_lab.grammar.load import load
lazy from gbnf_lab.constraints.gbnf.constraint import GbnfConstraint
lazy from gbnf_lab.constraints.kbnf import KbnfConstraint
lazy from gbnf_lab.constraints.lark import LarkConstraint
lazy from gbnf_lab.convert.documents.document import with_floats
lazy from gbnf_lab.convert.documents.reader import read_document
lazy from gbnf_lab.convert.regex.convert import convert_regex
lazy from gbnf_lab.convert.schema.convert import convert_schema
lazy from gbnf_lab.convert.schema.reading.contents import ContentKind, Contents, find_schemas
lazy from gbnf_lab.convert.schema.reading.neighbours import bundle, read_neighbours
lazy from gbnf_lab.grammar.edit.repair import repair
lazy from gbnf_lab.grammar.lint import lint

_MOST_FIXES = 100

# Each engine is imported where it is needed: together they would triple a command's start-up time.


class Dialect(StrEnum):
    """A language that grammars are written in. Each value is also the file extension."""

    GBNF = "gbnf"
    JSON = "json"
    REGEX = "regex"
    LARK = "lark"
    KBNF = "kbnf"

    @property
    def label(self) -> str:
        return {"json": "JSON Schema", "regex": "Regex", "lark": "Lark"}.get(self, self.upper())

    @property
    def is_converted(self) -> bool:
        return self in (Dialect.JSON, Dialect.REGEX)

    @property
    def runs_as_gbnf(self) -> bool:
        return self not in (Dialect.LARK, Dialect.KBNF)


@dataclass(frozen=True)
class Source:
    """A grammar as the user wrote it."""

    text: str
    dialect: Dialect = Dialect.GBNF
    options: SchemaOptions = field(default_factory=SchemaOptions)
    # The files that a schema refers to, by content, so that equal sources mean the same.
    neighbours: tuple[Neighbour, ...] = ()


def named_dialect(path: Path) -> Dialect | None:
    """The dialect that the file's extension names."""
    extension = path.suffix.lower().removeprefix(".")
    if extension in ("jsonc", "yaml", "yml"):
        return Dialect.JSON
    return Dialect(extension) if extension in tuple(Dialect) else None


def dialect_of(path: Path) -> Dialect:
    """A file's dialect: GBNF unless another is named, as people keep it in .txt files too."""
    return named_dialect(path) or Dialect.GBNF


def read_source(
    path: Path, dialect: Dialect | None = None, options: SchemaOptions | None = None
) -> Source:
    dialect = dialect or dialect_of(path)
    # In GBNF the mark stays, so that the linter can say that llama.cpp trips over it.
    limit = MAX_DOCUMENT_LENGTH if dialect is Dialect.JSON else MAX_GRAMMAR_BYTES
    text = read_text(path, limit, keep_bom=dialect is Dialect.GBNF)
    return with_neighbours(Source(text, dialect, options or SchemaOptions()), path.parent)


def is_schema_file(path: Path) -> bool:
    """Whether a YAML file holds a schema, tools or a request, and so is no preset."""
    try:
        contents = schemas_of(Source(read_text(path, MAX_GRAMMAR_BYTES), Dialect.JSON))
    except LabError:
        return False
    return contents.kind is ContentKind.DEFINITIONS or any(
        found.schema != {} for found in contents.schemas
    )


def with_neighbours(source: Source, folder: Path) -> Source:
    """The source with the files that its `$ref`s name, as they now are in the folder."""
    if source.dialect is not Dialect.JSON or "$ref" not in source.text:
        return replace(source, neighbours=())
    return replace(source, neighbours=read_neighbours(source.text, folder))


def schemas_of(source: Source) -> Contents:
    """The schemas in a source, each holding its neighbours. Raises `GrammarError`."""
    contents = find_schemas(read_document(source.text).exact)
    whole = (
        replace(found, schema=with_floats(bundle(found.schema, source.neighbours).schema))
        for found in contents.schemas
    )
    return replace(contents, schemas=tuple(whole))


@functools.lru_cache(maxsize=8)
def to_gbnf(source: Source) -> Conversion:
    match source.dialect:
        case Dialect.GBNF:
            return Conversion(source.text, ())
        case Dialect.JSON:
            return convert_schema(source.text, source.options, source.neighbours)
        case Dialect.REGEX:
            return convert_regex(source.text, source.options)
    raise LabError(
        "Only for GBNF", f"{source.dialect.label} runs on its own engine and has no GBNF form."
    )


def build(source: Source, tokenizer: Tokenizer | None = None) -> Constraint:
    """The source's constraint, whose spans index `to_gbnf(source)`. Raises `GrammarError`."""
    if source.dialect is Dialect.LARK:
        return LarkConstraint(source.text, tokenizer)
    if source.dialect is Dialect.KBNF:
        return KbnfConstraint(source.text, tokenizer)
    return GbnfConstraint(load(to_gbnf(source).gbnf, tokenizer), tokenizer)


def diagnose(source: Source, tokenizer: Tokenizer | None = None) -> list[Diagnostic]:
    """Every problem in the source, with spans that index its own text."""
    if source.dialect is Dialect.GBNF:
        return lint(source.text, tokenizer)
    try:
        if source.dialect.is_converted:
            return list(to_gbnf(source).diagnostics)
        build(source, tokenizer)
    except GrammarError as error:
        return list(error.diagnostics)
    except VocabularyNeededError:
        pass
    return []


def unenforced(source: Source) -> list[Diagnostic]:
    """The warnings about what a converted source asks for and its grammar does not enforce."""
    if not source.dialect.is_converted:
        return []
    return [one for one in diagnose(source) if one.severity is Severity.WARNING]


def mend(
    source: Source, tokenizer: Tokenizer | None = None, *, unsafe: bool = False
) -> tuple[Source, list[str]]:
    """The source with its errors repaired, and the title of each fix. `unsafe` allows guesses."""
    if source.dialect is not Dialect.GBNF:
        return _mend_one_by_one(source, tokenizer, unsafe)
    text, fixed = repair(source.text, tokenizer, unsafe=unsafe)
    if any(one.code == "schema-as-grammar" for one in diagnose(Source(text))):
        with contextlib.suppress(GrammarError):
            gbnf = to_gbnf(replace(source, text=text, dialect=Dialect.JSON)).gbnf
            # The schema stays as a comment, since this may be its only copy.
            schema = "".join(f"# {line}\n" for line in text.strip().splitlines())
            return replace(source, text=f"{gbnf}\n{schema}"), ["Convert the JSON Schema"]
    titles = dict.fromkeys(fix.title for fix in fixed)
    return replace(source, text=text), list(titles)


def _mend_one_by_one(
    source: Source, tokenizer: Tokenizer | None, unsafe: bool
) -> tuple[Source, list[str]]:
    """The repair of dialects that report one error at a time. `unsafe` mends warnings too."""
    titles = []
    mended = (Severity.ERROR, Severity.WARNING) if unsafe else (Severity.ERROR,)
    for _ in range(_MOST_FIXES):
        faults = (one for one in diagnose(source, tokenizer) if one.severity in mended)
        fix = next((one.fix for one in faults if one.fix and (unsafe or one.fix.sure)), None)
        if fix is None:
            break
        source = replace(source, text=apply_edits(source.text, fix.edits))
        titles.append(fix.title)
    return source, list(dict.fromkeys(titles))
