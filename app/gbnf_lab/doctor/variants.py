"""Changes to a request that may get better answers. Each gives None where it does not apply."""

import functools
import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.doctor.finding import Remedy, editable_grammar, grammar_remedy
from gbnf_lab.doctor.hints import MAX_HINT, format_hint
from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.grammar.analysis.facts import Facts
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.analysis.shortest import ShortestTexts
from gbnf_lab.grammar.diagnostics import Edit, Fix, renaming
from gbnf_lab.grammar.edit.rewrites import prefix_root
from gbnf_lab.grammar.fixes.edits import rule_before
from gbnf_lab.grammar.syntax.names import mentions
from gbnf_lab.grammar.syntax.nodes import ROOT, AnyChar, CharClass, Grammar, Literal, Span
from gbnf_lab.text import quote

LEAD_IN = "The answer is "
UNPROVEN = "It changes which answer the model gives, and only cases show whether for the better."
_SAMPLES = 24


class LetterCase(Enum):
    """A way to spell answers."""

    LOWER = "lower case"
    TITLE = "title case"
    UPPER = "capitals"

    def spell(self, text: str) -> str:
        if self is LetterCase.TITLE:
            return text.title()
        return text.lower() if self is LetterCase.LOWER else text.upper()


def with_format_hint(request: Request) -> Remedy | None:
    """Tells the model the format, which it cannot see in the grammar."""
    source = request.grammar
    if not source or request.accept_prompt:
        return None
    if not (hint := format_hint(source)) or hint in request.prompt:
        return None
    # A raw prompt ends where the reply begins, so there the hint goes first.
    parts = (hint, request.prompt) if request.mode is Mode.RAW else (request.prompt, hint)
    is_schema = source.dialect is Dialect.JSON
    title = "Put the schema in the prompt" if is_schema else "Show the format in the prompt"
    return Remedy(title, replace(request, prompt="\n\n".join(filter(None, parts))), UNPROVEN)


def with_leading_space(request: Request) -> Remedy | None:
    """Lets the reply start with the space that a model's words carry."""
    grammar = _free_start(request)
    if not grammar or any(text.startswith(" ") for text in _texts(grammar)):
        return None
    return grammar_remedy(request, prefix_root(grammar, '" "?', "Allow a leading space"))


def with_lead_in(request: Request) -> Remedy | None:
    """Starts the reply with a few words, as a chat model makes its real choice in a sentence."""
    grammar = _free_start(request)
    if not grammar or request.mode is not Mode.CHAT or LEAD_IN.strip() in grammar.source:
        return None
    if not all(text.removeprefix(" ")[:1].isalnum() for text in _texts(grammar)):
        return None
    is_spaced = all(text.startswith(" ") for text in _texts(grammar))
    answer = Facts(grammar).fresh_names.like("answer")
    root = f"{ROOT} ::= {quote(LEAD_IN.strip() if is_spaced else LEAD_IN)} {answer}"
    added = rule_before(grammar.source, grammar.rules[ROOT], root)
    edits = added, *renaming(mentions(grammar)[ROOT], answer).edits
    remedy = grammar_remedy(request, Fix(f"Start the reply with {quote(LEAD_IN)}", edits))
    return remedy and replace(remedy, caveat=UNPROVEN, answer_rule=answer)


def with_case(request: Request, case: LetterCase) -> Remedy | None:
    """Respells a closed set of labels."""
    if not (grammar := _free_start(request)):
        return None
    facts = Facts(grammar)
    nodes = [node for rule in facts.in_use.values() for node in facts.nodes[rule]]
    if any(isinstance(node, CharClass | AnyChar) for node in nodes):
        return None
    edits = respelled(grammar, (node.span for node in nodes if isinstance(node, Literal)), case)
    return grammar_remedy(request, Fix(f"Spell the answers in {case.value}", edits))


def respelled(grammar: Grammar, spans: Iterable[Span], case: LetterCase) -> tuple[Edit, ...]:
    """Edits that put the literals at the spans into the letter case, apart from a lead-in."""
    literals = {span: grammar.source[span.start : span.end] for span in spans}
    return tuple(
        Edit(span, case.spell(literal))
        for span, literal in literals.items()
        if re.fullmatch(r'"[^\\]+"', literal)
        and case.spell(literal) != literal
        and LEAD_IN.strip() not in literal
    )


def _free_start(request: Request) -> Grammar | None:
    """The GBNF of a request in which no text has to fit the grammar before the reply does."""
    return None if request.prefill or request.accept_prompt else editable_grammar(request)


@functools.lru_cache(maxsize=8)
def _texts(grammar: Grammar) -> list[str]:
    """Some of the grammar's texts, or just the empty one where they are too long to look at."""
    if ShortestTexts(grammar).length(grammar.rules[ROOT]) > MAX_HINT:
        return [""]
    try:
        return samples(grammar, _SAMPLES, seed=0)
    except LabError:  # It names tokens, or has no text of a sensible length.
        return [""]
