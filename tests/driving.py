"""Builds the app and drives it, for tests, screenshots and benchmarks."""

import asyncio
import contextlib
import threading
import time

from textual import events

from gbnf_lab.errors import LabError
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.settings import Settings
from gbnf_lab.tui.app import LabApp


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app, self.lab = pilot, pilot.app, pilot.app.lab
        self.state, self.session, self.panes = self.lab.state, self.lab.session, self.lab.workspace

    async def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"Timed out on this screen:\n{self.text}"
            await asyncio.sleep(0.01)

    async def settle(self):
        """Waits until no thread is working and every result has been handled."""
        while True:
            await self.until(lambda: not self._busy())
            await self.pilot.pause(0)
            if not self._busy():
                return

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        await self.pilot.press(*("enter" if key == "\n" else key for key in text))
        await self.settle()

    async def burst(self, *keys):
        """All at once, as over a slow link."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await self.pilot.pause(0)
        await self.settle()

    async def answer(self, text):
        """Fills in the open question."""
        self.app.screen.editor.change_to(str(text))
        await self.press("enter")

    async def pick(self, label):
        picker = self.app.screen
        index = next(at for at, choice in enumerate(picker.shown) if label in choice.label)
        picker.query_one("OptionList").highlighted = index
        await self.press("enter")

    async def command(self, name):
        self.lab.action_command(name)
        await self.settle()

    async def page(self, name):
        self.lab.action_page(name)
        await self.settle()

    async def edit_grammar(self, text):
        self.panes.grammar.change_to(text)
        await self.pilot.pause(0)
        await self.settle()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def text_of(self, widget):
        """Its words, however they are wrapped."""
        lines = widget.render_lines(widget.region.reset_offset)
        return " ".join(" ".join(line.text for line in lines).split())

    def _busy(self):
        return self.app.key_queue.busy or self.session.busy or not self.app.screen.is_mounted


@contextlib.asynccontextmanager
async def drive(start, model=None, size=(120, 36), settings=None, loader=None, traffic=None):
    loading = threading.Event()

    def load(*arguments):
        loading.set()
        if loader:
            return loader(*arguments)
        if model is None:
            raise LabError("No model", "None was given.")
        return model

    start = start if isinstance(start, Conversation) else Conversation(start)
    app = LabApp(start, settings or Settings(), load, traffic)
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: driver.state.review and loading.is_set())
        if not loader:
            await driver.settle()
        yield driver
        driver.session.drafting.forget()
