"""Short texts that one grammar takes and another refuses."""

import bisect
import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from gbnf_lab.constraints.dialects import Source, to_gbnf
from gbnf_lab.constraints.diff.moves import Quoting
from gbnf_lab.constraints.diff.reader import (
    JSON_WHITESPACE,
    GrammarReader,
)
from gbnf_lab.constraints.diff.rulewise import are_equal_by_rule
from gbnf_lab.constraints.diff.search import SIDES, DifferenceSearch
from gbnf_lab.constraints.gbnf.constraint import GbnfConstraint
from gbnf_lab.constraints.gbnf.program import Char
from gbnf_lab.constraints.judge import Verdict, judge
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.constraints.vocabulary import speller_of
from gbnf_lab.convert.limits import Budget, OutOfWork
from gbnf_lab.errors import CheckError
from gbnf_lab.grammar.analysis.alphabet import contains
from gbnf_lab.grammar.analysis.sample import samples
from gbnf_lab.grammar.load import load

MAX_WORK = 1_500_000  # Frames handled, which is a few seconds.
SAMPLES = 200  # Of each grammar, tried on the other when the search runs out of work.

Filter = Callable[[str, bool], bool]
"""Whether to list a text, given the text and whether it is the first grammar that takes it."""


@dataclass(frozen=True)
class Difference:
    """Texts that only one grammar takes, shortest first. If `exact`, an empty list is a proof."""

    only_first: tuple[str, ...]
    only_second: tuple[str, ...]
    exact: bool


def compare(
    first: Source,
    second: Source,
    *,
    most: int = 5,
    ignore_spacing: bool = False,
    keep: Filter | None = None,
    tokenizer: Tokenizer | None = None,
    work: int = MAX_WORK,
) -> Difference:
    """Up to `most` texts for each grammar, each from another place where the two part.

    With `ignore_spacing` the texts are JSON, and one is listed only if the other grammar refuses
    it however it is spaced. Only grammars that name tokens need the tokenizer.
    """
    one, other = (
        GbnfConstraint(load(to_gbnf(source).gbnf, tokenizer), tokenizer)
        for source in (first, second)
    )
    # A token that a grammar names anywhere can no longer stand for its text there.
    reads_text_alike = set(one.opaque) == set(other.opaque)
    if reads_text_alike and are_equal_by_rule(
        one.grammar, other.grammar, Budget(work // 4, OutOfWork)
    ):
        return Difference((), (), exact=True)
    quoting = Quoting.OUTSIDE if ignore_spacing else Quoting.NOT_JSON
    comparison = _Comparison((one, other), tokenizer, quoting, most, keep, work)
    is_proof, texts = comparison.search() and reads_text_alike, comparison.texts
    in_doubt = [s for s in SIDES if not texts[s] and (comparison.parts[s] or not is_proof)]
    for side in in_doubt:
        comparison.try_samples(side)
    exact = all(texts[side] for side in in_doubt)
    return Difference(tuple(texts[0]), tuple(texts[1]), exact)


class _Comparison:
    """The texts found so far for each side, and whether that side `parts` from the other at all."""

    def __init__(
        self,
        grammars: tuple[GbnfConstraint, GbnfConstraint],
        tokenizer: Tokenizer | None,
        quoting: Quoting,
        most: int,
        keep: Filter | None,
        work: int,
    ) -> None:
        self.texts: tuple[list[str], list[str]] = [], []
        self.parts = [False, False]
        self._grammars = grammars
        self._work = work
        self._budget = Budget(work, OutOfWork)
        first, second = (GrammarReader(grammar.program, self._budget) for grammar in grammars)
        self._readers = first, second
        self._speller = speller_of(tokenizer)
        self._tokenizer = tokenizer
        self._quoting = quoting
        self._most = most
        self._keep = keep

    def search(self) -> bool:
        """Whether the search came to its end, or to where it could only find longer texts."""
        search = DifferenceSearch(self._readers, self._speller)
        causes = set()
        with contextlib.suppress(OutOfWork):
            for parting in search.partings(self._quoting):
                side, length = parting.side, parting.text.length
                self.parts[side] = True
                if (side, parting.cause) in causes or self._has_shorter(side, length):
                    if self._has_shorter(0, length) and self._has_shorter(1, length):
                        break
                elif (text := search.whole_text(parting)) is not None and self._add(side, text):
                    causes.add((side, parting.cause))
            return True
        return False

    def try_samples(self, side: int) -> None:
        """Tries samples, which reach parts of a grammar that lie too deep for the search."""
        self._budget.left = self._work // 4
        with contextlib.suppress(OutOfWork, CheckError):  # It may have no short text.
            drawn = samples(self._grammars[side].grammar, SAMPLES, 1, self._speller)
            for text in sorted(drawn, key=len):
                if not _takes(self._readers[1 - side], text, self._quoting):
                    self._add(side, text)

    def _has_shorter(self, side: int, length: int) -> bool:
        texts = self.texts[side]
        return len(texts) == self._most and len(texts[-1]) <= length

    def _add(self, side: int, text: str) -> bool:
        texts = self.texts[side]
        if text in texts:
            return True
        if any(grammar.reads_tokens for grammar in self._grammars):
            # The search reads a token terminal as a symbol, but a text has one tokenization.
            verdicts = [judge(one, text, self._tokenizer).verdict for one in self._grammars]
            if verdicts[side] is not Verdict.MATCH or verdicts[1 - side] is Verdict.MATCH:
                return False
        if self._keep and not self._keep(text, side == 0):
            return False
        bisect.insort(texts, text, key=len)
        del texts[self._most :]
        return True


def _takes(reader: GrammarReader, text: str, quoting: Quoting) -> bool:
    state = reader.start
    for character in text:
        is_outside, code = quoting is Quoting.OUTSIDE, ord(character)
        if not (is_outside and contains(JSON_WHITESPACE, code)):
            terminals = reader.frontier(state, is_outside).terminals
            chars = [(one, below) for one, below in terminals if isinstance(one, Char)]
            state = reader.after([frame for frame in chars if contains(frame[0].characters, code)])
            quoting = quoting.after(character)
    return reader.frontier(state, quoting is Quoting.OUTSIDE).complete
