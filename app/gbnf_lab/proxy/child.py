"""The proxy's own process. No fault or delay in the analysis can reach the traffic here."""

import asyncio
import contextlib
import ipaddress
import logging
import signal
import socket
from multiprocessing.connection import Connection

lazy from aiohttp import web

from gbnf_lab.proxy.tap import Outbox
lazy from gbnf_lab.proxy.relay import Relay

REPORT_SECONDS = 0.05
_MAX_HEADER_BYTES = 64 << 10


def serve(listener: socket.socket, upstream: str, authorization: str, parent: Connection) -> None:
    """Sends the parent lists of updates, the first when it is ready, until the parent says stop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's.
    logging.disable()  # aiohttp would quote a malformed request, with its key.
    asyncio.run(_serve(listener, upstream, authorization, parent))


async def _serve(
    listener: socket.socket, upstream: str, authorization: str, parent: Connection
) -> None:
    outbox = Outbox()
    is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    relay, app = Relay(upstream, authorization, outbox, is_local=is_local), web.Application()
    app.router.add_route("*", r"/{path:[\s\S]*}", relay.handle)
    runner = web.AppRunner(
        app,
        access_log=None,
        handler_cancellation=True,
        auto_decompress=False,
        max_field_size=_MAX_HEADER_BYTES,
        shutdown_timeout=0.1,
    )
    await runner.setup()
    await web.SockSite(runner, listener).start()
    with contextlib.suppress(OSError):  # The parent has died.
        await asyncio.to_thread(_report, outbox, parent)
        await runner.cleanup()
        parent.send(outbox.take())


def _report(outbox: Outbox, parent: Connection) -> None:
    parent.send([])
    while not parent.poll(REPORT_SECONDS):
        if updates := outbox.take():
            parent.send(updates)
    with contextlib.suppress(EOFError):
        parent.recv()
