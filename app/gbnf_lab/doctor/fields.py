"""A JSON reply as fields, so that a finding can name one."""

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


class ReplyFields:
    """The constrained part of an answer, which may be cut off, read as JSON."""

    def __init__(self, branch: Branch) -> None:
        # After reasoning, the marks and the answer's header are constrained too, but are no JSON.
        answer = reply_parts(branch).answer if branch.request.activation.after_thinking else None
        skipped = 0 if answer is None else len(branch.text) - len(answer)
        steps, prefill = branch.steps, branch.request.prefill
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
        if not self.text.lstrip().startswith(("{", "[", '"')):
            return {}
        try:
            return locate_json(self.text)
        except (ValueError, RecursionError):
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


def field_name(path: JsonPath) -> str:
    """The path as a program would write it, such as lines[0].price."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return inert(shorten("".join(steps).removeprefix("."), 80)) or "the reply"


def schema_of(branch: Branch) -> Source | None:
    source = branch.request.grammar
    return source if source and source.dialect is Dialect.JSON else None
