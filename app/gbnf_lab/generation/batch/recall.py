"""Running a request again from the rankings of an earlier reply, without the model."""

from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import Branch


def recall(runner: Runner, request: Request, rankings: bytes) -> Branch | None:
    """The reply, or None if it takes the model to tell."""
    return None
