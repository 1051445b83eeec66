"""What came of each case, and of all of them together."""

import functools
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from gbnf_lab.evaluate.answers import as_value, label_of
from gbnf_lab.evaluate.statistics import wilson_interval
from gbnf_lab.storage.cases import Case
from gbnf_lab.text import percent

MAX_LABELS = 100  # With more expected answers than this, they are not classes.


@dataclass(frozen=True, slots=True)
class CaseResult:
    """One case's reply, judged."""

    index: int
    case: Case
    text: str
    answer: str  # The part of the reply that was compared.
    passed: bool
    reason: str = ""  # Why it failed.
    near_tie: bool = False  # Other rounding, as in another batch or engine, may change the reply.
    findings: tuple[str, ...] = ()
    fields: tuple[tuple[str, bool], ...] = ()  # Whether each field of an expected object is right.
    valid: bool = True  # The reply is complete, and its schema takes it.
    ran: bool = True  # If not, an error kept the model from answering.
    prompt_tokens: int = 0
    confidence: float = 1.0  # The reply's probability under the grammar.
    decoded: bool = True  # If not, kept results gave the reply.


@dataclass(frozen=True)
class Evaluation:
    """The results of a run over cases, in the cases' order. A cancelled run has only some."""

    results: tuple[CaseResult, ...]
    total: int
    seconds: float = 0.0
    cancelled: bool = False

    @functools.cached_property
    def passed(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def failures(self) -> list[CaseResult]:
        return [result for result in self.results if not result.passed]

    @property
    def accuracy(self) -> float:
        return self.passed / len(self.results) if self.results else 0.0

    @property
    def low(self) -> float:
        return wilson_interval(self.passed, len(self.results))[0]

    @property
    def high(self) -> float:
        return wilson_interval(self.passed, len(self.results))[1]

    @property
    def summary(self) -> str:
        interval = f"({self.low:.0%} to {self.high:.0%})"
        return f"{percent(self.accuracy)} {interval}, {self.passed:,} of {len(self.results):,}"

    @property
    def labelled(self) -> Evaluation:
        """Only the cases that have `expect`."""
        return replace(self, results=tuple(r for r in self.results if r.case.expect is not None))

    @property
    def commonest(self) -> tuple[str, float] | None:
        """The commonest expected answer, and the accuracy of always giving it."""
        expected = [result.case.expected_text for result in self.labelled.results]
        if not expected:
            return None
        [(label, count)] = Counter(map(label_of, expected)).most_common(1)
        return label, count / len(expected)

    @property
    def field_accuracy(self) -> dict[str, float]:
        marks: dict[str, list[bool]] = defaultdict(list)
        for result in self.results:
            for name, right in result.fields:
                marks[name].append(right)
        return {name: sum(rights) / len(rights) for name, rights in marks.items()}

    @property
    def confusion(self) -> dict[str, Counter[str]]:
        """For each expected label, how often each answer was given. Empty without labels."""
        rows: dict[str, Counter[str]] = defaultdict(Counter)
        for result in self.results:
            expected = result.case.expected_text
            if result.case.expect is not None and isinstance(as_value(expected), str):
                label = label_of(expected)
                rows[label][label if result.passed else label_of(result.answer)] += 1
        return dict(sorted(rows.items())) if len(rows) <= MAX_LABELS else {}

    @property
    def findings(self) -> dict[str, int]:
        """How many cases have each finding, the commonest first."""
        return dict(Counter(code for one in self.results for code in one.findings).most_common())

    @property
    def prompt_tokens(self) -> float:
        """The mean length of a prompt."""
        return sum(result.prompt_tokens for result in self.results) / max(len(self.results), 1)
