"""Copies of the traffic on their way to the analysis. Nothing here waits, or keeps a key."""

import collections
import itertools
import re
import threading
import time
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gbnf_lab.files import MEGABYTE
from gbnf_lab.production.limits import MAX_CAPTURE_BYTES
from gbnf_lab.production.recording import NOT_CAPTURED, Capture, CaptureUpdate
from gbnf_lab.production.requests.apis import api_at

MAX_WAITING_BYTES = 64 * MEGABYTE
_UPDATE_BYTES = 500  # What an update costs apart from its texts.
_SHORTEST_KEY = 8  # Hiding a stand-in such as "none" would garble the text, and protect nothing.
_KEY_NAME = re.compile("auth|key|token|secret|cookie|password", re.I)
_KEY_MEMBER = re.compile(rb'("api[-_]?key"\s*:\s*")(?:[^"\\]|\\.)*+', re.I)
_HIDDEN = "…".encode()


class Outbox:
    """Updates that the analysis has yet to take. When it is full, traffic goes uncopied."""

    def __init__(self) -> None:
        self._updates: collections.deque[CaptureUpdate] = collections.deque()
        self._size = 0
        self._lock = threading.Lock()
        self.numbers = itertools.count(1)

    @property
    def is_full(self) -> bool:
        return self._size > MAX_WAITING_BYTES

    def put(self, update: CaptureUpdate) -> None:
        with self._lock:
            self._updates.append(update)
            self._size += _UPDATE_BYTES + len(update.capture.body) + len(update.capture.answer)

    def take(self) -> list[CaptureUpdate]:
        with self._lock:
            updates, self._size = list(self._updates), 0
            self._updates.clear()
        return updates


class Tap:
    """The copy of one exchange. It sends whole lines, so that no key is cut in two."""

    def __init__(
        self, outbox: Outbox, path: str, named: Iterable[tuple[str, str]], body: bytes
    ) -> None:
        """`named` are the request's headers and query, which are only searched for keys."""
        self._outbox = outbox
        self._number = next(outbox.numbers)
        values = (value for name, value in named if _KEY_NAME.search(name))
        words = (word for value in values for word in re.split(r"[\s;=]", value))
        self._keys = [word.encode(errors="replace") for word in words if len(word) >= _SHORTEST_KEY]
        self._began = time.monotonic()
        self._capture = Capture(time.time(), self._text(path.encode(errors="replace")))
        self._line = bytearray()
        self._room = MAX_CAPTURE_BYTES
        self._inflater: zlib._Decompress | None = None
        shown = self._text(_KEY_MEMBER.sub(rb"\1" + _HIDDEN, body)) if api_at(path) else ""
        self._is_copying = bool(shown)
        outbox.put(CaptureUpdate(self._number, replace(self._capture, body=shown)))

    def begin_answer(self, status: int, headers: Mapping[str, str]) -> None:
        server = self._text(headers.get("Server", "").encode(errors="replace"))
        self._capture = replace(self._capture, status=status, server=server)
        encoding = headers.get("Content-Encoding", "identity")
        if encoding in ("gzip", "deflate"):
            self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        elif encoding != "identity":
            self._give_up()

    def copy(self, chunk: bytes) -> None:
        if not self._is_copying:
            return
        try:
            data = self._inflater.decompress(chunk, self._room + 1) if self._inflater else chunk
        except zlib.error:
            data, self._room = b"", -1
        self._room -= len(data)
        if self._room < 0 or self._outbox.is_full:
            self._give_up()
            return
        whole, newline, rest = data.rpartition(b"\n")
        if newline:
            self._send(self._line + whole + newline)
            self._line.clear()
        self._line += rest

    def end(self, break_off: str = "") -> None:
        self._capture = replace(self._capture, break_off=self._capture.break_off or break_off)
        self._send(self._line, is_last=True)

    def _give_up(self) -> None:
        self._is_copying = False
        self._line.clear()
        self._capture = replace(self._capture, break_off=NOT_CAPTURED)

    def _send(self, data: bytearray, *, is_last: bool = False) -> None:
        seconds = time.monotonic() - self._began
        capture = replace(self._capture, answer=self._text(bytes(data)), seconds=seconds)
        self._outbox.put(CaptureUpdate(self._number, capture, is_last))

    def _text(self, data: bytes) -> str:
        for key in self._keys:
            data = data.replace(key, _HIDDEN)
        return data.decode(errors="replace")
