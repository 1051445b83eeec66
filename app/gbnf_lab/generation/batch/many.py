"""The replies to many requests."""

from collections.abc import Generator, Iterable

from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.control import Cancelled, Control
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import Branch, StopReason


def generate_many(
    runner: Runner,
    requests: Iterable[Request],
    parallel: int | None = None,
    control: Control | None = None,
) -> Generator[tuple[int, Branch], None, None]:
    """Each request's index and reply, in the order in which they end."""
    quiet = Control(cancel=control.cancel) if control else Control()
    for index, request in enumerate(requests):
        try:
            branch = generate(runner, request, control=quiet)
        except CheckError:
            raise
        except LabError as error:
            branch = Branch(request, StopReason.ERROR, str(error))
        if branch.stop_reason is StopReason.CANCELLED:
            raise Cancelled if quiet.cancel.is_set() else KeyboardInterrupt
        yield index, branch
