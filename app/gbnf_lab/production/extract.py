"""A text taken out of a larger one, which remembers where each of its characters came from."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from gbnf_lab.grammar.diagnostics import Diagnostic
from gbnf_lab.grammar.syntax.nodes import Span

Run = tuple[str, int]
"""Some text, and the offset in the larger text at which it is written."""


@dataclass(frozen=True)
class Extract:
    """A text, and where each run of it is written in a larger one."""

    text: str
    starts: tuple[int, ...]  # Of each run, in `text`.
    origins: tuple[int, ...]  # Of each run, in the larger text.

    @staticmethod
    def of(runs: Iterable[Run]) -> Extract:
        texts, origins = zip(*([run for run in runs if run[0]] or [("", 0)]), strict=True)
        return Extract("".join(texts), tuple(accumulate(map(len, texts[:-1]), initial=0)), origins)

    def origin(self, offset: int) -> int:
        run = bisect_right(self.starts, offset) - 1
        return self.origins[run] + offset - self.starts[run]

    def after(self, offset: int) -> Extract:
        later = bisect_right(self.starts, offset)
        starts = (0, *(start - offset for start in self.starts[later:]))
        return Extract(self.text[offset:], starts, (self.origin(offset), *self.origins[later:]))

    def placed(self, diagnostic: Diagnostic) -> Diagnostic:
        """The diagnostic as it points into the larger text. Its fix keeps only its title."""
        start, end = diagnostic.span
        first = self.origin(start)
        span = Span(first, self.origin(end - 1) + 1 if end > start else first)
        return replace(
            diagnostic, span=span, fix=diagnostic.fix and replace(diagnostic.fix, edits=())
        )

    def alone_in(self, larger: str) -> str:
        """The larger text with all around the extract blanked, since a key may stand there."""
        start, end = self.origins[0], self.origin(len(self.text))
        return re.sub("[^\n]", " ", larger[:start]) + larger[start:end]


def unescaped(
    text: str, span: Span, escape: re.Pattern[str], decode: Callable[[str], str]
) -> Iterator[Run]:
    """The runs of a quoted text, with each escape decoded."""
    done = span.start
    for found in escape.finditer(text, span.start, span.end):
        yield text[done : found.start()], done
        yield decode(found[0]), found.start()
        done = found.end()
    yield text[done : span.end], done
