"""How likely each complete answer is, with the grammar and by the model's own lights."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.decoders.local import LocalDecoder
from gbnf_lab.generation.decoders.scores import highest, log_sum_exp
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.protocol import LocalModel

WIDTH = 200  # Tokens to follow from one position.
NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class Answer:
    text: str
    constrained: float  # Under the grammar and the sampling settings.
    model: float  # The model's own probability for the text, as a share of all answers found.


@dataclass(frozen=True)
class Odds:
    answers: tuple[Answer, ...]
    unexplored: float  # Constrained probability that the search did not follow to an answer.
    model_mass: float  # The model's own probability for all these answers together.


class _Path(NamedTuple):
    priority: float
    ids: tuple[int, ...]
    chance: float  # That the sampler takes this path,
    masked: float  # that the mask alone would,
    own: float  # and that the free model would.
    state: GrammarState  # Before the last token.


def odds(runner: Runner, request: Request, budget: int, control: Control) -> Odds:
    """Best first over token paths. Paths that spell the same text add up."""
    if not isinstance(runner.model, LocalModel):
        raise LabError("Odds need a local model", "A server shows only its top candidates.")
    run = runner.prepare(request, control)
    decoder, vocabulary = run.decoder, runner.model.tokenizer
    assert isinstance(decoder, LocalDecoder)
    if misfit := run.start.misfit:
        raise CheckError("The prompt or prefill does not fit", f"{misfit.refusal.reason}.")
    if not run.start.state.cursor:
        raise LabError(
            "No answers to weigh", "Odds need a grammar that holds from the first token."
        )
    longest = min(request.sampling.max_tokens, run.unstarted.context - run.unstarted.prompt_tokens)
    ends = sorted(vocabulary.ends)
    constrained: dict[bytes, float] = defaultdict(float)
    own: dict[bytes, float] = defaultdict(float)
    pending = [_Path(-1.0, (), 1.0, 1.0, 1.0, run.start.state)]
    while pending:
        control.checkpoint()
        path = heapq.heappop(pending)
        state = path.state.advance(vocabulary.token(path.ids[-1])) if path.ids else path.state
        if not isinstance(state, GrammarState) or not state.cursor:
            continue
        text = b"".join(vocabulary.pieces[token] for token in path.ids)
        mask = state.cursor.mask()
        if state.complete and (state.cursor.finished or mask.sum() == mask[ends].sum()):
            constrained[text] += path.chance
            own[text] += path.own
            continue
        if len(path.ids) >= longest or not mask.any():
            continue
        if (budget := budget - 1) < 0:
            break
        scores, allowed = decoder.scores(path.ids, state), np.flatnonzero(mask)
        chances = decoder.chances(path.ids, scores, allowed)
        log_allowed = log_sum_exp(scores.logits[allowed])
        onward = np.setdiff1d(allowed, ends, assume_unique=True)
        if state.complete:
            constrained[text] += path.chance * sum(map(chances.of, ends))
            going_on = math.exp(log_sum_exp(scores.logits[onward]) - scores.log_total)
            own[text] += path.own * max(1 - going_on, 0.0)
        for token in onward[highest(scores.logits[onward], WIDTH)].tolist():
            logit = float(scores.logits[token])
            chance = path.chance * chances.of(token)
            masked = path.masked * math.exp(logit - log_allowed)
            if max(chance, masked) > NEGLIGIBLE:
                free = path.own * math.exp(logit - scores.log_total)
                child = _Path(-max(chance, masked), (*path.ids, token), chance, masked, free, state)
                heapq.heappush(pending, child)
    total = sum(own.values())
    answers = [
        Answer(request.prefill + text.decode(errors="replace"), chance, own[text] / (total or 1))
        for text, chance in constrained.items()
    ]
    answers.sort(key=lambda answer: (-answer.constrained, -answer.model))
    return Odds(tuple(answers), max(1 - sum(constrained.values()), 0.0), total)
