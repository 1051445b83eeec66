"""How a run ended, in one line."""

from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.text import percent, plural, quote
lazy from gbnf_lab.generation.odds import Odds

SKEW = 0.2
CERTAIN = 0.999


def summarise(branch: Branch) -> str:
    reason = branch.stop_reason.replace("-", " ")
    if branch.stop_reason is StopReason.STOP_STRING:
        reason += f" {quote(branch.detail)}"
    elif branch.detail and branch.stop_reason is not StopReason.ERROR:
        reason += f": {branch.detail}"
    state = "✓ complete" if branch.complete else "✗ incomplete"
    if not branch.request.grammar:
        state = "no grammar"
    parts = [state, plural(branch.token_count, "token")]
    if overruled := sum(step.overruled is not None for step in branch.steps):
        parts.append(f"{overruled} overruled")
    if branch.stop_reason is not StopReason.END_TOKEN:
        parts.append(reason)
    return " · ".join(parts)


def describe_timing(branch: Branch) -> str:
    timing = branch.timing
    parts = [f"{timing.tokens_per_second:,.0f} tok/s"] if timing.seconds else []
    parts.append(f"model {timing.model_seconds * 1000:,.0f} ms")
    parts.append(f"masks {timing.mask_seconds * 1000:,.0f} ms")
    if timing.replayed:
        parts.append(f"{timing.replayed:,} replayed")
    return " · ".join(parts)


def describe_odds(odds: Odds) -> str:
    text = (
        f"{percent(round(odds.unexplored, 9))} of the constrained probability is unexplored. "
        f"Left to itself, the model gives these answers {percent(odds.model_mass)} in all."
    )
    # Taking the model's first choice every time, as temperature 0 does, is no skew.
    first = max(odds.answers, key=lambda one: one.model, default=None)
    suspects = (one for one in odds.answers if one is not first or one.constrained < CERTAIN)
    skewed = max(suspects, key=lambda one: one.constrained - one.model, default=None)
    if skewed and skewed.constrained - skewed.model > SKEW:
        text += (
            f" The grammar and the samplers favour {quote(skewed.text)}: "
            f"{percent(skewed.constrained)} against the model's {percent(skewed.model)}."
        )
    return text
