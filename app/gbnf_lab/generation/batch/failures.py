"""What becomes of one request among many that cannot start."""

from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, StopReason


def failed_start(request: Request, error: LabError) -> Branch:
    """A reply that holds the error. A CheckError would fail every request, so it is raised."""
    if isinstance(error, CheckError):
        raise error
    return Branch(request, StopReason.ERROR, str(error))
