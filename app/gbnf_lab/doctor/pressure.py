"""Findings about places where the grammar and the model pulled different ways."""

from dataclasses import replace

from gbnf_lab.constraints.protocol import list_terminals, spans_of
from gbnf_lab.doctor.finding import (
    NEARLY_ALL,
    Finding,
    Rank,
    Remedy,
    editable_grammar,
    grammar_remedy,
    wanted,
)
from gbnf_lab.doctor.variants import with_format_hint
from gbnf_lab.generation.activation import thinking
from gbnf_lab.generation.request import Activation, Mode
from gbnf_lab.generation.trace import Branch
from gbnf_lab.grammar.diagnostics import Fix, insertion
from gbnf_lab.grammar.edit.rewrites import allow_end_before
from gbnf_lab.text import percent, quote

STRONG = 0.3  # A wish that the model holds with this probability is worth reporting.


def stop_blocked(branch: Branch) -> Finding | None:
    for index, step in enumerate(branch.steps):
        if step.overruled and step.overruled.token.is_end and step.end_probability >= STRONG:
            message = (
                f"At token {index + 1} the model wanted to end ({percent(step.end_probability)}), "
                f"but the grammar required {list_terminals(step.expected)}. What follows is filler."
            )
            spans, grammar = spans_of(step.expected), editable_grammar(branch.request)
            fixes = (allow_end_before(grammar, span) for span in spans if grammar)
            remedy = grammar_remedy(branch.request, next(filter(None, fixes), None))
            return Finding("stop-blocked", Rank.CAUSE, message, index, spans, remedy)
    return None


def thinking_blocked(branch: Branch) -> Finding | None:
    if not branch.steps or not (step := branch.steps[0]).constrained:
        return None
    if not (marks := branch.reasoning):
        return None
    if marks.are_open_after(branch.prompt_text) and marks.closer not in branch.text:
        message = (
            f"The prompt ends inside a reasoning block, and the grammar gave the model no way to "
            f"close it with {quote(marks.closer)}. Its answer stands where its thoughts should."
        )
    elif step.overruled and thinking.may_open(step.overruled.token.text, marks):
        message = (
            f"The model wanted to think first, with {wanted(step.overruled)}, and was refused."
        )
    else:
        return None
    request = replace(branch.request, activation=Activation(after_thinking=True))
    remedy = Remedy("Start the grammar after the reasoning", request)
    return Finding("thinking-blocked", Rank.CAUSE, message, 0, spans_of(step.expected), remedy)


def format_unprompted(branch: Branch) -> Finding | None:
    request = branch.request
    if not branch.steps or request.prefill or request.accept_prompt:
        return None
    step = branch.steps[0]
    if not step.overruled or step.rejected_mass < NEARLY_ALL:
        return None
    first = step.overruled.token.text.strip()
    fence = first.startswith("``")
    # In raw mode a word is just the model's other answer, unless the grammar wants no word at all.
    prose = first[:1].isalpha() and (
        request.mode is Mode.CHAT or not step.text.strip()[:1].isalnum()
    )
    if not (fence or prose):
        return None
    message = (
        f"The model set out to write {'a code fence' if fence else 'prose'}: it wanted "
        f"{wanted(step.overruled)}, and {percent(step.rejected_mass)} of its probability was "
        "rejected. A model never sees the grammar, so the prompt has to ask for the format."
    )
    spans, remedy = spans_of(step.expected), with_format_hint(request)
    return Finding("format-unprompted", Rank.DOUBT, message, 0, spans, remedy)


def special_token_leak(branch: Branch) -> Finding | None:
    for index, step in enumerate(branch.steps):
        token = step.token
        as_text = not any(terminal.label.startswith(("<", "!")) for terminal in step.matched)
        if token.is_control and not token.is_end and step.matched and as_text:
            message = (
                f"Token {index + 1} is the control token {quote(token.text)}. llama.cpp matches "
                f"its spelling as text, here against {list_terminals(step.matched)}, and then "
                "may leave it out of the output."
            )
            remedy = grammar_remedy(branch.request, _ban(branch, token.id))
            spans = spans_of(step.matched)
            return Finding("special-token-leak", Rank.CAUSE, message, index, spans, remedy)
    return None


def _ban(branch: Branch, token: int) -> Fix | None:
    """A rule that names the token, after which llama.cpp no longer reads it as text."""
    if not editable_grammar(branch.request):
        return None
    rule = f"\n# Naming a token keeps it from matching as text.\nnever-{token} ::= <[{token}]>\n"
    return Fix("Keep that token out", (insertion(len(branch.gbnf), rule),))
