"""What a front end needs to know of a branch that came from a request sent as it is."""

import json

from gbnf_lab.constraints.protocol import NO_ID
from gbnf_lab.generation.request import Activation
from gbnf_lab.generation.trace import Branch
from gbnf_lab.production.exchange import GrammarSource, ServerKind
from gbnf_lab.text import quote
lazy from gbnf_lab.generation.replay.settings import read_activation

_MEDIA = "<__media"  # What stands for an image or a sound in llama-server's prompt.


def why_no_steering(branch: Branch) -> str | None:
    """Why the branch cannot be rewound, continued or forced. None if it can."""
    if not (exchange := branch.exchange) or exchange.is_steered:
        return None
    tokens = [step.token for step in branch.steps if step.token.id != NO_ID]
    if exchange.server is not ServerKind.LLAMA_SERVER:
        reason = "This server takes only whole requests, and cannot go on from inside a reply."
    elif exchange.error:
        reason = "The request failed, so there is no reply to go on from."
    elif not branch.prompt_text or exchange.grammar_source is GrammarSource.OURS:
        reason = "The server did not show its prompt and grammar, which going on needs."
    elif _MEDIA in branch.prompt_text:
        reason = "The prompt holds more than text."
    elif len(tokens) < max(len(branch.steps), branch.timing.tokens - 1):
        reason = "The server did not list every token of this reply."
    else:
        return None
    return f"{reason} Run the set-up on a local model to rewind, continue or force a token."


def grammar_source(branch: Branch) -> GrammarSource:
    if branch.exchange:
        return branch.exchange.grammar_source
    return GrammarSource.OURS if branch.request.grammar else GrammarSource.NONE


def engine_activation(branch: Branch) -> Activation:
    """When the engine's own grammar takes hold."""
    if not (branch.exchange and branch.exchange.grammar_settings):
        return Activation()
    return read_activation(json.loads(branch.exchange.grammar_settings))


def describe_triggers(branch: Branch) -> str:
    """A sentence on what starts the engine's grammar, or "" if it holds at once."""
    lazy = engine_activation(branch)
    triggers = (*lazy.triggers, *lazy.trigger_tokens, *lazy.trigger_patterns)
    return f"The engine's grammar waits for {' or '.join(map(quote, triggers))}." * bool(triggers)
