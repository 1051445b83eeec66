"""Sends a request to a server as its application would, and explains the answer."""

import collections
import contextlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.constraints.protocol import Token
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Cancelled, Control, Plan
from gbnf_lab.generation.replay.decoder import by_name
from gbnf_lab.generation.replay.evidence import gather_evidence
from gbnf_lab.generation.replay.explain import HUNG_UP, Spelling, explain, with_answer
from gbnf_lab.generation.replay.probes import ServerProber
from gbnf_lab.generation.replay.reference import our_reference
from gbnf_lab.generation.replay.steering import steer
from gbnf_lab.generation.replay.stepping import step_through
from gbnf_lab.generation.replay.writing import api_request, as_schema_request
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.models.protocol import Model
from gbnf_lab.models.server.api_server import ApiServer, Endpoint, endpoint_of
from gbnf_lab.models.server.connection import Checkpoint, HungUpError
from gbnf_lab.models.server.model import ServerModel
from gbnf_lab.production.exchange import ApiRequest, Exchange, ServerKind
from gbnf_lab.production.requests.answers import Logprob, ReplyPiece, ServerAnswer
from gbnf_lab.production.requests.apis import Api, Body, is_for_anthropic, streams
from gbnf_lab.production.requests.body import read_body, with_body

LISTED = 20  # Candidates at each position: the most that OpenAI's API and Ollama allow.


def is_replayed(model: Model, request: Request) -> bool:
    """Whether the server is sent a whole request, rather than our own prompt and grammar."""
    return isinstance(model, ApiServer) or (
        isinstance(model, ServerModel) and bool(request.original)
    )


def replay(
    model: Model, request: Request, plan: Plan | None = None, control: Control | None = None
) -> Branch:
    """The server's reply, explained. A refusal is a stop reason; failing to send is a LabError."""
    control = control or Control()
    if plan and plan.base and (plan.base.exchange or plan.kept):
        return steer(model, request, plan, control)
    if isinstance(model, ApiServer) and not request.original:
        if request.grammar and request.grammar.dialect is not Dialect.JSON:
            raise model.only_requests()
        sent = api_request(as_schema_request(request, model))
    else:
        sent = api_request(request)
    endpoint, spelling = endpoint_of(model), _spelling(model, control.checkpoint)
    started = time.perf_counter()
    exchange, answer, was_shown = _send(endpoint, request, sent, spelling, control)
    seconds = time.perf_counter() - started
    with contextlib.suppress(Cancelled, KeyboardInterrupt):  # The reply is worth having without it.
        if answer.ending or answer.error:
            prober = ServerProber(
                endpoint, read_body(sent)[0], model.info.context, control.checkpoint
            )
            exchange = gather_evidence(prober, exchange, answer)
    branch = explain(request, exchange, answer, spelling, seconds)
    if not was_shown:
        control.on_start(replace(branch, steps=(), text=""))
        for step in branch.steps:
            control.on_step(step)
    branch = replace(branch, context=model.info.context)
    if not isinstance(model, ServerModel):
        return branch
    # llama-server gives one reason for both limits.
    is_full = branch.prompt_tokens + branch.token_count >= branch.context
    if is_full and branch.stop_reason is StopReason.MAX_TOKENS:
        branch = replace(branch, stop_reason=StopReason.CONTEXT_FULL)
    return replace(branch, model=model.info.label)


def _send(
    endpoint: Endpoint, request: Request, sent: ApiRequest, spelling: Spelling, control: Control
) -> tuple[Exchange, ServerAnswer, bool]:
    """The exchange, its answer, and whether the steps were shown as they came."""
    api, body = read_body(sent)
    if api is Api.CHAT and is_for_anthropic(body):
        reason = "It is written for Anthropic's API. It can be checked and ported, but not sent."
        raise LabError("Cannot send this request", reason)
    inspected = _inspected(api, body, endpoint.kind)
    status, answer, is_live = 0, ServerAnswer(), False
    try:
        text = with_body(sent, inspected).body
        status, lines = endpoint.connection.send(sent.path, text, control.checkpoint)
        with contextlib.closing(lines):
            pieces = _arriving(answer, lines, status)
            if is_live := streams(api, inspected) and status < 400:
                reference = our_reference(request, spelling.tokenizer)
                step_through(request, reference, pieces, spelling.spell, control)
            else:
                collections.deque(pieces, maxlen=0)
        answer.error = answer.error or ("" if answer.ending else HUNG_UP)
    except HungUpError:
        answer.error = answer.error or HUNG_UP
    except Cancelled, KeyboardInterrupt:
        answer.ending = None
    exchange = Exchange(sent, status, "", server=endpoint.kind, models=endpoint.models)
    return with_answer(exchange, answer), answer, is_live and bool(answer.pieces)


def _inspected(api: Api, body: Body, server: ServerKind) -> Body:
    """The body with what inspection needs, none of which changes the reply."""
    added: dict[str, object] = {}
    if server is ServerKind.LLAMA_SERVER and api is not Api.RESPONSES:
        added = {"verbose": True} if api is not Api.COMPLETION else {}
        if api is not Api.CHAT:
            added["n_probs"] = body.get("n_probs") or LISTED
        elif body.get("tools") and body.get("stream"):
            added["stream"] = False  # It refuses to list candidates in a stream with tools.
    if api is Api.CHAT or api.is_ollama:
        added |= {"logprobs": True, "top_logprobs": body.get("top_logprobs") or LISTED}
    return {**body, **added}


def _arriving(answer: ServerAnswer, lines: Iterable[bytes], status: int) -> Iterator[ReplyPiece]:
    done = 0
    for line in lines:
        answer.feed(line)
        yield from answer.pieces[done:]
        done = len(answer.pieces)
    answer.close(status)
    yield from answer.pieces[done:]


def _spelling(model: Model, checkpoint: Checkpoint) -> Spelling:
    if not isinstance(model, ServerModel):
        return Spelling()
    vocabulary = model.tokenizer

    def spell(listed: Logprob) -> Token:
        if listed.id < 0:
            return by_name(listed)
        if listed.piece:  # Not through the vocabulary, as a stream may cut or join pieces.
            return Token(listed.id, listed.piece, listed.id in vocabulary.ends)
        return vocabulary.generated(listed.id, b"", checkpoint)

    return Spelling(vocabulary, spell)
