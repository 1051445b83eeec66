"""The interpreter's settings, and the way to stop long work from another thread."""

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_stop_check: ContextVar[Callable[[], None]] = ContextVar("stop_check", default=lambda: None)


def tune() -> None:
    """Suits the interpreter to a program that holds large, long-lived graphs."""
    # By default the collector scans every grammar and trace far more often than it finds anything.
    gc.set_threshold(10_000, 4, 20)
    # How long a busy background thread may keep a key press, or the model's thread, waiting.
    sys.setswitchinterval(0.001)


@contextlib.contextmanager
def interruptible(check: Callable[[], None]) -> Iterator[None]:
    """Has all long work on this thread call `check` often, which ends that work by raising."""
    token = _stop_check.set(check)
    try:
        yield
    finally:
        _stop_check.reset(token)


def checkpoint() -> None:
    """For loops that can run long. Call it only where an exception leaves nothing half done."""
    _stop_check.get()()


def confine(limit: str, most: int) -> None:
    """For a child process that may run away or crash: a cap on memory, and no core dump."""
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has the limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(getattr(resource, limit), (most, most))
