"""Answers that the model did not mean, and whether a fix has changed that."""

from itertools import accumulate

from gbnf_lab.constraints.protocol import spans_of
from gbnf_lab.doctor.finding import Finding, Rank, wanted
from gbnf_lab.doctor.variants import LEAD_IN, with_format_hint, with_lead_in
from gbnf_lab.generation.request import Mode
from gbnf_lab.generation.trace import Branch, Candidate, Step
from gbnf_lab.text import percent, quote, shorten

NEXT_TO_NOTHING = 0.001  # Of the model's probability.
NEGLIGIBLE = 0.02
RIVAL_SHARE = 0.02  # Of what the grammar allows.


def forced_guess(branch: Branch) -> Finding | None:
    led_in = _step_after_lead_in(branch)
    for index, step in enumerate(branch.steps):
        # A lead-in lifts all the answers a little, and must not pass for a cure by that alone.
        most, share = (NEGLIGIBLE, 0) if index == led_in else (NEXT_TO_NOTHING, RIVAL_SHARE)
        if not (rival := _guessed_over(step, most, share)):
            continue
        message = (
            f"At token {index + 1} the model chose {quote(shorten(step.token.text, 30))} over "
            f"{quote(shorten(rival.token.text, 30))}, but all allowed tokens together had "
            f"{1 - step.rejected_mass:.1e} of its probability; it wanted "
            f"{wanted(step.candidates[0])}. That is a guess, not an answer."
        )
        remedy = None if index else with_lead_in(branch.request)
        if not remedy and branch.request.mode is Mode.CHAT:
            remedy = with_format_hint(branch.request)
        return Finding("forced-guess", Rank.DOUBT, message, index, spans_of(step.expected), remedy)
    return None


def doubt_after_fix(branch: Branch) -> str:
    """Why the reply after a fix may still be wrong, or "" if the model stands by it."""
    guesses = (step for step in branch.steps if _guessed_over(step, NEGLIGIBLE, 0))
    if not (step := min(guesses, key=lambda step: step.chosen.probability, default=None)):
        return ""
    return (
        f"This is no cure: the model's own probability for {quote(shorten(step.token.text, 30))} "
        f"is {percent(step.chosen.probability)}, so the answer is still a guess. "
        "Only cases can show whether the answers got better."
    )


def _step_after_lead_in(branch: Branch) -> int | None:
    if branch.text.startswith(LEAD_IN) and LEAD_IN.strip() in branch.gbnf:
        written = accumulate(len(step.text) for step in branch.steps)
        return next((index for index, end in enumerate(written) if end > len(LEAD_IN)), None)
    return None


def _guessed_over(step: Step, most: float, share: float) -> Candidate | None:
    """A rival with that share, if all that the grammar allowed had at most that probability.

    A rival says something else, and is not just the same text cut elsewhere.
    """
    if step.forced or not (step.exact and step.candidates) or 1 - step.rejected_mass > most:
        return None
    chosen = step.token.piece.strip()
    for candidate in step.allowed:
        other = candidate.token.piece.strip()
        differs = not (other.startswith(chosen) or chosen.startswith(other))
        if differs and candidate.masked >= share and not candidate.token.is_end:
            return candidate
    return None
