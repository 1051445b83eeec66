"""What the doctor reports."""

import functools
from dataclasses import dataclass, replace
from enum import IntEnum

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.generation.request import MOST_TOKENS, Request
from gbnf_lab.generation.trace import Candidate
from gbnf_lab.grammar.diagnostics import Fix, GrammarError, apply_edits
from gbnf_lab.grammar.load import load
from gbnf_lab.grammar.syntax.nodes import Grammar, Span
from gbnf_lab.text import percent, quote, shorten

NEARLY_ALL = 0.95  # Of the model's probability.


class Rank(IntEnum):
    """The kind of a finding, which orders them: causes come before their symptoms."""

    FAILURE = 0
    CAUSE = 1
    SYMPTOM = 2
    DOUBT = 3


@dataclass(frozen=True)
class Remedy:
    """A changed request to run instead."""

    title: str
    request: Request
    caveat: str = ""  # Why it may be no cure, to be shown unless its effect has been measured.
    answer_rule: str = ""  # The rule that holds the answer, if the change puts words around it.


@dataclass(frozen=True)
class Finding:
    """Something that went wrong in a run. `spans` index the branch's GBNF."""

    code: str
    rank: Rank
    message: str
    step: int | None = None
    spans: tuple[Span, ...] = ()
    remedy: Remedy | None = None


@functools.lru_cache(maxsize=8)
def loaded(gbnf: str) -> Grammar | None:
    """The grammar, read once for all the replies to it. None if it does not load."""
    try:
        return load(gbnf)
    except GrammarError:
        return None


def editable_grammar(request: Request) -> Grammar | None:
    """The request's grammar if the user wrote it as GBNF, since only that can be rewritten."""
    source = request.grammar
    return loaded(source.text) if source and source.dialect is Dialect.GBNF else None


def grammar_remedy(request: Request, fix: Fix | None) -> Remedy | None:
    if not (fix and fix.edits and (source := request.grammar)):
        return None
    fixed = replace(source, text=apply_edits(source.text, fix.edits))
    return Remedy(fix.title, replace(request, grammar=fixed))


def with_token_limit(request: Request, tokens: int) -> Request:
    return replace(request, sampling=replace(request.sampling, max_tokens=min(tokens, MOST_TOKENS)))


def wanted(candidate: Candidate) -> str:
    name = "the end token" if candidate.token.is_end else quote(shorten(candidate.token.text, 30))
    return f"{name} ({percent(candidate.probability)})"
