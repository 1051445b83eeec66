"""llama-server's /completion: the tokens that it samples, and how the model ranked them."""

import contextlib
import math
from collections.abc import Generator, Sequence
from typing import NamedTuple

import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.models.server.connection import Body, Checkpoint, Connection
from gbnf_lab.models.server.fields import CERTAIN, NEVER_WRITTEN

NO_STOP: Body = {"stop": [NEVER_WRITTEN]}  # With none, the server's own stop strings would apply.
_ALWAYS: Body = {
    "stream": True,
    "cache_prompt": True,
    "post_sampling_probs": False,
    "backend_sampling": False,  # It would rank only what the samplers left.
    **NO_STOP,
}
GREEDY: Body = {"n_predict": 1, "samplers": ["top_k"], "top_k": 1, "mirostat": 0}


class Ranked(NamedTuple):
    """A token in the server's list of candidates."""

    id: int
    piece: bytes  # Empty for a control token.
    probability: float  # The model's own, before the grammar and the samplers.


class Draw(NamedTuple):
    """One sampled token. The server holds tokens back until their text is whole characters.

    If `merged`, the piece is that of several tokens, and all else describes only the last one.
    """

    chosen: Ranked
    ranking: tuple[Ranked, ...]  # Empty for a token that a draft model supplied.
    merged: bool


class _Logprob(msgspec.Struct):
    id: int
    piece: list[int] = msgspec.field(name="bytes")
    logprob: float | None = None
    top_logprobs: list[_Logprob] = []

    @property
    def ranked(self) -> Ranked:
        probability = 0.0 if self.logprob is None else math.exp(min(self.logprob, 0))
        return Ranked(self.id, bytes(self.piece), probability)


class _Event(msgspec.Struct):
    stop: bool
    content: str = ""
    tokens: list[int] = []
    tokens_predicted: int = 0
    completion_probabilities: list[_Logprob] = []


def draws(
    connection: Connection, prompt: Sequence[int], settings: Body, checkpoint: Checkpoint
) -> Generator[Draw]:
    counted = 0
    with contextlib.closing(_events(connection, prompt, settings, checkpoint)) as events:
        for event in events:
            if event.stop or not event.tokens:
                continue
            merged, counted = event.tokens_predicted > counted + 1, event.tokens_predicted
            if event.completion_probabilities:
                last = event.completion_probabilities[-1]
                yield Draw(last.ranked, tuple(one.ranked for one in last.top_logprobs), merged)
            else:
                yield Draw(Ranked(event.tokens[-1], event.content.encode(), 0.0), (), merged)


def forced_draw(
    connection: Connection,
    prompt: Sequence[int],
    token: int,
    count: int,
    free: Body,
    checkpoint: Checkpoint,
) -> Draw:
    """The `count` likeliest tokens after the prompt, and `token`, which is whole characters.

    `free` are the fields that ask for no grammar.
    """
    settings = {
        **GREEDY,
        **free,
        "ignore_eos": False,
        "logit_bias": [[token, CERTAIN]],
        "n_probs": count,
    }
    found = list(draws(connection, prompt, settings, checkpoint))
    if not (found and found[0].ranking):
        raise LabError("The server lists no candidates", "It must support n_probs. See its log.")
    return found[0]


def _events(
    connection: Connection, prompt: Sequence[int], settings: Body, checkpoint: Checkpoint
) -> Generator[_Event]:
    body = {**_ALWAYS, **settings, "prompt": list(prompt)}
    with contextlib.closing(connection.events("/completion", _Event, body, checkpoint)) as events:
        for event in events:
            yield event
            if event.stop:
                return
    raise connection.dropped()
