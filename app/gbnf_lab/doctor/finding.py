"""What the doctor reports."""

from dataclasses import dataclass, replace
from enum import IntEnum

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, Candidate
from gbnf_lab.grammar.diagnostics import Fix, apply_edits
from gbnf_lab.grammar.load import load
from gbnf_lab.grammar.syntax.nodes import Grammar, Span
from gbnf_lab.text import percent, quote, shorten

NEARLY_ALL = 0.95  # Of the model's probability.


class Rank(IntEnum):
    """Causes come before their symptoms."""

    FAILURE = 0
    CAUSE = 1
    SYMPTOM = 2
    DOUBT = 3


@dataclass(frozen=True)
class Remedy:
    title: str
    request: Request  # To run instead.


@dataclass(frozen=True)
class Finding:
    code: str
    rank: Rank
    message: str
    step: int | None = None
    spans: tuple[Span, ...] = ()
    remedy: Remedy | None = None


def editable_grammar(branch: Branch) -> Grammar | None:
    """Only a grammar that the user wrote as GBNF can be rewritten for them."""
    source = branch.request.grammar
    return load(source.text) if source and source.dialect is Dialect.GBNF else None


def grammar_remedy(branch: Branch, fix: Fix | None) -> Remedy | None:
    if not fix or not (source := branch.request.grammar):
        return None
    fixed = replace(source, text=apply_edits(source.text, fix.edits))
    return Remedy(fix.title, replace(branch.request, grammar=fixed))


def wanted(candidate: Candidate) -> str:
    name = "the end token" if candidate.token.is_end else quote(shorten(candidate.token.text, 30))
    return f"{name} ({percent(candidate.probability)})"
