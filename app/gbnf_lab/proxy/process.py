"""Starts the proxy in a process of its own, and hands on what it reports."""

import base64
import contextlib
import multiprocessing
import socket
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

from gbnf_lab.errors import LabError
from gbnf_lab.models.server.address import parse_address, public_address
from gbnf_lab.production.recording import CaptureUpdate
from gbnf_lab.proxy.child import serve

_STOP_SECONDS = 5
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0", "::1", "::")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=512)
    except (OSError, TypeError) as error:
        reason = getattr(error, "strerror", None) or "It is no address"
        advice = "Choose another with --host or --port."
        raise LabError(f"Cannot listen on {host}:{port}", f"{reason}. {advice}") from error


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextlib.contextmanager
def proxying(
    listener: socket.socket,
    upstream: str,
    on_update: Callable[[CaptureUpdate], None],
    on_fault: Callable[[str], None],
) -> Iterator[None]:
    """Relays from the listener until the block ends. The callbacks run on one other thread."""
    url, (host, port) = parse_address(upstream), listener.getsockname()[:2]
    if url.port == port and url.host in (host, *_LOOPBACK):
        raise LabError("The upstream is this proxy", "Give --port another port than the server's.")
    login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    arguments = (listener, public_address(upstream), f"Basic {login}" * bool(url.userinfo), theirs)
    child = context.Process(target=serve, args=arguments, daemon=True)
    child.start()
    theirs.close()
    stopping = threading.Event()
    reader = threading.Thread(target=_read, args=(ours, on_update, on_fault, stopping), daemon=True)
    try:
        try:
            ours.recv()
        except EOFError as error:
            raise LabError("The proxy did not start", "Its own message stands above.") from error
        reader.start()
        yield
    finally:
        stopping.set()
        with contextlib.suppress(OSError):
            ours.send(None)
        child.join(_STOP_SECONDS)
        child.kill()
        if reader.is_alive():
            reader.join()
        ours.close()


def _read(
    child: Connection,
    on_update: Callable[[CaptureUpdate], None],
    on_fault: Callable[[str], None],
    stopping: threading.Event,
) -> None:
    with contextlib.suppress(EOFError, OSError):
        while True:
            for update in child.recv():
                try:
                    on_update(update)
                except Exception as error:  # One exchange must not cost us the sight of the rest.
                    on_fault(f"Exchange {update.number} was not read: {type(error).__name__}.")
    if not stopping.is_set():
        on_fault("The proxy's process has ended. Start `watch` again.")
