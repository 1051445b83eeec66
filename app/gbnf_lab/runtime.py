"""The interpreter's settings, and the way to stop long work from another thread."""

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_stop_checks: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("stop_checks", default=())


def suit_interpreter() -> None:
    """Suits the interpreter to a program that holds large, long-lived graphs."""
    # By default the collector scans every grammar and trace far more often than it finds anything.
    gc.set_threshold(10_000, 4, 20)
    # How long a busy background thread may keep a key press, or the model's thread, waiting.
    sys.setswitchinterval(0.001)


@contextlib.contextmanager
def interruptible(check: Callable[[], None]) -> Iterator[None]:
    """Has all long work on this thread call `check` often, which ends that work by raising.

    The checks of the blocks around this one stay in force.
    """
    token = _stop_checks.set((*_stop_checks.get(), check))
    try:
        yield
    finally:
        _stop_checks.reset(token)


def checkpoint() -> None:
    """Lets a long loop be stopped. Call it only where an exception leaves nothing half done."""
    for check in _stop_checks.get():
        check()
