"""Interpreter settings for a program that holds large, long-lived graphs."""

import contextlib
import gc
import sys


def tune() -> None:
    # By default the collector scans every grammar and trace far more often than it finds anything.
    gc.set_threshold(10_000, 4, 20)
    # How long a busy background thread may keep a key press, or the model's thread, waiting.
    sys.setswitchinterval(0.001)


def confine(limit: str, most: int) -> None:
    """For a child process that may run away or crash: a cap on memory, and no core dump."""
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has the limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(getattr(resource, limit), (most, most))
