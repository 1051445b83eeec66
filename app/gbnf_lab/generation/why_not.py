"""Why a reply did not go on with some other text."""

from dataclasses import dataclass

from gbnf_lab.generation.activation.start import fit
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import Branch, Misfit
from gbnf_lab.text import percent, quote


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


def why_not(runner: Runner, branch: Branch, index: int, text: str, control: Control) -> WhyNot:
    run = runner.prepare(branch.request, control)
    run.require_own(branch)
    before = [step.token for step in branch.steps[:index]]
    state = fit(run.start.state, before)[0]
    tokens = run.split(text)[: branch.context - branch.prompt_tokens - index]
    misfit = fit(state, tokens)[1]
    ids = [token.id for token in before]
    probability: float | None = 1.0
    chance: float | None = 1.0
    try:
        for token in tokens:
            control.checkpoint()
            choice = run.decoder.weigh(ids, state, token)
            assert choice.chosen
            known = choice.exact or choice.chosen.probability
            probability = probability and (
                probability * choice.chosen.probability if known else None
            )
            chance = None if chance is None or choice.chance is None else chance * choice.chance
            ids.append(token.id)
            state = (
                moved if isinstance(moved := state.advance(token), GrammarState) else GrammarState()
            )
    finally:
        run.decoder.close()
    return WhyNot(text, probability, chance, misfit)
