"""HTTP to a server: waits that can be cancelled, and failures that name their cause."""

import asyncio
import contextlib
import json
import os
import queue
import threading
from collections.abc import Callable, Generator, Mapping

import httpx
import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.models.server.address import KEY_VARIABLE, parse_address, public_address
from gbnf_lab.production.limits import MAX_REPLY_BYTES
from gbnf_lab.text import inert, shorten

CONNECT_SECONDS = 10.0
ANSWER_SECONDS = 30.0
TOKEN_SECONDS = 600.0  # A long prompt or a queue of other users comes before the first token.
POLL_SECONDS = 0.05
_JSON = {"Content-Type": "application/json"}
_DENIED = (401, 403)

Checkpoint = Callable[[], None]
Body = Mapping[str, object]
_Arrival = int | bytes | LabError | None


class _Problem(msgspec.Struct):
    message: str = ""


class _Failure(msgspec.Struct):
    error: _Problem | str


def uninterrupted() -> None:
    """The checkpoint of a caller that cannot be cancelled."""


class ForeignServerError(LabError):
    """Something answers at the address, but not as llama-server does."""


class HungUpError(LabError):
    """The server took a request, and closed the connection before its answer was whole."""


class Connection:
    """A connection to one server.

    Requests run on an event loop of their own, as only there can a silent one be dropped.
    """

    def __init__(self, address: str) -> None:
        url = parse_address(address)
        self.address = public_address(address)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise LabError(f"Cannot use {KEY_VARIABLE}", "It must be one line of ASCII.")
        self._client = httpx.AsyncClient(
            base_url=self.address,
            auth=(url.username, url.password) if url.userinfo else None,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            follow_redirects=False,
            # The server drops idle connections, which a reused one would report as a failure.
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        self._secrets = [secret for secret in (self._key, url.password) if secret]
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def close(self) -> None:
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._wind_down(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def ask[Shape](
        self,
        path: str,
        shape: type[Shape],
        body: Body | None = None,
        checkpoint: Checkpoint = uninterrupted,
    ) -> Shape:
        return self._decode(b"\n".join(self._lines(path, body, ANSWER_SECONDS, checkpoint)), shape)

    def events[Shape](
        self, path: str, shape: type[Shape], body: Body, checkpoint: Checkpoint
    ) -> Generator[Shape]:
        """Server-sent events. Closing the generator hangs up, which frees the server's slot."""
        with contextlib.closing(self._lines(path, body, TOKEN_SECONDS, checkpoint)) as lines:
            for line in lines:
                field, _, data = line.partition(b":")
                if field == b"error" or data.lstrip().startswith(b'{"error"'):
                    raise LabError("The server failed", self._complaint(data))
                if field == b"data":
                    yield self._decode(data, shape)

    def send(
        self, path: str, body: str, checkpoint: Checkpoint = uninterrupted
    ) -> tuple[int, Generator[bytes]]:
        """Posts JSON as it is written. Gives the status, and the answer's lines as they come.

        A failure is an answer like any other, unless it is one of access or of the address.
        """
        arrivals = self._arrivals(path, body, TOKEN_SECONDS, checkpoint)
        status = next(arrivals)
        assert isinstance(status, int)
        return status, self._lines_of(arrivals, hide_secrets=status >= 400)

    def dropped(self) -> HungUpError:
        return HungUpError(
            "The server hung up",
            f"The connection to {self.address} ended in the middle of an answer. "
            "The server may have stopped or crashed: see its log.",
        )

    def foreign(self, sign: str) -> ForeignServerError:
        return ForeignServerError(
            "Not a llama-server",
            f"{self.address} {sign}. Give the address that llama-server prints when it starts.",
        )

    def _lines(
        self, path: str, body: Body | None, patience: float, checkpoint: Checkpoint
    ) -> Generator[bytes]:
        return self._lines_of(self._arrivals(path, body, patience, checkpoint))

    def _lines_of(
        self, arrivals: Generator[int | bytes], *, hide_secrets: bool = False
    ) -> Generator[bytes]:
        with contextlib.closing(arrivals):
            for line in arrivals:
                if isinstance(line, bytes):
                    yield (
                        self._hidden(line.decode(errors="replace")).encode()
                        if hide_secrets
                        else line
                    )

    def _arrivals(
        self, path: str, body: Body | str | None, patience: float, checkpoint: Checkpoint
    ) -> Generator[int | bytes]:
        """The status, and then each line."""
        if self._loop.is_closed():
            raise LabError("Not connected", f"The connection to {self.address} was closed.")
        arrivals: queue.SimpleQueue[_Arrival] = queue.SimpleQueue()
        job = asyncio.run_coroutine_threadsafe(
            self._fetch(path, body, patience, arrivals.put), self._loop
        )
        job.add_done_callback(lambda _: arrivals.put(None))
        try:
            while True:
                checkpoint()
                try:
                    arrival = arrivals.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                if isinstance(arrival, LabError):
                    raise arrival
                if arrival is None:
                    if job.cancelled():
                        raise self.dropped()
                    return job.result()
                yield arrival
        finally:
            job.cancel()

    async def _fetch(
        self,
        path: str,
        body: Body | str | None,
        patience: float,
        deliver: Callable[[_Arrival], None],
    ) -> None:
        timeout = httpx.Timeout(patience, connect=CONNECT_SECONDS)
        method = "GET" if body is None else "POST"
        as_written = isinstance(body, str)
        content = body if body is None or isinstance(body, str) else json.dumps(body)
        try:
            async with self._client.stream(
                method, path, content=content, headers=_JSON, timeout=timeout
            ) as response:
                is_answer = as_written and response.is_error and response.status_code not in _DENIED
                if not (response.is_success or is_answer):
                    return deliver(self._refusal(path, response, await response.aread()))
                deliver(response.status_code)
                # Not aiter_lines: it also breaks at U+2028 and the like, which JSON leaves bare.
                line = bytearray()
                async for chunk in response.aiter_bytes():
                    *ends, rest = chunk.split(b"\n")
                    for end in ends:
                        deliver(bytes(line + end))
                        line.clear()
                    line += rest
                    if as_written and response.num_bytes_downloaded > MAX_REPLY_BYTES:
                        limit = f"It is over the limit of {MAX_REPLY_BYTES:,} bytes."
                        return deliver(LabError("The answer is too long", limit))
                if "event-stream" not in response.headers.get("content-type", ""):
                    deliver(bytes(line))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            deliver(LabError(f"Cannot reach {self.address}", self._why_unreachable(error)))
        except httpx.TimeoutException:
            silence = f"{self.address} sent nothing for {patience:g} seconds."
            deliver(LabError("The server timed out", silence))
        except httpx.HTTPError:
            deliver(self.dropped())

    async def _wind_down(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._client.aclose()
        await self._loop.shutdown_asyncgens()

    def _decode[Shape](self, data: bytes, shape: type[Shape]) -> Shape:
        try:
            return msgspec.json.decode(data.decode(errors="replace"), type=shape)
        except msgspec.DecodeError as error:
            raise self.foreign(f"gave an unexpected answer ({self._shown(str(error))})") from error

    def _refusal(self, path: str, response: httpx.Response, body: bytes) -> LabError:
        status = response.status_code
        if status in _DENIED:
            advice = f"It refuses the key in {KEY_VARIABLE}."
            advice = advice if self._key else f"Put its API key in the variable {KEY_VARIABLE}."
            return LabError(f"No access to {self.address}", advice)
        if 300 <= status < 400:
            target = response.headers.get("location", "").partition("?")[0].rpartition("@")[2]
            return LabError(
                f"{self.address} redirects",
                f"It points to {self._shown(target) or 'nowhere'}. Redirects are not followed, so "
                "that your key and prompts go only where you said. Give the final address.",
            )
        if status in (404, 405):
            return self.foreign(f"has no {path}")
        if status == 503:
            return LabError("The server is not ready", f"{self._complaint(body)} Try again soon.")
        return LabError(f"The server failed with status {status}", self._complaint(body))

    def _complaint(self, body: bytes) -> str:
        text = body.decode(errors="replace")
        for shape in (_Failure, _Problem):
            with contextlib.suppress(msgspec.DecodeError):
                found = msgspec.json.decode(text, type=shape)
                problem = found.error if isinstance(found, _Failure) else found
                text = (problem.message if isinstance(problem, _Problem) else str(problem)) or text
                break
        if not text.strip():
            return "It gave no reason."
        said = f"It says: {self._shown(text).rstrip('.')}."
        if "parse grammar" in text.lower():
            return f"{said} Its llama.cpp may be too old for this grammar; its log has the place."
        return said

    def _why_unreachable(self, error: BaseException) -> str:
        if isinstance(error, httpx.ConnectTimeout):
            return f"It did not pick up in {CONNECT_SECONDS:g} seconds."
        cause = self._shown(str(error)).rstrip(".") or "The connection failed"
        return f"{cause}. Check the address, and that llama-server is running there."

    def _shown(self, text: str) -> str:
        return inert(shorten(" ".join(self._hidden(text).split()), 300))

    def _hidden(self, text: str) -> str:
        """What a server or proxy said, less the request's credentials, which it may echo."""
        for secret in self._secrets:
            text = text.replace(secret, "…")
        return text
