"""A server's answer as an ordinary branch, with a step for each token that it listed."""

from dataclasses import dataclass, replace

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.constraints.protocol import NO_ID, Tokenizer
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.replay.decoder import TokenSpeller, by_name
from gbnf_lab.generation.replay.reference import ExplainingGrammar, engine_reference, our_reference
from gbnf_lab.generation.replay.settings import setting_path
from gbnf_lab.generation.replay.stepping import step_through
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, StopReason, Timing
from gbnf_lab.production.exchange import Exchange, GrammarSource
from gbnf_lab.production.requests.answers import Ending, Logprob, ReplyPiece, ServerAnswer
from gbnf_lab.production.requests.apis import member, text_at
from gbnf_lab.production.requests.body import read_body
from gbnf_lab.production.requests.constraint import is_for_tools
from gbnf_lab.production.requests.tools import requires_call
from gbnf_lab.production.requests.validity import is_json
from gbnf_lab.text import inert

HUNG_UP = "The answer stopped in the middle. The server may have crashed: see its log."


@dataclass(frozen=True)
class Spelling:
    """What is known of the server's vocabulary."""

    tokenizer: Tokenizer | None = None
    spell: TokenSpeller = by_name


def with_answer(exchange: Exchange, answer: ServerAnswer) -> Exchange:
    return replace(
        exchange,
        reply="".join(answer.content),
        reasoning="".join(answer.reasoning),
        calls=tuple(answer.calls.values()),
        error=answer.error,
        build=answer.build or exchange.build,
    )


def explain(
    request: Request, exchange: Exchange, answer: ServerAnswer, spelling: Spelling, seconds: float
) -> Branch:
    """The branch for all of an answer. `exchange` has been given the answer already."""
    api, body = read_body(exchange.request)
    pieces = answer.pieces + _call_pieces(answer)
    if exchange.reply and not exchange.reply.startswith(request.prefill):  # Not all repeat it.
        exchange = replace(exchange, reply=request.prefill + exchange.reply)
    reference = engine_reference(answer.revealed, text_at(body, "grammar"), spelling.tokenizer)
    if reference and exchange.dropped:
        reference = replace(reference, start=GrammarState())
    branch = (
        step_through(request, reference, pieces, spelling.spell, Control()) if reference else None
    )
    # A stream leaves out the markup around reasoning and calls, which the engine's grammar has.
    if not (reference and branch) or branch.misfit:
        is_prose = is_for_tools(body) and not exchange.calls
        reference = ExplainingGrammar() if is_prose else our_reference(request, spelling.tokenizer)
        branch = step_through(request, reference, pieces, spelling.spell, Control())
    limit = member(body, *setting_path(api, body, "max_tokens"))
    reason = _stop_reason(answer, limit if isinstance(limit, int) else 0)
    complete = _is_complete(branch, exchange, reason)
    stop = "" if complete or reason is not StopReason.END_TOKEN else _stop_string(branch, answer)
    return replace(
        branch,
        stop_reason=StopReason.STOP_STRING if stop else reason,
        detail=stop or inert(answer.error),
        text=exchange.reply or "\n".join(call.text for call in exchange.calls),
        complete=complete,
        waiting=not complete and not any(step.constrained for step in branch.steps),
        missing=None if complete else branch.missing,
        prompt_text=text_at(answer.revealed, "prompt"),
        prompt_tokens=answer.prompt_tokens,
        model=inert(answer.model or text_at(body, "model")),
        notice=_notice(reference, branch, exchange),
        timing=Timing(seconds, answer.tokens or len(branch.steps), seconds) if pieces else Timing(),
        exchange=replace(
            exchange, grammar_source=reference.source, grammar_settings=reference.settings
        ),
    )


def _call_pieces(answer: ServerAnswer) -> list[ReplyPiece]:
    """Calls that came apart from the listed tokens."""
    spelled = b"".join(piece.chosen.piece for piece in answer.pieces)
    unlisted = [call for call in answer.calls.values() if call.name.encode() not in spelled]
    lines = ("\n" * bool(at or spelled) + call.text for at, call in enumerate(unlisted))
    return [ReplyPiece(Logprob(NO_ID, line.encode(), 0.0)) for line in lines]


def _stop_reason(answer: ServerAnswer, limit: int) -> StopReason:
    if answer.error:
        return StopReason.ERROR
    if answer.ending is None:
        return StopReason.CANCELLED
    # llama-server's responses API calls a reply that was cut off completed.
    is_cut = answer.ending is Ending.LIMIT or 0 < limit <= answer.tokens
    return StopReason.MAX_TOKENS if is_cut else StopReason.END_TOKEN


def _stop_string(branch: Branch, answer: ServerAnswer) -> str:
    """The stop string that cut the reply short. Only llama-server says which, or that one did."""
    stops = branch.request.sampling.stop
    only = stops[0] if len(stops) == 1 and not branch.misfit else ""
    return text_at(answer.revealed, "stopping_word") or only


def _is_complete(branch: Branch, exchange: Exchange, reason: StopReason) -> bool:
    """Whether the application got a whole reply of the kind that it asked for."""
    grammar, ended = branch.request.grammar, reason is StopReason.END_TOKEN
    if reason in (StopReason.ERROR, StopReason.CANCELLED):
        return False
    if exchange.calls or not grammar:
        return ended
    if is_for_tools(body := read_body(exchange.request)[1]):
        return ended and not requires_call(body)
    if grammar.dialect is not Dialect.JSON:
        return branch.complete or (ended and branch.waiting)
    return is_json(exchange.reply)


def _notice(reference: ExplainingGrammar, branch: Branch, exchange: Exchange) -> str:
    notes = []
    if reference.source is GrammarSource.OURS:
        notes.append(
            "The server did not show a grammar for this reply, so it is explained with gbnf-lab's, "
            "which may differ."
        )
    if branch.steps and not any(step.candidates for step in branch.steps):
        notes.append("It came with no probabilities, so its steps are pieces of text, not tokens.")
    return " ".join(notes) if not exchange.error else ""
