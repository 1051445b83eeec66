"""A JSON reply as fields, so that a finding can name one."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.convert.documents.document import Locations
from gbnf_lab.convert.documents.json_text import locate_json
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.generation.activation.answer import reply_parts
from gbnf_lab.generation.trace import Branch
from gbnf_lab.text import inert, shorten

_OPENER = re.compile(r'[{["]')


class ReplyFields:
    """The constrained part of an answer, which may be cut off, read as JSON."""

    def __init__(self, branch: Branch) -> None:
        steps, prefill, skipped = branch.steps, branch.request.prefill, _framing(branch)
        starts = accumulate((len(step.text) for step in steps), initial=len(prefill))
        texts = [
            step.text[max(skipped - start, 0) :] if step.constrained else ""
            for step, start in zip(steps, starts, strict=False)
        ]
        prefill = prefill[skipped:] if steps and steps[0].constrained else ""
        self.text = prefill + "".join(texts)
        self._starts = list(accumulate(map(len, texts), initial=len(prefill)))

    @cached_property
    def locations(self) -> Locations:
        """The place of each value, inner ones first. It is empty if the reply is not JSON."""
        if not _OPENER.match(self.text.lstrip()):
            return {}
        try:
            return locate_json(self.text)
        except ValueError, RecursionError:
            return {}

    def offset_of(self, step: int) -> int:
        return self._starts[step]

    def step_at(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset) - 1, 0)

    def text_of(self, path: JsonPath) -> str:
        return self.text[slice(*self.locations[path].value)]

    def open_paths(self) -> list[JsonPath]:
        """The values that reach the end of the text, the innermost first."""
        return [path for path, (_, span) in self.locations.items() if span.end == len(self.text)]

    def items(self, path: JsonPath) -> list[str]:
        """The text of each item of an array."""
        found: list[str] = []
        while (*path, len(found)) in self.locations:
            found.append(self.text_of((*path, len(found))))
        return found


def _framing(branch: Branch) -> int:
    """The length of what stands before the JSON, which may be constrained as well.

    That is reasoning with its marks, or the fence or tag that an engine's own grammar allows.
    """
    if branch.exchange and schema_of(branch):
        parts = (step.text if step.constrained else " " * len(step.text) for step in branch.steps)
        text, reasoning = branch.request.prefill + "".join(parts), branch.exchange.reasoning.strip()
        thought = text.index(reasoning) + len(reasoning) if reasoning in text else 0
        return found.start() if (found := _OPENER.search(text, thought)) else 0
    if branch.request.activation.after_thinking:
        return len(branch.text) - len(reply_parts(branch).answer)
    return 0


def field_name(path: JsonPath) -> str:
    """The path as a program would write it, such as lines[0].price."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return inert(shorten("".join(steps).removeprefix("."), 80)) or "the reply"


def schema_of(branch: Branch) -> Source | None:
    source = branch.request.grammar
    return source if source and source.dialect is Dialect.JSON else None
