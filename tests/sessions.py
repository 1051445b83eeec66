"""A session with no screen, driven one command at a time."""

import contextlib
from dataclasses import replace

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.generation.request import Sampling
from gbnf_lab.session.core.events import Failure
from gbnf_lab.session.session import Session
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.presets import Preset
from gbnf_lab.storage.settings import Settings


def preset(grammar='root ::= "yes" | "no"\n', prompt="Well?", **fields):
    fields.setdefault("sampling", Sampling(temperature=0))
    source = Source(grammar) if isinstance(grammar, str) else grammar
    return replace(Preset(grammar=source, prompt=prompt), **fields)


class DrivenSession(Session):
    """Keeps the events. `model` is a model, or a function from its name to one."""

    def __init__(self, start, model):
        self.events = []
        start = start if isinstance(start, Conversation) else Conversation(start)
        super().__init__(start, Settings(), self.events.append, self._loader(model))
        self.do(self.models.load)

    @staticmethod
    def _loader(model):
        return lambda options, _: model(options.model) if callable(model) else model

    def attempt(self, command, *arguments, **keywords):
        """Returns the errors that the command led to."""
        self.events.clear()
        self.perform(lambda: command(*arguments, **keywords))
        self.settle()
        return [event.error for event in self.events if isinstance(event, Failure)]

    def do(self, command, *arguments, **keywords):
        assert self.attempt(command, *arguments, **keywords) == []

    def ask(self, prompt):
        """Continues the chat."""
        self.do(self.editor.change, prompt=prompt)
        self.do(self.chat.send)

    def event(self, kind):
        [found] = [event for event in self.events if isinstance(event, kind)]
        return found


def session(start, model):
    return contextlib.closing(DrivenSession(start, model))
