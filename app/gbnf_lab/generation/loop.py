"""The one decoding loop."""

import time
from dataclasses import replace

from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.activation.start import fit
from gbnf_lab.generation.control import Cancelled, Control, Plan
from gbnf_lab.generation.decoders.protocol import TokenChoice
from gbnf_lab.generation.reply import MAX_TERMINALS, Reply
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import RunContext, Runner
from gbnf_lab.generation.trace import Branch, Candidate, StopReason
from gbnf_lab.text import quote

Stop = tuple[StopReason, str]


def generate(
    runner: Runner, request: Request, plan: Plan | None = None, control: Control | None = None
) -> Branch:
    """Raises LabError if the run cannot start. Once it has, every failure is a stop reason."""
    control = control or Control()
    setup = runner.set_up(request, control)
    try:
        if setup.opening.failure:
            return replace(
                setup.blank, stop_reason=setup.opening.failure, misfit=setup.opening.misfit
            )
        run = _Run(setup, plan or Plan(), control)
        control.on_start(setup.blank)
        return run.finish()
    finally:
        setup.decoder.close()


class _Run:
    def __init__(self, setup: RunContext, plan: Plan, control: Control) -> None:
        self._setup = setup
        self._plan = plan
        self._control = control
        self._request = request = setup.blank.request
        self._reply = Reply(setup.opening.state, request.sampling.stop)
        self._stuck: tuple[Candidate, ...] = ()
        self._times: list[float] = []
        if plan.base and plan.kept:
            setup.require_own(plan.base)
        state, misfit = fit(setup.opening.state, (step.token for step in plan.kept))
        self._kept = plan.kept[: misfit.index] if misfit else plan.kept
        forced = plan.forced
        self._forced = setup.split(forced) if isinstance(forced, str) else list(forced)
        if misfit := fit(state, self._forced)[1]:
            raise CheckError(
                f"The grammar refuses {quote(misfit.token.text)} there", f"{misfit.refusal.reason}."
            )
        # A cut-off reply gets a whole new allowance; a rewound one ends where it did before.
        allowance = request.sampling.max_tokens
        self._limit = (len(self._kept) // allowance + 1) * allowance

    def finish(self) -> Branch:
        try:
            reason, detail = self._take_given() or self._sample()
        except (Cancelled, KeyboardInterrupt):
            reason, detail = StopReason.CANCELLED, ""
        except LabError as error:
            reason, detail = StopReason.ERROR, str(error)
        reply, times = self._reply, self._times
        cursor = reply.state.cursor
        ended = reason in (StopReason.END_TOKEN, StopReason.STOP_STRING)
        complete = reply.state.complete if self._request.grammar else ended
        return replace(
            self._setup.blank,
            stop_reason=reason,
            detail=detail,
            steps=tuple(reply.steps),
            text=self._request.prefill + reply.text,
            complete=complete,
            waiting=reply.state.wait is not None,
            missing=cursor.completion() if cursor and not complete else None,
            expected=cursor.expected()[:MAX_TERMINALS] if cursor else (),
            misfit=reply.misfit,
            stuck=self._stuck,
            timing=replace(
                self._setup.decoder.timing,
                seconds=times[-1] - times[0] if times else 0.0,
                tokens=len(times),
            ),
        )

    def _take_given(self) -> Stop | None:
        reply, base = self._reply, self._plan.base
        unchanged = base and replace(base.request, sampling=self._request.sampling) == self._request
        given = [(step.token, step) for step in self._kept] + [(t, None) for t in self._forced]
        for token, earlier in given:
            if stop := self._ending():
                return stop
            if earlier and unchanged:
                reply.keep(earlier)
            else:
                self._control.checkpoint()
                choice = self._setup.decoder.weigh(reply.ids, reply.state, token)
                reply.record(choice, forced=earlier.forced if earlier else True)
            self._control.on_step(reply.steps[-1])
        return None

    def _sample(self) -> Stop:
        reply, hit = self._reply, ""
        while not (stop := self._ending() or self._interruption(hit)):
            self._control.checkpoint()
            choice = self._setup.decoder.choose(reply.ids, reply.state)
            if choice.chosen is None:
                return self._impasse(choice)
            previous = reply.steps[-1] if reply.steps else None
            step = reply.record(choice, forced=False)
            self._times.append(time.perf_counter())
            self._control.on_step(step)
            hit = self._plan.breakpoints.hit(step, previous)
        return stop

    def _ending(self) -> Stop | None:
        reply, blank = self._reply, self._setup.blank
        if reply.stop_string:
            return StopReason.STOP_STRING, reply.stop_string
        if reply.misfit and reply.state.wait:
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
        if blank.prompt_tokens + len(reply.steps) >= blank.context:
            return StopReason.CONTEXT_FULL, ""
        return None

    def _interruption(self, breakpoint_hit: str) -> Stop | None:
        if len(self._reply.steps) >= self._limit:
            return StopReason.MAX_TOKENS, ""
        if breakpoint_hit:
            return StopReason.BREAKPOINT, breakpoint_hit
        if self._control.pause.is_set() or len(self._times) == self._plan.pause_after:
            return StopReason.PAUSED, ""
        return None

    def _impasse(self, choice: TokenChoice) -> Stop:
        self._stuck = self._reply.candidates(choice.top)
        if choice.emptied_by:
            return StopReason.SAMPLER_ORDER, choice.emptied_by
        if self._reply.state.complete:
            return StopReason.GRAMMAR_FINISHED, "end tokens are banned, and nothing else can follow"
        return StopReason.DEAD_END, ""
