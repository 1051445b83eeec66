"""Running a request again from the rankings of an earlier reply, without the model."""

from collections.abc import Sequence
from dataclasses import replace

from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.batch.rankings import ListedScores, decode_rankings
from gbnf_lab.generation.batch.scoring import ScoresMissingError, ScoringDecoder
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.stepper import Stepper
from gbnf_lab.generation.trace import Branch


def recall(runner: Runner, request: Request, rankings: bytes) -> Branch | None:
    """The reply that `generate_many` would give, or None if it takes the model to tell.

    `rankings` are those of a reply by the same model to the same request, under any grammar.
    """
    if not (kept := decode_rankings(rankings)) or not (model := runner.local_model):
        return None
    path, vocabulary = [ranking.chosen for ranking in kept], model.tokenizer

    def scores_at(reply: Sequence[int], state: GrammarState) -> ListedScores:
        if len(reply) < len(path) and reply == path[: len(reply)]:
            scores = ListedScores(kept[len(reply)], state.mask(), vocabulary.size)
            if scores.decides(decoder.reach):
                return scores
        raise ScoresMissingError

    setup = runner.set_up(request)
    decoder = ScoringDecoder(setup, vocabulary, scores_at, keeps_rankings=False)
    stepper = Stepper(setup.unstarted, setup.start, decoder, Control())
    try:
        return replace(decoder.complete(stepper), rankings=rankings)
    except ScoresMissingError:
        return None
