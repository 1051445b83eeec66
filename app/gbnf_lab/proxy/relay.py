"""Passes each request to the upstream, and its answer back, unchanged and as they come."""

import asyncio
import ipaddress
from collections.abc import AsyncIterator

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from gbnf_lab.production.limits import MAX_REQUEST_BYTES
from gbnf_lab.production.recording import CLIENT_LEFT
from gbnf_lab.proxy.links import UpstreamLinks
from gbnf_lab.proxy.tap import Outbox, Tap

UPSTREAM_LEFT = "The upstream hung up. It may have crashed: see its log."
# Headers that describe one connection, and not the message.
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding"}
    | {"upgrade", "host", "expect"}
)
_LOCAL_NAMES = (".localhost", ".local", ".internal")


class Relay:
    """The handler of the proxy's requests."""

    def __init__(
        self, upstream: str, authorization: str, outbox: Outbox, *, is_local: bool
    ) -> None:
        """`authorization` is for requests that bring none. `is_local` is true on loopback."""
        self._upstream = upstream
        self._authorization = authorization
        self._outbox = outbox
        self._is_local = is_local
        self._links = UpstreamLinks()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if self._is_local and not _is_local_name(request.url.host or ""):
            # A web page could point its own name at loopback, and so reach the upstream.
            return _failure(403, "gbnf-lab watch takes only requests for localhost.")
        head = await _read_head(request.content)
        is_whole = request.content.at_eof()
        tap = None
        if request.method == "POST" and not self._outbox.is_full:
            named = [
                *request.headers.items(),
                *request.query.items(),
                ("auth", self._authorization),
            ]
            tap = Tap(self._outbox, request.rel_url.raw_path, named, head if is_whole else b"")
        break_off = CLIENT_LEFT  # If the app hangs up, this task is cancelled.
        try:
            body = (head or None) if is_whole else _chained(head, request.content)
            response, break_off = await self._pass_on(request, body, tap)
            return response
        finally:
            if tap:
                tap.end(break_off)

    async def _pass_on(
        self, request: web.Request, body: bytes | AsyncIterator[bytes] | None, tap: Tap | None
    ) -> tuple[web.StreamResponse, str]:
        """The response, and why it broke off if it did."""
        headers = _end_to_end(request.headers)
        if self._authorization:
            headers.setdefault("Authorization", self._authorization)
        url = URL(self._upstream + request.rel_url.raw_path_qs, encoded=True)
        response = web.StreamResponse()
        try:
            async with self._links.of(request).request(
                request.method, url, headers=headers, data=body, allow_redirects=False
            ) as answer:
                response.set_status(answer.status, answer.reason)
                response.headers.extend(_end_to_end(answer.headers))
                if tap:
                    tap.begin_answer(answer.status, answer.headers)
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
                    if tap:
                        tap.copy(chunk)
            return response, ""
        except aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError:
            reason = f"gbnf-lab watch cannot reach {self._upstream}. Is the server running?"
            return _failure(502, reason), reason
        except aiohttp.ClientError, ConnectionError:
            if not request.transport or request.transport.is_closing():
                return response, CLIENT_LEFT
            request.transport.close()  # With no last chunk, so that the app sees the break.
            return response, UPSTREAM_LEFT


def _end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict(pair for pair in headers.items() if pair[0].lower() not in _HOP_BY_HOP)


def _is_local_name(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_NAMES)
    return True


async def _read_head(content: aiohttp.StreamReader) -> bytes:
    """All of the body, or as much as shows that it is too large to keep."""
    try:
        return await content.readexactly(MAX_REQUEST_BYTES + 1)
    except asyncio.IncompleteReadError as short:
        return short.partial


async def _chained(head: bytes, rest: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    yield head
    async for chunk in rest.iter_any():
        yield chunk


def _failure(status: int, message: str) -> web.Response:
    """In OpenAI's shape, so that a client shows the message."""
    return web.json_response({"error": {"message": message}}, status=status)
