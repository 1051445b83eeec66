"""Many replies of a local model, decoded in the same batches where it can."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.batch.failures import failed_start
from gbnf_lab.generation.batch.scoring import ScoresMissingError, ScoringDecoder
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.decoders.scores import TokenScores
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.setup import Setup
from gbnf_lab.generation.stepper import Stepper
from gbnf_lab.generation.trace import Branch
from gbnf_lab.models.batching import SequencePool, TokenIds


def decode_locally(
    runner: Runner, requests: Iterable[Request], width: int, control: Control
) -> Iterator[tuple[int, Branch]]:
    assert runner.local_model
    vocabulary = runner.local_model.tokenizer
    setups = (_set_up(runner, request) for request in requests)
    # With nothing to run, the pool's memory is not claimed.
    if not (first := next(setups, None)):
        return
    everything = itertools.chain([first], setups)
    if width > 1 and (pool := runner.sequence_pool()):
        yield from _decode_together(pool, vocabulary, everything, width, control)
        return
    for index, setup in enumerate(everything):
        if isinstance(setup, Branch):
            yield index, setup
            continue
        scores_at = runner.score_source(setup, control).scores
        decoder = ScoringDecoder(setup, vocabulary, scores_at, skips_ending=width > 1)
        yield index, decoder.complete(Stepper(setup.unstarted, setup.start, decoder, control))


def _set_up(runner: Runner, request: Request) -> Setup | Branch:
    try:
        return runner.set_up(request)
    except LabError as error:
        return failed_start(request, error)


def _decode_together(
    pool: SequencePool,
    vocabulary: Vocabulary,
    setups: Iterator[Setup | Branch],
    width: int,
    control: Control,
) -> Iterator[tuple[int, Branch]]:
    """Keeps `width` replies going. A Branch among the setups is one that could not start."""
    numbered = enumerate(setups)
    running: dict[int, _PooledReply] = {}
    scores: dict[TokenIds, TokenScores] = {}  # From the last batch.
    pool.restart()
    while True:
        for index, reply in list(running.items()):
            if branch := reply.advance():
                del running[index]
                yield index, branch
        while len(running) < width and (entry := next(numbered, None)):
            index, setup = entry
            if isinstance(setup, Branch):
                yield index, setup
            elif branch := (reply := _PooledReply(setup, vocabulary, scores, control)).advance():
                yield index, branch
            else:
                running[index] = reply
        if not running:
            return
        scores.clear()
        rows = pool.evaluate([reply.awaited for reply in running.values()], control.checkpoint)
        scores.update((ids, TokenScores(logits)) for ids, logits in rows.items())


class _PooledReply:
    """A stepper that goes as far as the scores at hand take it."""

    def __init__(
        self,
        setup: Setup,
        vocabulary: Vocabulary,
        scores: Mapping[TokenIds, TokenScores],
        control: Control,
    ) -> None:
        self.awaited = self._prompt = setup.prompt.ids
        self._scores = scores
        self._decoder = ScoringDecoder(setup, vocabulary, self._scores_at)
        self._stepper = Stepper(setup.unstarted, setup.start, self._decoder, control)

    def advance(self) -> Branch | None:
        """The finished reply, or None if it waits for the scores after `awaited`."""
        try:
            return self._decoder.complete(self._stepper)
        except ScoresMissingError:
            return None

    def _scores_at(self, reply: Sequence[int], _: GrammarState) -> TokenScores:
        self.awaited = (*self._prompt, *reply)
        if not (scores := self._scores.get(self.awaited)):
            raise ScoresMissingError
        return scores
