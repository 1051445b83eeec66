"""Decoding a reply that is to be scored, from logits that the caller supplies."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.batch.ending import can_skip_ending, sole_ending
from gbnf_lab.generation.batch.near_ties import has_close_lead, is_close_draw
from gbnf_lab.generation.batch.rankings import Ranking, encode_rankings, ranking_of
from gbnf_lab.generation.decoders.chooser import TokenChooser
from gbnf_lab.generation.decoders.protocol import ScoredToken, TokenChoice
from gbnf_lab.generation.decoders.scores import TokenScores
from gbnf_lab.generation.setup import Setup
from gbnf_lab.generation.stepper import Stepper
from gbnf_lab.generation.trace import Branch, Timing


class ScoresMissingError(Exception):
    """Raised by a source of scores that lacks a position. The step can be tried again later."""


class ScoringDecoder:
    """A decoder that notes near-ties and rankings as it goes.

    With `skips_ending`, it asks for no more scores once the grammar leaves only one answer.
    """

    timing = Timing()

    def __init__(
        self,
        setup: Setup,
        vocabulary: Vocabulary,
        scores_at: Callable[[Sequence[int], GrammarState], TokenScores],
        *,
        skips_ending: bool = True,
        keeps_rankings: bool = True,
    ) -> None:
        unstarted, prompt = setup.unstarted, setup.prompt.ids
        self._vocabulary = vocabulary
        self._scores_at = scores_at
        self._sampling = sampling = unstarted.request.sampling
        self._skips_ending = skips_ending and can_skip_ending(sampling)
        self._allowance = min(sampling.max_tokens, unstarted.context - len(prompt))
        self._chooser = TokenChooser(sampling, vocabulary, prompt)
        self._ending: list[Token] = []
        self._rankings: list[Ranking] = []
        self._close_draw = False
        self.reach = self._chooser.sampler.reach
        self._keeps_rankings = keeps_rankings and self.reach > 0

    def choose(self, reply: Sequence[int], state: GrammarState) -> TokenChoice:
        if self._skips_ending and not self._ending:
            self._ending = sole_ending(state, self._vocabulary, self._allowance - len(reply))
        if self._ending:
            return self.weigh(reply, state, self._ending.pop(0))
        scores = self._scores_at(reply, state)
        pick = self._chooser.pick(reply, scores, state.mask())
        if pick.token is not None:
            self._close_draw |= is_close_draw(pick.chances, pick.token, self._sampling, len(reply))
            if self._keeps_rankings:
                self._rankings.append(ranking_of(pick, self.reach, self._vocabulary))
        return self._chooser.inspect(pick)

    def weigh(self, reply: Sequence[int], state: GrammarState, token: Token) -> TokenChoice:
        """The token as the only choice. The model is not asked, so it lists no candidates."""
        return TokenChoice(ScoredToken(token, 0.0, 1.0), (), (), 0.0, 0.0, exact=False)

    def close(self) -> None:
        pass

    def complete(self, stepper: Stepper) -> Branch:
        """Drives the stepper that this decoder serves. It can go on after a ScoresMissingError."""
        while not stepper.stop:
            stepper.step()
        branch = stepper.finish()
        near_tie = self._close_draw or has_close_lead(branch)
        return replace(branch, near_tie=near_tie, rankings=encode_rankings(self._rankings))
