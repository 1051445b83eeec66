"""Many replies of a server, which decodes together the requests that it has at one time."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice

from gbnf_lab.errors import LabError
from gbnf_lab.generation.batch.failures import failed_start
from gbnf_lab.generation.batch.near_ties import has_close_lead
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import Branch
from gbnf_lab.models.protocol import Model

POLL_SECONDS = 0.05


def request_together(
    model: Model, requests: Iterable[Request], width: int, control: Control
) -> Iterator[tuple[int, Branch]]:
    """Keeps `width` requests open, and hangs up on them when the caller stops."""
    numbered = enumerate(requests)
    running: dict[Future[Branch], int] = {}
    own, hang_up = threading.local(), Control()

    def start_thread() -> None:
        own.runner = Runner(model)

    def answer(request: Request) -> Branch:
        try:
            branch = generate(own.runner, request, control=hang_up)
        except LabError as error:
            return failed_start(request, error)
        return replace(branch, near_tie=has_close_lead(branch))

    with ThreadPoolExecutor(width, initializer=start_thread) as threads:
        try:
            while True:
                for index, request in islice(numbered, width - len(running)):
                    running[threads.submit(answer, request)] = index
                if not running:
                    return
                ended = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
                control.checkpoint()
                for future in sorted(ended, key=running.__getitem__):
                    yield running.pop(future), future.result()
        finally:
            hang_up.cancel.set()
