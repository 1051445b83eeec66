"""What a front end needs to know of a branch that came from a request sent as it is."""

from gbnf_lab.generation.trace import Branch
from gbnf_lab.production.exchange import GrammarSource
from gbnf_lab.text import quote

NO_STEERING = (
    "The server wrote this reply from a whole request, and cannot go on from the middle of one. "
    "Run the set-up on a local model to rewind, continue or force a token."
)


def why_no_steering(branch: Branch) -> str | None:
    """Why the branch cannot be rewound, continued, forced or asked for odds. None if it can."""
    return NO_STEERING if branch.exchange else None


def grammar_source(branch: Branch) -> GrammarSource:
    if branch.exchange:
        return branch.exchange.grammar_source
    return GrammarSource.OURS if branch.request.grammar else GrammarSource.NONE


def describe_triggers(branch: Branch) -> str:
    """A sentence on when the engine's grammar takes hold, or "" if it does at once."""
    if not (branch.exchange and branch.exchange.triggers):
        return ""
    return f"The engine's grammar waits for {' or '.join(map(quote, branch.exchange.triggers))}."
