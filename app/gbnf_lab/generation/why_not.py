"""Why a reply did not go on with some other text."""

import contextlib
import math
from dataclasses import dataclass

from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.start import fit
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.replay.abilities import why_no_steering
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import Branch, Misfit
from gbnf_lab.text import percent, quote
lazy from gbnf_lab.generation.replay.steering import engine_request


@dataclass(frozen=True)
class WhyNot:
    """What kept a text out of a reply. The figures are for its usual tokens."""

    text: str
    probability: float | None  # The model's own; None if a server did not list one of the tokens.
    chance: float | None  # Of being sampled, under the grammar.
    misfit: Misfit | None

    @property
    def message(self) -> str:
        text = quote(self.text)
        own = "The server does not rank it among its top candidates."
        if self.probability is not None:
            own = f"The model gave it {_fine(self.probability)}."
        if self.misfit:
            refusal = self.misfit.refusal
            where = f"at character {self.misfit.offset + 1}"
            return f"The grammar ruled out {text} {where}: {refusal.reason}. {own}"
        if self.chance is None:
            return f"The grammar allows {text}, so it was the model's choice. {own}"
        if not self.chance:
            return f"The grammar allows {text}; the model ruled it out. {own} The samplers cut it."
        return f"The grammar allows {text}. {own} The sampler's odds were {_fine(self.chance)}."


def _fine(probability: float) -> str:
    return f"{probability:.1e}" if 0 < probability < 0.001 else percent(probability)


def _request_behind(branch: Branch) -> Request:
    """The request that made the reply: for one sent as it is, with the engine's own prompt."""
    if not branch.exchange:
        return branch.request
    return engine_request(branch)


def why_not(runner: Runner, branch: Branch, index: int, text: str, control: Control) -> WhyNot:
    """Weighs `text` in place of the branch's steps from `index` on."""
    if reason := why_no_steering(branch):
        raise LabError("Not possible with this reply", reason)
    run = runner.prepare(_request_behind(branch), control)
    run.require_own(branch)
    before = [step.token for step in branch.steps[:index]]
    state = fit(run.start.state, before)[0]
    tokens = run.split(text)[: branch.context - branch.prompt_tokens - index]
    misfit = fit(state, tokens)[1]
    ids = [token.id for token in before]
    probabilities: list[float | None] = []
    chances: list[float | None] = []
    with contextlib.closing(run.decoder):
        for token in tokens:
            control.checkpoint()
            choice = run.decoder.weigh(ids, state, token)
            assert choice.chosen
            own = choice.chosen.probability
            probabilities.append(own if own or choice.exact else None)
            chances.append(choice.chance)
            ids.append(token.id)
            moved = state.advance(token)
            state = moved if isinstance(moved, GrammarState) else GrammarState()
    return WhyNot(text, _product(probabilities), _product(chances), misfit)


def _product(factors: list[float | None]) -> float | None:
    """The product, or None if any factor is unknown."""
    known = [factor for factor in factors if factor is not None]
    return math.prod(known) if len(known) == len(factors) else None
