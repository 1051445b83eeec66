"""Runs a preset on its cases."""

import contextlib
import time
from collections.abc import Callable, Generator, Sequence

from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.kept import KeptReplies, kept_replies
from gbnf_lab.evaluate.results import CaseResult, Evaluation
from gbnf_lab.evaluate.scoring import Scorer, digest_of
from gbnf_lab.generation.batch.many import generate_many
from gbnf_lab.generation.control import Cancelled, Control
from gbnf_lab.generation.runner import Runner
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.presets import Preset


def evaluate(
    runner: Runner,
    preset: Preset,
    cases: Sequence[Case],
    control: Control | None = None,
    on_result: Callable[[CaseResult], None] = lambda _: None,
    *,
    parallel: int | None = None,
    keep: bool = True,
) -> Evaluation:
    """Scores the cases, and reports each result as it comes. If stopped, gives those so far.

    With `keep`, replies are taken from earlier runs where those settle them, and stored.
    """
    started, results = time.perf_counter(), []
    keeping = kept_replies(runner, preset, batched=parallel != 1)
    with (
        contextlib.suppress(Cancelled, KeyboardInterrupt),
        keeping if keep else contextlib.nullcontext() as kept,
        contextlib.closing(_results(runner, preset, cases, control, parallel, kept)) as coming,
    ):
        for result in coming:
            results.append(result)
            on_result(result)
    results.sort(key=lambda result: result.index)
    seconds = time.perf_counter() - started
    return Evaluation(tuple(results), len(cases), seconds, cancelled=len(results) < len(cases))


def _results(
    runner: Runner,
    preset: Preset,
    cases: Sequence[Case],
    control: Control | None,
    parallel: int | None,
    kept: KeptReplies | None,
) -> Generator[CaseResult]:
    scorer, control = Scorer(preset, runner.model.tokenizer), control or Control()
    pending = []
    for index, case in enumerate(cases):
        control.checkpoint()
        if kept and (digest := kept.find(case)):
            yield scorer.score(index, case, digest, decoded=False)
        else:
            pending.append(index)
    if not pending:
        return
    requests = (request_for(preset, cases[index]) for index in pending)
    with contextlib.closing(generate_many(runner, requests, parallel, control)) as branches:
        for position, branch in branches:
            index, digest = pending[position], digest_of(branch)
            if kept:
                kept.keep(cases[index], digest, branch.rankings)
            yield scorer.score(index, cases[index], digest, decoded=True)
