"""The options that a llama-server was started with, where a request cannot simply replace them."""

import contextlib
from dataclasses import dataclass

import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.models.server.completions import GREEDY
from gbnf_lab.models.server.connection import Body, Connection, uninterrupted
from gbnf_lab.models.server.fields import NEVER_WRITTEN, PATTERN_TRIGGER
from gbnf_lab.text import quote

MAX_END_TOKENS = 64
# An empty grammar field would leave the server's own. This one waits for a noncharacter.
_NEVER_STARTS: Body = {
    "grammar": f"root ::= {quote(NEVER_WRITTEN)}",
    "grammar_lazy": True,
    "grammar_triggers": [{"type": PATTERN_TRIGGER, "value": NEVER_WRITTEN}],
}


@dataclass(frozen=True)
class StartupOptions:
    """Whether a server has a grammar (--grammar, --json-schema) or stop strings of its own."""

    has_grammar: bool = False
    has_stops: bool = False

    def grammar_fields(self, gbnf: str) -> Body:
        """The fields of a request for this grammar, or for none if it is ""."""
        if gbnf:
            return {"grammar": gbnf}
        return _NEVER_STARTS if self.has_grammar else {}

    def require_overridable(self, *, ignore_eos: bool) -> None:
        if ignore_eos and self.has_grammar:
            raise LabError(
                "Not possible with this server",
                "It was started with --grammar or --json-schema, and then cannot ban end tokens. "
                "Turn ignore_eos off, or start it without that option.",
            )


class _Bias(msgspec.Struct):
    token: int


class _Settings(msgspec.Struct):
    logit_bias: list[_Bias] = []
    grammar: str = ""
    stop: list[str] = []


class _Chance(msgspec.Struct):
    id: int
    prob: float | None = None
    top_probs: list[_Chance] = []


class _ProbeEvent(msgspec.Struct):
    generation_settings: _Settings | None = None
    completion_probabilities: list[_Chance] = []


def probe(connection: Connection) -> tuple[StartupOptions, list[int]]:
    """The server's options and its model's end tokens, for a token or two of decoding."""
    # It names the end tokens only as the biases by which it bans them.
    with contextlib.suppress(LabError):
        own = _settings(connection, ignore_eos=True)
        return StartupOptions(bool(own.grammar), bool(own.stop)), [b.token for b in own.logit_bias]
    # Some builds refuse that ban if they have a grammar. Any other failure comes again here.
    own = _settings(connection, ignore_eos=False)
    return StartupOptions(bool(own.grammar), bool(own.stop)), _ends_by_grammar(connection)


def _settings(connection: Connection, *, ignore_eos: bool) -> _Settings:
    events = _complete(connection, {"ignore_eos": ignore_eos})
    return events[-1].generation_settings or _Settings()


def _ends_by_grammar(connection: Connection) -> list[int]:
    """The end tokens, found as all that a grammar of the empty text allows."""
    flat = {"samplers": ["temperature"], "temperature": 100, "dynatemp_range": 0, "seed": 1}
    listed = {"post_sampling_probs": True, "n_probs": MAX_END_TOKENS, "ignore_eos": False}
    events = _complete(connection, {"grammar": 'root ::= ""', **flat, **listed})
    steps = (step for event in events for step in event.completion_probabilities)
    return sorted({one.id for step in steps for one in step.top_probs if one.prob})


def _complete(connection: Connection, settings: Body) -> list[_ProbeEvent]:
    body = {**GREEDY, "stream": True, "logit_bias": [], **settings, "prompt": [0]}
    if events := list(connection.events("/completion", _ProbeEvent, body, uninterrupted)):
        return events
    raise connection.dropped()
