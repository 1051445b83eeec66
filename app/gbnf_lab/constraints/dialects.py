"""Grammar sources in each language, and the constraint that each becomes."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from gbnf_lab.constraints.protocol import Constraint, Tokenizer, VocabularyNeededError
from gbnf_lab.convert.result import Conversion, SchemaOptions
from gbnf_lab.errors import LabError
from gbnf_lab.files import read_text
from gbnf_lab.grammar.diagnostics import Diagnostic, GrammarError
from gbnf_lab.grammar.limits import MAX_GRAMMAR_BYTES
from gbnf_lab.grammar.load import load

# Each engine is imported where it is needed: together they would triple a command's start-up time.


class Dialect(StrEnum):
    """Each value is also the file extension."""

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
    text: str
    dialect: Dialect = Dialect.GBNF
    options: SchemaOptions = field(default_factory=SchemaOptions)


def named_dialect(path: Path) -> Dialect | None:
    """The one that the file's extension names."""
    extension = path.suffix.lower().removeprefix(".")
    return Dialect(extension) if extension in tuple(Dialect) else None


def dialect_of(path: Path) -> Dialect:
    """Under any other extension it is GBNF, which people also keep in .txt and .bnf files."""
    return named_dialect(path) or Dialect.GBNF


def read_source(
    path: Path, dialect: Dialect | None = None, options: SchemaOptions | None = None
) -> Source:
    dialect = dialect or dialect_of(path)
    # In GBNF the mark stays, so that the linter can say that llama.cpp trips over it.
    text = read_text(path, MAX_GRAMMAR_BYTES, keep_bom=dialect is Dialect.GBNF)
    return Source(text, dialect, options or SchemaOptions())


@functools.lru_cache(maxsize=8)
def to_gbnf(source: Source) -> Conversion:
    match source.dialect:
        case Dialect.GBNF:
            return Conversion(source.text, ())
        case Dialect.JSON:
            from gbnf_lab.convert.schema.convert import convert_schema

            return convert_schema(source.text, source.options)
        case Dialect.REGEX:
            from gbnf_lab.convert.regex.convert import convert_regex

            return convert_regex(source.text, source.options)
    raise LabError(
        "Only for GBNF", f"{source.dialect.label} runs on its own engine and has no GBNF form."
    )


def build(source: Source, tokenizer: Tokenizer | None = None) -> Constraint:
    """Raises GrammarError if the engine refuses the grammar. Spans index `to_gbnf(source)`."""
    if source.dialect is Dialect.LARK:
        from gbnf_lab.constraints.lark import LarkConstraint

        return LarkConstraint(source.text, tokenizer)
    if source.dialect is Dialect.KBNF:
        from gbnf_lab.constraints.kbnf import KbnfConstraint

        return KbnfConstraint(source.text, tokenizer)
    from gbnf_lab.constraints.gbnf.constraint import GbnfConstraint

    return GbnfConstraint(load(to_gbnf(source).gbnf, tokenizer), tokenizer)


def diagnose(source: Source, tokenizer: Tokenizer | None = None) -> list[Diagnostic]:
    """Every problem in the source, with spans that index its own text."""
    if source.dialect is Dialect.GBNF:
        from gbnf_lab.grammar.lint import lint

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


def mend(source: Source, tokenizer: Tokenizer | None = None) -> tuple[Source, list[str]]:
    """GBNF with its errors repaired, and the title of each fix. What loads keeps its language."""
    if source.dialect is not Dialect.GBNF:
        return source, []
    from gbnf_lab.grammar.edit.repair import repair

    text, fixed = repair(source.text, tokenizer)
    if any(one.code == "schema-as-grammar" for one in diagnose(Source(text))):
        with contextlib.suppress(GrammarError):
            gbnf = to_gbnf(replace(source, text=text, dialect=Dialect.JSON)).gbnf
            # The schema stays as a comment, since this may be its only copy.
            schema = "".join(f"# {line}\n" for line in text.strip().splitlines())
            return replace(source, text=f"{gbnf}\n{schema}"), ["Convert the JSON Schema"]
    titles = dict.fromkeys(fix.title for fix in fixed)
    return replace(source, text=text), list(titles)
