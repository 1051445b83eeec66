"""The values that stand for special things in a request to llama-server."""

import math

CERTAIN = 1e4  # A logit bias that no model can outweigh.
NEVER_WRITTEN = "\uffff"  # A noncharacter, which no text holds.
# llama.cpp's common_grammar_trigger_type.
TOKEN_TRIGGER, WORD_TRIGGER, PATTERN_TRIGGER, WHOLE_PATTERN_TRIGGER = range(4)


def bias_field(bias: float) -> float | bool:
    """A logit bias as JSON, which has no infinity. `false` bans the token."""
    return bias if math.isfinite(bias) else bias > 0 and CERTAIN
