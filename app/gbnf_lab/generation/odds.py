"""How likely each complete answer is, with the grammar and by the model's own lights."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.batch.ending import can_only_end
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.decoders.scores import TokenScores, highest, log_sum_exp
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.setup import Setup
from gbnf_lab.models.batching import TokenIds
lazy from gbnf_lab.generation.decoders.sampler import Sampler

WIDTH = 200  # Tokens to follow from one position.
NEGLIGIBLE = 1e-7
TOGETHER = 16  # Positions to decode in one batch.
LEAST_SHARE = 0.02  # Of the likeliest path in a batch. The others wait for their turn.


@dataclass(frozen=True)
class AnswerOdds:
    """One complete text and its probabilities."""

    text: str
    constrained: float  # Under the grammar and the sampling settings.
    model: float  # The model's own probability for the text, as a share of all answers found.


@dataclass(frozen=True)
class Odds:
    """The answers that a search found, the likeliest first."""

    answers: tuple[AnswerOdds, ...]
    unexplored: float  # Constrained probability that the search did not follow to an answer.
    model_mass: float  # The model's own probability for all these answers together.


class _Path(NamedTuple):
    """The first tokens of an answer."""

    priority: float
    ids: TokenIds
    chance: float  # That the sampler takes this path,
    masked: float  # that the mask alone would,
    own: float  # and that the free model would.
    state: GrammarState  # Before the last token, until the path is taken from the heap.


def odds(runner: Runner, request: Request, budget: int, control: Control) -> Odds:
    """The likeliest answers, from a best-first search that decodes up to `budget` positions."""
    if not runner.local_model:
        raise LabError("Odds need a local model", "A server shows only its top candidates.")
    setup = runner.set_up(request)
    if misfit := setup.start.misfit:
        raise CheckError("The prompt or prefill does not fit", f"{misfit.refusal.reason}.")
    if not setup.start.state.cursor:
        raise LabError(
            "No answers to weigh", "Odds need a grammar that holds from the first token."
        )
    search = _OddsSearch(setup, runner.local_model.tokenizer)
    if pool := runner.sequence_pool():
        pool.restart()
    source = runner.score_source(setup, control)
    while paths := search.next_paths(min(budget, TOGETHER if pool else 1), control):
        budget -= len(paths)
        # The first token's odds matter most, and so they are exactly those of a run.
        if not pool or not paths[0].ids:
            search.extend(paths[0], source.scores(paths[0].ids, paths[0].state))
            continue
        due = {setup.prompt.ids + path.ids: path for path in paths}
        while due:
            for ids, logits in pool.evaluate(list(due), control.checkpoint).items():
                search.extend(due.pop(ids), TokenScores(logits))
    return search.result(request.prefill)


class _OddsSearch:
    """The paths still to follow, and the answers so far. Paths that spell the same text add up."""

    def __init__(self, setup: Setup, vocabulary: Vocabulary) -> None:
        unstarted = setup.unstarted
        sampling = unstarted.request.sampling
        self._vocabulary = vocabulary
        self._ends = sorted(vocabulary.ends)
        self._sampler = Sampler(sampling, vocabulary, setup.prompt.ids)
        self._longest = min(sampling.max_tokens, unstarted.context - unstarted.prompt_tokens)
        self._pending = [_Path(-1.0, (), 1.0, 1.0, 1.0, setup.start.state)]
        self._constrained: dict[bytes, float] = defaultdict(float)
        self._own: dict[bytes, float] = defaultdict(float)

    def next_paths(self, most: int, control: Control) -> list[_Path]:
        """The likeliest paths that need the model. Those that can only end become answers."""
        paths: list[_Path] = []
        while self._pending:
            control.checkpoint()
            if paths and self._pending[0].priority > paths[0].priority * LEAST_SHARE:
                break
            waiting = heapq.heappop(self._pending)
            if not (path := self._opened(waiting)):
                continue
            if len(paths) == most:
                heapq.heappush(self._pending, waiting)
                break
            paths.append(path)
        return paths

    def extend(self, path: _Path, scores: TokenScores) -> None:
        logits, allowed = scores.logits, scores.allowed(path.state.mask())
        chances = self._sampler.chances(logits, allowed, path.ids)
        log_allowed = log_sum_exp(logits[allowed])
        onward = np.setdiff1d(allowed, self._ends, assume_unique=True)
        if path.state.complete:
            going_on = math.exp(log_sum_exp(logits[onward]) - scores.log_total)
            self._add_answer(path, sum(map(chances.of, self._ends)), max(1 - going_on, 0.0))
        for token in onward[highest(logits[onward], WIDTH)].tolist():
            logit = logits.item(token)
            chance = path.chance * chances.of(token)
            masked = path.masked * math.exp(logit - log_allowed)
            if (weight := max(chance, masked)) > NEGLIGIBLE:
                own = path.own * math.exp(logit - scores.log_total)
                child = _Path(-weight, (*path.ids, token), chance, masked, own, path.state)
                heapq.heappush(self._pending, child)

    def result(self, prefill: str) -> Odds:
        total = sum(self._own.values())
        answers = [
            AnswerOdds(
                prefill + text.decode(errors="replace"), chance, self._own[text] / (total or 1)
            )
            for text, chance in self._constrained.items()
        ]
        answers.sort(key=lambda answer: (-answer.constrained, -answer.model))
        return Odds(tuple(answers), max(1 - sum(self._constrained.values()), 0.0), total)

    def _opened(self, path: _Path) -> _Path | None:
        """The path with the state after its last token, if there is a choice of ways on."""
        last = self._vocabulary.token(path.ids[-1]) if path.ids else None
        state = path.state.advance(last) if last else path.state
        if not isinstance(state, GrammarState) or not state.cursor:
            return None
        if can_only_end(state, self._vocabulary):
            self._add_answer(path, 1.0, 1.0)
            return None
        goes_on = len(path.ids) < self._longest and state.cursor.mask().any()
        return path._replace(state=state) if goes_on else None

    def _add_answer(self, path: _Path, chance: float, own: float) -> None:
        """Ends a path, with the sampler's and the model's own probability of ending there."""
        text = b"".join(self._vocabulary.pieces[token] for token in path.ids)
        self._constrained[text] += path.chance * chance
        self._own[text] += path.own * own
