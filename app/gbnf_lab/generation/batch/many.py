"""The replies to many requests."""

from collections.abc import Generator, Iterable

from gbnf_lab.errors import LabError
from gbnf_lab.generation.batch.threaded import request_together
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import Branch
from gbnf_lab.models.batching import MAX_SEQUENCES
lazy from gbnf_lab.generation.batch.local import decode_locally

LOCAL_PARALLEL = 64
SERVER_PARALLEL = 8


def generate_many(
    runner: Runner,
    requests: Iterable[Request],
    parallel: int | None = None,
    control: Control | None = None,
) -> Generator[tuple[int, Branch]]:
    """Each request's index and reply, in the order in which they end.

    It reads no more than `parallel` requests ahead. With 1, each reply has the steps that
    `generate` gives. With more, a reply marked as a near-tie may differ, since batches round
    differently. A request that cannot start ends with ERROR, but a CheckError is raised.
    Of `control`, only `cancel` counts, and it raises Cancelled.
    """
    if parallel is not None and not 1 <= parallel <= MAX_SEQUENCES:
        raise LabError("Cannot run that many at once", f"Choose from 1 to {MAX_SEQUENCES}.")
    control = Control(cancel=control.cancel) if control else Control()
    if runner.local_model:
        yield from decode_locally(runner, requests, parallel or LOCAL_PARALLEL, control)
    else:
        yield from request_together(runner.model, requests, parallel or SERVER_PARALLEL, control)
