"""Runs native code that may hang, crash or eat all memory in a process of its own.

The parent asks one pickled question at a time through `ChildProcess`. The child's module answers
them by calling `serve`.
"""

import contextlib
import faulthandler
import mmap
import os
import pickle
import select
import subprocess
import sys
import time
import weakref
from pathlib import Path
from typing import Any

from gbnf_lab.runtime import checkpoint

POLL_SECONDS = 0.02


class ChildError(Exception):
    """The words of an exception in the child, which carries on."""


class ChildLostError(Exception):
    """The child has ended, and with it all that it knew."""

    def __init__(self, *, hung: bool) -> None:
        self.hung = hung


class ChildProcess:
    """A module as a process, which `start` starts, and starts again after it is lost.

    One thread at a time may ask, and any may `kill`.
    """

    def __init__(self, module: str) -> None:
        self._module = module
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        self._discard()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", self._module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        self._end = weakref.finalize(self, _end, self._process)

    def ask(self, seconds: float, method: str, *arguments: object) -> Any:
        """What the method returns in the child. The seconds count from when it is called there."""
        started, process = time.monotonic(), self._process
        assert process and process.stdin and process.stdout
        try:
            pickle.dump((seconds, method, arguments), process.stdin)
            process.stdin.flush()
            # Windows cannot wait on a pipe, so there only the child's own timer ends the wait.
            while (
                os.name == "posix" and not select.select([process.stdout], [], [], POLL_SECONDS)[0]
            ):
                checkpoint()
            worked, answer = pickle.load(process.stdout)
        except BaseException as error:  # After Ctrl-C too, or the next answer would be this one.
            self._discard()
            if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise ChildLostError(hung=time.monotonic() - started >= seconds) from None
            raise
        if not worked:
            raise ChildError(answer)
        return answer

    def kill(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def _discard(self) -> None:
        if self._process:
            self._process = None
            self._end()


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), process:
        process.kill()


def serve(answerer: object) -> None:
    """Calls the methods that the parent names, until it has gone or an answer takes too long."""
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What native code prints must not pass for an answer.
    while True:
        try:
            seconds, method, arguments = pickle.load(questions)
        except EOFError:
            return
        # Unlike a Python thread, this timer fires while native code holds the interpreter's lock.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            reply = True, getattr(answerer, method)(*arguments)
        except BaseException as error:  # A Rust panic is not an Exception.
            reply = False, str(error)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, answers)
        answers.flush()


def confine(headroom: int) -> None:
    """Lets this process allocate that many bytes more than it has now, and dump no core.

    A fixed cap would not do: a GPU build maps gigabytes before it does anything.
    """
    with contextlib.suppress(ImportError, ValueError, OSError):  # Only Linux has all of this.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        cap = int(Path("/proc/self/statm").read_text().split()[5]) * mmap.PAGESIZE + headroom
        resource.setrlimit(resource.RLIMIT_DATA, (cap, resource.getrlimit(resource.RLIMIT_DATA)[1]))
