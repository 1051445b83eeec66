"""The one decoding loop, a token at a time, over any decoder."""

import collections
import time
from dataclasses import replace

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.activation.start import ReplyStart, fit
from gbnf_lab.generation.control import Cancelled, Control, Plan
from gbnf_lab.generation.decoders.protocol import Decoder, TokenChoice
from gbnf_lab.generation.reply import MAX_TERMINALS, GrowingReply
from gbnf_lab.generation.trace import Branch, Candidate, Step, StopReason
from gbnf_lab.runtime import interruptible
from gbnf_lab.text import quote

Stop = tuple[StopReason, str]


class Stepper:
    """One reply in the making. Call `run`, or else `step` until `stop` is set and then `finish`.

    `unstarted` is the branch before its first step. A plan's forced text comes as tokens.
    """

    def __init__(
        self,
        unstarted: Branch,
        start: ReplyStart,
        decoder: Decoder,
        control: Control,
        plan: Plan | None = None,
    ) -> None:
        self._unstarted = unstarted
        self._request = unstarted.request
        self._start = start
        self._decoder = decoder
        self._control = control
        self._plan = plan or Plan()
        self._stuck: tuple[Candidate, ...] = ()
        self._times: list[float] = []
        self._given = collections.deque(() if start.failure else self._given_tokens())
        # A cut-off reply gets a whole new allowance; a rewound one ends where it did before.
        kept = sum(earlier is not None for _, earlier in self._given)
        allowance = self._request.sampling.max_tokens
        self._limit = (kept // allowance + 1) * allowance
        base = self._plan.base
        self._reuses_steps = (
            base is not None
            and not self._request.sampling.remembers
            and base.prompt_text == unstarted.prompt_text
            and replace(base.request, sampling=self._request.sampling) == self._request
        )
        self.reply = GrowingReply(start.state, self._request.sampling.stop)
        self.stop: Stop | None = (start.failure, "") if start.failure else self._ending()

    def run(self) -> Branch:
        """Steps to the end. Being cancelled is one more stop reason."""
        try:
            if not self._start.failure:
                self._control.on_start(self._unstarted)
            while not self.stop:
                self.step()
        except Cancelled, KeyboardInterrupt:
            self.stop = StopReason.CANCELLED, ""
        except BaseException:
            self._decoder.close()
            raise
        return self.finish()

    def step(self) -> None:
        """Adds one token, or finds that none can follow. A LabError becomes the stop reason."""
        try:
            with interruptible(self._control.checkpoint):
                self.stop = self._take_given() if self._given else self._sample()
        except LabError as error:
            self.stop = StopReason.ERROR, str(error)

    def finish(self) -> Branch:
        """Closes the decoder, and gives the record of the stopped reply."""
        assert self.stop
        self._decoder.close()
        (reason, detail), reply, times = self.stop, self.reply, self._times
        if self._start.failure:
            return replace(self._unstarted, stop_reason=reason, misfit=self._start.misfit)
        cursor = reply.state.cursor
        ended = reason in (StopReason.END_TOKEN, StopReason.STOP_STRING)
        complete = reply.state.complete if self._request.grammar else ended
        return replace(
            self._unstarted,
            stop_reason=reason,
            detail=detail,
            steps=tuple(reply.steps),
            text=self._request.prefill + reply.text,
            complete=complete,
            waiting=reply.state.waiting,
            missing=cursor.completion() if cursor and not complete else None,
            expected=cursor.expected()[:MAX_TERMINALS] if cursor else (),
            misfit=reply.misfit,
            stuck=self._stuck,
            timing=replace(
                self._decoder.timing,
                seconds=times[-1] - times[0] if times else 0.0,
                tokens=len(times),
            ),
        )

    def _given_tokens(self) -> list[tuple[Token, Step | None]]:
        """The plan's kept tokens that still fit, each with its earlier step, then the forced."""
        kept, forced = self._plan.kept, self._plan.forced
        assert not isinstance(forced, str)
        state, misfit = fit(self._start.state, (step.token for step in kept))
        kept = kept[: misfit.index] if misfit else kept
        if misfit := fit(state, forced)[1]:
            raise CheckError(
                f"The grammar refuses {quote(misfit.token.text)} there", f"{misfit.refusal.reason}."
            )
        return [*((step.token, step) for step in kept), *((token, None) for token in forced)]

    def _take_given(self) -> Stop | None:
        reply, (token, earlier) = self.reply, self._given.popleft()
        if earlier and self._reuses_steps:
            reply.keep(earlier)
        else:
            self._control.checkpoint()
            choice = self._decoder.weigh(reply.ids, reply.state, token)
            reply.record(choice, forced=earlier.forced if earlier else True)
        self._control.on_step(reply.steps[-1])
        return self._ending() or (None if self._given else self._interruption())

    def _sample(self) -> Stop | None:
        reply = self.reply
        if not reply.steps and (stop := self._interruption()):
            return stop
        self._control.checkpoint()
        choice = self._decoder.choose(reply.ids, reply.state)
        if choice.chosen is None:
            return self._impasse(choice)
        previous = reply.steps[-1] if reply.steps else None
        step = reply.record(choice, forced=False)
        self._times.append(time.perf_counter())
        self._control.on_step(step)
        return self._ending() or self._interruption(self._plan.breakpoints.hit(step, previous))

    def _ending(self) -> Stop | None:
        reply, unstarted = self.reply, self._unstarted
        if reply.stop_string:
            return StopReason.STOP_STRING, reply.stop_string
        if reply.misfit and reply.state.waiting:
            return StopReason.TRIGGER_MISFIRED, ""
        if reply.misfit:
            return (
                StopReason.ERROR,
                f"The model's token does not fit: {reply.misfit.refusal.reason}.",
            )
        if reply.steps and reply.steps[-1].token.is_end:
            return StopReason.END_TOKEN, ""
        if reply.state.cursor and reply.state.cursor.finished:
            return StopReason.GRAMMAR_FINISHED, ""
        # A recorded reply may not say how large the context was.
        if 0 < unstarted.context <= unstarted.prompt_tokens + len(reply.steps):
            return StopReason.CONTEXT_FULL, ""
        return None

    def _interruption(self, breakpoint_hit: str = "") -> Stop | None:
        if len(self.reply.steps) >= self._limit:
            return StopReason.MAX_TOKENS, ""
        if breakpoint_hit:
            return StopReason.BREAKPOINT, breakpoint_hit
        if self._control.pause.is_set() or len(self._times) == self._plan.pause_after:
            return StopReason.PAUSED, ""
        return None

    def _impasse(self, choice: TokenChoice) -> Stop:
        self._stuck = self.reply.candidates(choice.top)
        if choice.stop:
            return choice.stop, ""
        if choice.emptied_by:
            return StopReason.SAMPLER_ORDER, choice.emptied_by
        if self.reply.state.complete:
            return StopReason.GRAMMAR_FINISHED, "end tokens are banned, and nothing else can follow"
        return StopReason.DEAD_END, ""
