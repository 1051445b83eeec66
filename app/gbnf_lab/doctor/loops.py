"""Findings about a reply that goes round in circles."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gbnf_lab.constraints.protocol import spans_of
from gbnf_lab.doctor.bounds import runaway
from gbnf_lab.doctor.finding import (
    NEARLY_ALL,
    Finding,
    Rank,
    Remedy,
    editable_grammar,
    grammar_remedy,
    loaded,
    wanted,
)
from gbnf_lab.generation.trace import Branch, Step, StopReason
from gbnf_lab.grammar.edit.rewrites import bound_repeats
from gbnf_lab.text import percent, plural, quote, shorten

BLANK_TOKENS = 8  # In a row; indented text needs two or three.
BLANK_CHARACTERS = 200
MIN_ROUNDS = 4
MIN_LOOP_TOKENS = 16
MAX_PERIOD = 64
LONG_ARRAY = 8  # Items.
LONG_STRING = 150  # Characters.


def whitespace_loop(branch: Branch) -> Finding | None:
    marks = "".join(
        "w" if step.text.isspace() and step.constrained else "." for step in branch.steps
    )
    for run in re.finditer("w+", marks):
        start, steps = run.start(), branch.steps[run.start() : run.end()]
        length = sum(len(step.text) for step in steps)
        long = len(steps) >= BLANK_TOKENS or length >= BLANK_CHARACTERS
        if not (long or _narrow_escape(branch, start, run.end())):
            continue
        message = (
            f"From token {start + 1} the model wrote {plural(len(steps), 'token')} of pure "
            f"whitespace ({plural(length, 'character')}), since the grammar lets it go on."
        )
        if start and branch.steps[start - 1].complete:
            message += f" The reply was already complete at token {start}."
        elif blocked := next((step.overruled for step in steps[::-1] if step.overruled), None):
            message += f" It was stalling: it wanted {wanted(blocked)}, which the grammar rejects."
        if not long:
            share = percent(_blank_share(branch.steps[run.end()]))
            message += f" It got out by luck, with {share} of the odds on yet more whitespace."
        return _loop("whitespace-loop", message, branch, start, steps, BLANK_TOKENS - 2)
    return None


def _narrow_escape(branch: Branch, start: int, end: int) -> bool:
    """Whether it is a short stall in an unbounded loop, which the model left against the odds."""
    if end - start < 2 or end == len(branch.steps) or not branch.gbnf:
        return False
    last, leaving = branch.steps[end - 1 : end + 1]
    stalling = min(last.rejected_mass, leaving.rejected_mass) > NEARLY_ALL
    if not stalling or _blank_share(leaving) <= leaving.chosen.masked:
        return False
    grammar = loaded(branch.gbnf)
    return bool(grammar and bound_repeats(grammar, spans_of(last.matched)))


def _blank_share(step: Step) -> float:
    return sum(one.masked for one in step.allowed if one.token.piece.isspace())


def _ran_out(branch: Branch) -> bool:
    return branch.can_continue or branch.stop_reason is StopReason.CONTEXT_FULL


def repetition_loop(branch: Branch) -> Finding | None:
    """A repetition that was still going when the reply was cut off."""
    if not _ran_out(branch):
        return None
    tokens = [step.token for step in branch.steps]
    for period in range(1, min(MAX_PERIOD, len(tokens) // MIN_ROUNDS) + 1):
        start = len(tokens) - period
        while start and tokens[start - 1] == tokens[start - 1 + period]:
            start -= 1
        steps = branch.steps[start:]
        unit = "".join(step.text for step in steps[:period])
        if len(steps) >= max(MIN_ROUNDS * period, MIN_LOOP_TOKENS) and unit.strip():
            message = (
                f"From token {start + 1} the model repeated {quote(shorten(unit, 40))} "
                f"{len(steps) // period} times, and nothing made it stop."
            )
            found = _loop("repetition-loop", message, branch, start, steps[-period:])
            if value := runaway(branch, len(tokens) - 2 * period):
                found = replace(found, message=f"{message} {value.sentence}", remedy=value.remedy)
            sampling = replace(branch.request.sampling, repeat_penalty=1.3)
            penalty = Remedy("Penalise repeats", replace(branch.request, sampling=sampling))
            unpenalised = not branch.request.sampling.penalises
            return replace(found, remedy=found.remedy or (penalty if unpenalised else None))
    return None


def endless_value(branch: Branch) -> Finding | None:
    """A long array or string that took up the reply, with or without repeating itself exactly."""
    if branch.stop_reason not in (StopReason.MAX_TOKENS, StopReason.CONTEXT_FULL):
        return None
    if branch.complete or not (value := runaway(branch, len(branch.steps) // 2)):
        return None
    size = len(value.items) or value.length
    if size < (LONG_ARRAY if value.items else LONG_STRING):
        return None
    message = f"The reply was cut off after {plural(size, 'item' if value.items else 'character')}"
    if (repeats := len(value.items) - len(set(value.items))) > size // 2:
        message += f", of which {repeats} repeat earlier ones. {value.sentence}"
        return Finding("repetition-loop", Rank.CAUSE, message, value.step, (), value.remedy)
    message += f" of one value. {value.sentence} A small model may never end it."
    return Finding("endless-value", Rank.DOUBT, message, value.step, (), value.remedy)


def _loop(
    code: str,
    message: str,
    branch: Branch,
    start: int,
    steps: Sequence[Step],
    turns: int | None = None,
) -> Finding:
    spans = spans_of(terminal for step in steps for terminal in step.matched)
    grammar = editable_grammar(branch.request)
    remedy = grammar_remedy(
        branch.request, bound_repeats(grammar, spans, turns) if grammar else None
    )
    return Finding(code, Rank.CAUSE, message, start, spans, remedy)
