"""A reply as it grows: its steps, its text, and where the grammar stands."""

import codecs
from collections.abc import Sequence
from dataclasses import replace

from gbnf_lab.constraints.protocol import Refusal, plain
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.decoders.protocol import ScoredToken, TokenChoice
from gbnf_lab.generation.trace import Candidate, Misfit, Step
from gbnf_lab.grammar.analysis.overlap import overlap

MAX_TERMINALS = 16  # Kept with each step and refusal; a rule can have thousands.


def settled(text: str, stops: Sequence[str]) -> str:
    """The text that can be shown already: short of a stop string, or of what may become one."""
    found = [at for stop in stops if stop and (at := text.find(stop)) >= 0]
    begun = [overlap(text, stop[:-1]) for stop in stops]
    return text[: min(found, default=len(text) - max(begun, default=0))]


class GrowingReply:
    """The steps so far, with their text and the grammar's state after them."""

    def __init__(self, state: GrammarState, stops: Sequence[str]) -> None:
        self.state = state
        self.steps: list[Step] = []
        self.ids: list[int] = []
        self.text = ""
        self.stop_string = ""
        self.misfit: Misfit | None = None
        self._stops = [stop for stop in stops if stop]
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        # Text lengths and states, back to where a stop string can start.
        self._marks = [(0, state)]

    def candidates(self, scored: Sequence[ScoredToken]) -> tuple[Candidate, ...]:
        return tuple([self._candidate(one) for one in scored])

    def record(self, choice: TokenChoice, *, forced: bool) -> Step:
        assert choice.chosen
        token, cursor = choice.chosen.token, self.state.cursor
        moved = self.state.advance(token)
        after = self.state if isinstance(moved, Refusal) else moved
        step = Step(
            chosen=Candidate(*choice.chosen),
            text="" if token.is_end else self._decoder.decode(token.piece),
            candidates=self.candidates(choice.top),
            allowed=tuple([Candidate(*one) for one in choice.allowed]),
            rejected_mass=choice.rejected_mass,
            end_probability=choice.end_probability,
            expected=cursor.expected()[:MAX_TERMINALS] if cursor else (),
            matched=cursor.matched(token) if cursor and after.cursor else (),
            constrained=cursor is not None,
            complete=after.complete,
            forced=forced,
            exact=choice.exact,
        )
        self._append(step, moved)
        return step

    def keep(self, step: Step) -> None:
        """Takes over a step that was recorded under the same grammar."""
        self._decoder.decode(step.token.piece)
        self._append(step, self.state.advance(step.token))

    def _candidate(self, scored: ScoredToken) -> Candidate:
        refusal = None if scored.masked else self.state.refusal(scored.token)
        if refusal and len(refusal.expected) > MAX_TERMINALS:
            refusal = replace(refusal, expected=refusal.expected[:MAX_TERMINALS])
        return Candidate(*scored, refusal)

    def _append(self, step: Step, moved: GrammarState | Refusal) -> None:
        length = len(self.text)
        self.steps.append(step)
        self.ids.append(step.token.id)
        self.text += step.text
        if isinstance(moved, Refusal):
            self.misfit = Misfit(len(self.steps) - 1, step.token, length + moved.offset, moved)
        else:
            self.state = moved
        if self._stops:
            self._cut_at_stop(length)

    def _cut_at_stop(self, checked: int) -> None:
        """Cuts off a stop string, if the text has one, and takes the grammar back to before it."""
        earliest = max(checked - max(map(len, self._stops)) + 1, 0)
        found = [(at, stop) for stop in self._stops if (at := self.text.find(stop, earliest)) >= 0]
        if not found:
            if not self._decoder.getstate()[0]:
                self._marks.append((len(self.text), self.state))
            while len(self._marks) > 1 and self._marks[1][0] <= earliest:
                del self._marks[0]
            return
        end, self.stop_string = min(found)
        self.text, self.misfit = self.text[:end], None
        length, self.state = next(mark for mark in reversed(self._marks) if mark[0] <= end)
        if isinstance(moved := self.state.advance(plain(self.text[length:])), GrammarState):
            self.state = moved
