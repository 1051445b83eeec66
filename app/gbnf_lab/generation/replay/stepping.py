"""Takes the stepper through a reply whose tokens are given, whether or not they fit the grammar."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.constraints.protocol import NO_ID, Refusal, Token
from gbnf_lab.generation.activation.start import ReplyStart
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.replay.decoder import RecordedDecoder, TokenSpeller
from gbnf_lab.generation.replay.reference import ExplainingGrammar
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.stepper import Stepper
from gbnf_lab.generation.trace import Branch, Misfit, StopReason
from gbnf_lab.production.exchange import GrammarSource
from gbnf_lab.production.requests.answers import ReplyPiece

_FREE = GrammarState()
_FENCE = b" \t\r\n`"


def step_through(
    request: Request,
    reference: ExplainingGrammar,
    pieces: Iterable[ReplyPiece],
    spell: TokenSpeller,
    control: Control,
) -> Branch:
    """The steps of a reply. From a token that the grammar refuses on, they are unconstrained."""
    # The server has dealt with stop strings, and the steps begin after the prefill.
    bare = replace(request, prefill="", sampling=replace(request.sampling, stop=()))
    unstarted = Branch(bare, StopReason.NOT_STARTED, gbnf=reference.gbnf)
    decoder = RecordedDecoder(iter(pieces), spell)
    walk = _TokenWalk(request, reference, Stepper(unstarted, ReplyStart(_FREE), decoder, control))
    control.on_start(replace(unstarted, request=request))
    while piece := decoder.advance():
        walk.take(decoder.token, piece.aside)
    return replace(walk.finish(), request=request)


class _TokenWalk:
    """A walk through given tokens. The engine's grammar judges them all, ours only the answer."""

    def __init__(self, request: Request, reference: ExplainingGrammar, stepper: Stepper) -> None:
        self._stepper = stepper
        self._reply = stepper.reply
        self._start = reference.start
        is_ours, grammar = reference.source is GrammarSource.OURS, request.grammar
        self._is_before_answer = is_ours
        # Each engine has its own idea of the whitespace in JSON.
        self._forgives_blanks = is_ours and grammar is not None and grammar.dialect is Dialect.JSON
        self._misfit: Misfit | None = None
        self._reply.state = _FREE if is_ours else reference.start

    def take(self, token: Token, aside: int) -> None:
        """Adds the token's step. `aside` counts its bytes that come before the answer."""
        if self._is_before_answer:
            answer = token.piece[aside:]
            if not (answer.strip() if self._forgives_blanks else answer):
                self._stepper.step()
                return
            self._is_before_answer, self._reply.state = False, self._start
            if aside and self._pass(answer):
                return
        moved = self._reply.state.advance(token)
        if not isinstance(moved, Refusal):
            self._stepper.step()
        elif not self._forgive(token):
            offset = len(self._reply.text) + moved.offset
            self._misfit = Misfit(len(self._reply.steps), token, offset, moved)
            self._reply.state = _FREE
            self._stepper.step()

    def finish(self) -> Branch:
        self._stepper.stop = StopReason.END_TOKEN, ""
        return replace(self._stepper.finish(), misfit=self._misfit)

    def _forgive(self, token: Token) -> bool:
        if not self._forgives_blanks or token.is_end:
            return False
        is_after = self._reply.state.complete and not token.piece.strip(_FENCE)
        return self._pass(b"" if is_after else b"".join(token.piece.split()))

    def _pass(self, part: bytes) -> bool:
        """Takes a token of which the grammar reads only a part. No candidate is judged there."""
        reply = self._reply
        moved = reply.state.advance(Token(NO_ID, part)) if part else reply.state
        if isinstance(moved, Refusal):
            return False
        reply.state = _FREE
        self._stepper.step()
        reply.state = moved
        reply.steps[-1] = msgspec.structs.replace(
            reply.steps[-1], constrained=True, complete=moved.complete
        )
        return True
