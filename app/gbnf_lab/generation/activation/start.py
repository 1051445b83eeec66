"""Where the grammar stands when a reply starts, and how far given tokens fit from there."""

from collections.abc import Iterable
from dataclasses import dataclass

from gbnf_lab.constraints.protocol import Constraint, Refusal, Token, Tokenizer, plain
from gbnf_lab.generation.activation import thinking
from gbnf_lab.generation.activation.state import GrammarState, Wait, thinking_state
from gbnf_lab.generation.activation.triggers import TriggerError, trigger_watcher
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.generation.trace import Misfit, StopReason
from gbnf_lab.models.protocol import ReasoningMarks


@dataclass(frozen=True)
class ReplyStart:
    state: GrammarState
    misfit: Misfit | None = None
    failure: StopReason | None = None


def fit(state: GrammarState, tokens: Iterable[Token]) -> tuple[GrammarState, Misfit | None]:
    """The state after the tokens that fit, and the first one that does not."""
    pieces: list[bytes] = []
    for token in tokens:
        if isinstance(moved := state.advance(token), Refusal):
            offset = len(b"".join(pieces).decode(errors="ignore")) + moved.offset
            return state, Misfit(len(pieces), token, offset, moved)
        state = moved
        pieces.append(token.piece)
    return state, None


def open_reply(
    request: Request,
    constraint: Constraint | None,
    tokenizer: Tokenizer | None,
    prompt_text: str,
    marks: ReasoningMarks | None = None,
) -> ReplyStart:
    """Feeds the user's text only: no BOS, no template markers and no added space.

    Without a tokenizer the texts are fed whole, which is enough to mark them in an editor.
    """
    if constraint is None:
        return ReplyStart(GrammarState())
    state = _first_state(request, constraint, tokenizer, prompt_text.removesuffix(request.prefill))
    texts = (
        (request.prompt if request.accept_prompt else "", StopReason.PROMPT_REJECTED),
        (request.prefill, StopReason.PREFILL_REJECTED),
    )
    for text, failure in texts:
        special = request.mode is Mode.RAW
        tokens = tokenizer.split(text, special=special) if tokenizer and text else [plain(text)]
        state, misfit = fit(state, tokens if text else ())
        if misfit:
            return ReplyStart(state, misfit, failure)
    return ReplyStart(state)


def _first_state(
    request: Request, constraint: Constraint, tokenizer: Tokenizer | None, before_reply: str
) -> GrammarState:
    start, activation = constraint.start(), request.activation
    if activation.lazy and activation.after_thinking:
        raise TriggerError("trigger-invalid", "Choose either lazy or after_thinking, not both.")
    if activation.lazy:
        return GrammarState(wait=Wait(start, trigger_watcher(activation, start, tokenizer)))
    if not activation.after_thinking:
        return GrammarState(start)
    if block := thinking.open_block(before_reply) or thinking.block_opened_by(request.prefill):
        return thinking_state(start, block)
    if not tokenizer:
        return GrammarState(start)
    for block in thinking.BLOCKS:
        if (token := tokenizer.token_named(block.opener)) is not None:
            return GrammarState(start, thinking=(token, block))
    raise TriggerError(
        "trigger-invalid",
        "The grammar is set to start after thinking, but this model has no token that opens a "
        'reasoning block. Turn that off, or prefill "<think>".',
    )
