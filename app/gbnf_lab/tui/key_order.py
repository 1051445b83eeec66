"""Making keys take effect in the order in which they were pressed."""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn
lazy import termios

from textual import events
from textual.app import App

LONGEST_WAIT = 1.0  # For a widget that is removed before it answers.


class KeyQueue:
    """Hands the app one key at a time, each once the last has been handled.

    Textual runs a priority binding at once, and queues other keys with the focused widget. So in
    a burst, as over SSH, a command would overtake the text that was typed before it.
    """

    def __init__(self, app: App[Any], handle: Callable[[events.Event], Awaitable[None]]) -> None:
        self._app = app
        self._handle = handle
        self._keys: asyncio.Queue[events.Event] = asyncio.Queue()
        self._unhandled = 0
        self._has_ctrl_h = _erases_with_delete()

    @property
    def busy(self) -> bool:
        return self._unhandled > 0

    def put(self, event: events.Event) -> None:
        if self._has_ctrl_h and isinstance(event, events.Key) and event.character == "\b":
            event = events.Key("ctrl+h", None)
        self._unhandled += 1
        self._keys.put_nowait(event)

    async def serve(self) -> NoReturn:
        while True:
            await self._handle(await self._keys.get())
            # The key bubbles up to the app. Its binding may then post messages or open a dialog.
            for _ in range(2):
                await self._flush()
            self._unhandled -= 1

    async def _flush(self) -> None:
        """Waits for the messages that are queued from the focused widget up."""
        if not self._app.screen_stack:
            return
        for node in (self._app.focused or self._app.screen).ancestors_with_self:
            if node.call_later((reached := asyncio.Event()).set):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(LONGEST_WAIT):
                        await reached.wait()


def _erases_with_delete() -> bool:
    """Textual reads Ctrl+H as Backspace, though most terminals send DEL for that key."""
    if sys.platform == "win32" or not (sys.__stdin__ and sys.__stdin__.isatty()):
        return False
    return bool(termios.tcgetattr(sys.__stdin__)[6][termios.VERASE] == b"\x7f")
