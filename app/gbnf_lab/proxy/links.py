"""A connection to the upstream for each of the app's own."""

import asyncio

import aiohttp
from aiohttp import web

CONNECT_SECONDS = 10


class UpstreamLinks:
    """The upstream's clients. Each serves one connection of the app, and ends with it.

    Reusing a connection saves most of the proxy's delay, but can lose a request to a server that
    has just closed it. This way, only an app that takes that risk itself meets it.
    """

    def __init__(self) -> None:
        self._clients: dict[asyncio.Task[None], aiohttp.ClientSession] = {}
        self._keepers: set[asyncio.Task[None]] = set()

    def of(self, request: web.Request) -> aiohttp.ClientSession:
        if (connection := request.task) not in self._clients:
            self._clients[connection] = _new_client()
            self._keepers.add(keeper := asyncio.create_task(self._close_after(connection)))
            keeper.add_done_callback(self._keepers.discard)
        return self._clients[connection]

    async def _close_after(self, connection: asyncio.Task[None]) -> None:
        try:
            await asyncio.wait([connection])
        finally:
            await self._clients.pop(connection).close()


def _new_client() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
    )
