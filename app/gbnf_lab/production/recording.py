"""Exchanges as the proxy sees them, and the file of JSON lines in which they are recorded."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.production.limits import MAX_CAPTURE_BYTES, MAX_REQUEST_BYTES
from gbnf_lab.production.recording_header import RECORDING_HEADER, is_recording

# JSON may take six bytes to spell one.
_MAX_LINE_BYTES = 6 * (MAX_REQUEST_BYTES + MAX_CAPTURE_BYTES)

# Two of the reasons why a captured answer may not be whole. Neither is the upstream's fault.
CLIENT_LEFT = "The app hung up."
NOT_CAPTURED = "The answer was passed on, but was too large or too fast to copy."


@dataclass(frozen=True)
class Capture:
    """One exchange. It holds no header of the request, and no query."""

    started: float  # Seconds since the epoch.
    path: str
    body: str = ""  # Empty if it is not a request for a reply, or is over the limit.
    status: int = 0
    server: str = ""  # The answer's Server header.
    answer: str = ""
    seconds: float = 0.0
    break_off: str = ""  # Why the answer is not whole, if it is not.


@dataclass(frozen=True)
class CaptureUpdate:
    """News from the proxy about one exchange."""

    number: int
    capture: Capture  # Its body comes in the first update only, and its answer bit by bit.
    is_last: bool = False


class Recorder:
    """A recording that is being written. Only its owner can read the file."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not is_recording(path) and (not path.is_file() or path.stat().st_size):
            raise LabError(f"Cannot record to {path}", "It exists, and is not a recording.")
        self._path = path
        try:
            self._file = open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
            path.chmod(0o600)
            # The line break also ends a line that an earlier run left unfinished.
            self._file.write(b"\n" if path.stat().st_size else RECORDING_HEADER + b"\n")
        except OSError as error:
            raise self._failure(error) from error

    def add(self, capture: Capture) -> None:
        try:
            self._file.write(msgspec.json.encode(capture) + b"\n")
        except OSError as error:
            raise self._failure(error) from error

    def close(self) -> None:
        self._file.close()

    def _failure(self, error: OSError) -> LabError:
        return LabError(f"Cannot record to {self._path}", f"{error.strerror}.")


def read_recording(path: Path) -> Iterator[Capture | None]:
    """Each exchange in turn, with None for a line that is damaged, as by a full disk."""
    try:
        with path.open("rb") as file:
            file.readline(len(RECORDING_HEADER) + 8)
            while line := file.readline(_MAX_LINE_BYTES):
                if line.strip():
                    yield _capture(line)
    except OSError as error:
        raise LabError(f"Cannot read {path}", f"{error.strerror}.") from error


def _capture(line: bytes) -> Capture | None:
    try:
        return msgspec.json.decode(line, type=Capture)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return None
