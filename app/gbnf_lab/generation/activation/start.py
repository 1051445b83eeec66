"""Where the grammar stands when a reply starts, and how far given tokens fit from there."""

from collections.abc import Iterable
from dataclasses import dataclass

from gbnf_lab.constraints.protocol import Constraint, Cursor, Refusal, Token, Tokenizer, plain
from gbnf_lab.generation.activation.preamble import ReasoningBlock
from gbnf_lab.generation.activation.state import GrammarState, state_at
from gbnf_lab.generation.activation.thinking import guess_marks
from gbnf_lab.generation.activation.triggers import TriggerError, TriggerWatch, trigger_finder
from gbnf_lab.generation.request import Activation, Mode, Request
from gbnf_lab.generation.trace import Misfit, StopReason
from gbnf_lab.models.protocol import ReasoningMarks


@dataclass(frozen=True)
class ReplyStart:
    """The grammar's state after the accepted prompt and the prefill, or why they do not fit."""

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
    """The reply's start. The grammar reads the user's text only: no BOS, markers or added space.

    Without a tokenizer the texts are fed whole, which is enough to mark them in an editor.
    """
    if constraint is None:
        return ReplyStart(GrammarState())
    before = prompt_text.removesuffix(request.prefill)
    if marks is None and (request.activation.lazy or request.activation.after_thinking):
        marks = guess_marks(before, request.prefill, tokenizer)
    state = _first_state(request.activation, constraint.start(), tokenizer, before, marks)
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
    activation: Activation,
    start: Cursor,
    tokenizer: Tokenizer | None,
    prompt: str,
    marks: ReasoningMarks | None,
) -> GrammarState:
    if activation.lazy and activation.after_thinking:
        raise TriggerError("trigger-invalid", "Choose either lazy or after_thinking, not both.")
    if activation.lazy:
        thoughts = b"" if marks and marks.are_open_after(prompt) else None
        finder = trigger_finder(activation, start, tokenizer)
        return state_at(TriggerWatch(start, finder, marks, thoughts))
    if activation.after_thinking and marks:
        return state_at(ReasoningBlock(marks, start, tokenizer).after(prompt))
    return GrammarState(start)
