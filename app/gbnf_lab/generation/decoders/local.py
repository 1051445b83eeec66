"""Decoding on a model in this process, where every logit can be seen."""

import collections
import contextlib
import time
from collections.abc import Sequence

from gbnf_lab.constraints.protocol import Mask, Refusal, Token
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.ahead import DecodingThread
from gbnf_lab.generation.decoders.chooser import Pick, TokenChooser
from gbnf_lab.generation.decoders.protocol import TokenChoice
from gbnf_lab.generation.decoders.score_source import ScoreSource
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Timing

BURST_SECONDS = 0.08


class LocalDecoder:
    """The decoder for one reply of a local model. After `choose`, the reply must follow its choice.

    It decodes ahead, so that inspection costs little. With cores to spare, the two overlap.
    Without, it decodes a burst of tokens and then inspects them all, since each decode sweeps the
    processor's caches and the first inspection after it takes three times as long as the next.
    """

    def __init__(self, source: ScoreSource, request: Request) -> None:
        sampling, grammar = request.sampling, request.grammar
        self._source = source
        self._vocabulary = source.model.tokenizer
        self._sampling = sampling
        self._chooser = TokenChooser(sampling, self._vocabulary, source.prompt.ids)
        self._overlaps = source.model.info.has_spare_cores and not source.drafts
        # Inspecting a burst goes back in the grammar, for which other engines reread the reply.
        self._bursts = not grammar or grammar.dialect.runs_as_gbnf
        self._thread: DecodingThread | None = None
        self._burst: collections.deque[TokenChoice] = collections.deque()
        self._has_decoded = False
        self._mask_seconds = 0.0

    @property
    def timing(self) -> Timing:
        return Timing(0, 0, self._source.seconds, self._mask_seconds, self._source.replayed)

    def close(self) -> None:
        self._burst.clear()
        if self._thread:
            self._thread.close()
        self._thread = None

    def choose(self, reply: Sequence[int], state: GrammarState) -> TokenChoice:
        if self._burst:
            return self._burst.popleft()
        mask = self._mask(state)
        if self._thread and (pick := self._thread.next_pick(mask)):
            return self._inspect(pick)
        self.close()
        started, replayed = time.perf_counter(), self._source.replayed
        scores = self._source.scores(reply, state)
        if scores.last and scores.last[1] == self._sampling and _same(scores.last[0], mask):
            return scores.last[2]
        pick = self._chooser.pick(reply, scores, mask)
        if pick.token is not None and self._source.replayed == replayed:
            following = [*reply, pick.token]
            if self._overlaps:
                self._thread = DecodingThread(self._source, self._chooser, following, self._goes_on)
            elif self._bursts and self._has_decoded:  # The first token is shown at once.
                picks = self._picks_until(started + BURST_SECONDS, following, state)
                self._burst.extend(map(self._inspect, picks))
            self._has_decoded = True
        return self._inspect(pick)

    def weigh(self, reply: Sequence[int], state: GrammarState, token: Token) -> TokenChoice:
        self.close()
        pick = self._chooser.pick(reply, self._source.scores(reply, state), self._mask(state))
        return self._chooser.inspect(pick._replace(token=token.id))

    def _picks_until(self, deadline: float, reply: list[int], state: GrammarState) -> list[Pick]:
        """The next picks, up to the deadline. `state` is from before the reply's last token."""
        picks: list[Pick] = []
        with contextlib.suppress(LabError):  # It comes again when the stepper gets there.
            while time.perf_counter() < deadline and self._goes_on(reply):
                moved = state.advance(self._vocabulary.token(reply[-1]))
                if isinstance(moved, Refusal) or (moved.cursor and moved.cursor.finished):
                    break
                state, scores = moved, self._source.scores(reply, moved)
                picks.append(pick := self._chooser.pick(reply, scores, self._mask(state)))
                if pick.token is None:
                    break
                reply.append(pick.token)
        return picks

    def _goes_on(self, reply: Sequence[int]) -> bool:
        return (
            reply[-1] not in self._vocabulary.ends
            and len(reply) % self._sampling.max_tokens > 0
            and self._source.room(reply) > 0
        )

    def _inspect(self, pick: Pick) -> TokenChoice:
        choice = self._chooser.inspect(pick)
        if not self._sampling.remembers:
            pick.scores.last = pick.mask, self._sampling, choice
        return choice

    def _mask(self, state: GrammarState) -> Mask | None:
        started = time.perf_counter()
        mask = state.mask()
        self._mask_seconds += time.perf_counter() - started
        return mask


def _same(first: Mask | None, second: Mask | None) -> bool:
    if first is None or second is None:
        return first is second
    return first is second or first.tobytes() == second.tobytes()
