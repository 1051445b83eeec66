"""`gbnf-lab watch`"""

import contextlib
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import ModelFlags
from gbnf_lab.text import one_line, shorten
lazy from gbnf_lab.cli.inputs import settings_from
lazy from gbnf_lab.models.server.address import public_address
lazy from gbnf_lab.production.recording import Recorder
lazy from gbnf_lab.proxy.process import address_of, listen, proxying
lazy from gbnf_lab.session.traffic import TrafficEntry, TrafficLog
lazy from gbnf_lab.storage.conversations import Conversation
lazy from gbnf_lab.storage.library import FIRST_PRESET, open_target
lazy from gbnf_lab.tui.app import open_playground

DEFAULT_PORT = 8642
_LAST_VERDICTS_SECONDS = 10


def command(
    upstream: Annotated[str, typer.Option(metavar="URL", help="The server that the app uses.")],
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Where to listen; 0 takes any free port.")
    ] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also add each exchange to this file.")
    ] = None,
) -> None:
    """Pass an app's requests on to its server, and show what goes wrong with them."""
    on_terminal = console.is_terminal()
    target = public_address(upstream)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(listen(host, port))
        recorder = stack.enter_context(contextlib.closing(Recorder(record))) if record else None
        log = TrafficLog(f"{address_of(listener)} → {target}", recorder)
        if not on_terminal:
            log.on_done, log.on_warning = _print, lambda problem: console.say(problem, "warning")
            stack.callback(log.wait_until_judged, _LAST_VERDICTS_SECONDS)
        stack.enter_context(proxying(listener, upstream, log.update, log.warn))
        if on_terminal:
            _open_playground(log, upstream)
            return
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        console.say(f"Listening on {address_of(listener)} for {target}. Ctrl-C stops.")
        threading.Event().wait()


def _open_playground(log: TrafficLog, upstream: str) -> None:
    start = Conversation(open_target(FIRST_PRESET))
    open_playground(start, settings_from(ModelFlags(server=upstream)), traffic=log)


def _print(entry: TrafficEntry) -> None:
    head = f"#{entry.number} {entry.path} {entry.status or '---'} {entry.seconds:.2f} s"
    lines = [f"{head} {entry.verdict}  {shorten(entry.text, 60)}".rstrip()]
    lines += (f"  {finding.code}: {finding.message}" for finding in entry.findings)
    with contextlib.suppress(OSError):  # With nobody reading, the app must still be served.
        console.result("\n".join(map(one_line, lines)))
