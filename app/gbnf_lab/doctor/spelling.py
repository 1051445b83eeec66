"""Findings about an answer that the grammar has, but spelled otherwise than the model would."""

import re
from dataclasses import replace

from gbnf_lab.constraints.protocol import spans_of
from gbnf_lab.doctor.finding import (
    NEARLY_ALL,
    Finding,
    Rank,
    editable_grammar,
    grammar_remedy,
    wanted,
)
from gbnf_lab.doctor.variants import LetterCase, respelled, with_leading_space
from gbnf_lab.generation.trace import Branch, Candidate, Step
from gbnf_lab.grammar.diagnostics import Fix
from gbnf_lab.grammar.edit.rewrites import prefix_root
from gbnf_lab.text import percent


def leading_space(branch: Branch) -> Finding | None:
    for index, step in enumerate(branch.steps):
        if not (spaced := _but_for_a_space(branch, index)):
            continue
        message = (
            f"At token {index + 1} the model wanted {wanted(spaced)}, which the grammar allows "
            f"but for the space. All it allows had {percent(1 - step.rejected_mass)}, "
            "so the choice was made on leftovers."
        )
        remedy = None if index else with_leading_space(branch.request)
        return Finding("leading-space", Rank.CAUSE, message, index, spans_of(step.expected), remedy)
    return None


def _but_for_a_space(branch: Branch, index: int) -> Candidate | None:
    """A likely word that is refused at its space, and that the grammar offers without it."""
    step = branch.steps[index]
    if not step.overruled or (index and branch.steps[index - 1].text[-1:].isalnum()):
        return None  # Inside a word, a space would start another.
    floor = max(5 * (1 - step.rejected_mass), 0.01)
    offered = _offered(step)
    for candidate in step.candidates:
        text, refusal = candidate.token.text, candidate.refusal
        word = text.removeprefix(" ")
        spaced = refusal and not refusal.offset and word != text and word[:1].isalnum()
        if spaced and candidate.probability > floor and any(o.startswith(word) for o in offered):
            return candidate
    return None


def _offered(step: Step) -> list[str]:
    literals = [terminal.label[1:-1] for terminal in step.expected if terminal.label[:1] == '"']
    return literals + [one.token.text for one in step.allowed]


def trailing_space(branch: Branch) -> Finding | None:
    """A prompt that ends with the space which the model's next word would have carried."""
    request = branch.request
    if not branch.steps or not re.search(r"\w[:,]? \Z", branch.prompt_text):
        return None
    step = branch.steps[0]
    if not step.constrained or step.rejected_mass < NEARLY_ALL or not step.text[:1].isalpha():
        return None
    message = (
        "The prompt ends with a space, but this model's words carry their own leading space, so it "
        f"expected the likes of {wanted(step.candidates[0])}. All that the grammar allows had "
        f"{percent(1 - step.rejected_mass)}."
    )
    remedy = None
    if not (request.prefill or request.accept_prompt) and (
        grammar := editable_grammar(branch.request)
    ):
        fix = prefix_root(grammar, '" "', "Move the space from the prompt into the grammar")
        trimmed = replace(request, prompt=request.prompt.removesuffix(" "))
        remedy = grammar_remedy(trimmed, fix)
    return Finding("leading-space", Rank.CAUSE, message, 0, spans_of(step.expected), remedy)


def wrong_case(branch: Branch) -> Finding | None:
    for index, step in enumerate(branch.steps):
        if candidate := _other_case(step):
            message = (
                f"At token {index + 1} the model wanted {wanted(candidate)}, which the grammar has "
                f"only in another letter case. All it allows had {percent(1 - step.rejected_mass)}."
            )
            spans = spans_of(step.expected)
            remedy = grammar_remedy(branch.request, _recase(branch, step, candidate.token.text))
            return Finding("letter-case", Rank.CAUSE, message, index, spans, remedy)
    return None


def _other_case(step: Step) -> Candidate | None:
    """A likely token that would be allowed in another letter case."""
    if not step.overruled:
        return None
    allowed = {text.lower() for text in _offered(step) if len(text) > 1}
    floor = max(5 * (1 - step.rejected_mass), 0.05)
    rejected = (one for one in step.candidates if not one.allowed and one.probability > floor)
    return next((one for one in rejected if one.token.text.lower() in allowed), None)


def _recase(branch: Branch, step: Step, text: str) -> Fix | None:
    """Respells every literal on offer, so that none of them is favoured."""
    case = next((case for case in LetterCase if case.spell(text) == text), None)
    if not (case and (grammar := editable_grammar(branch.request))):
        return None
    edits = respelled(grammar, spans_of(step.expected), case)
    return Fix("Spell the answers as the model does", edits)
