"""What changed between two runs over the same cases."""

from collections import defaultdict, deque
from dataclasses import dataclass

from gbnf_lab.evaluate.results import CaseResult, Evaluation
from gbnf_lab.evaluate.statistics import SIGNIFICANCE, sign_test
from gbnf_lab.storage.cases import Case
from gbnf_lab.text import percent


@dataclass(frozen=True)
class Comparison:
    """Two runs on the cases that both have. The results are those of the second."""

    shared: int
    before: float
    after: float
    fixed: tuple[CaseResult, ...]
    broken: tuple[CaseResult, ...]

    @property
    def p_value(self) -> float:
        return sign_test(len(self.fixed), len(self.broken))

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @property
    def harms(self) -> bool:
        return len(self.broken) > len(self.fixed)

    @property
    def summary(self) -> str:
        if not self.shared:
            return "no case is in both runs"
        change = f"{percent(self.before)} → {percent(self.after)}"
        if not (self.fixed or self.broken):
            return f"{change}: no case was fixed or broken"
        verdict = "more than noise" if self.significant else "which may be noise"
        return f"{change}: {len(self.fixed):,} fixed, {len(self.broken):,} broken, {verdict}"


def compare(before: Evaluation, after: Evaluation) -> Comparison:
    earlier: dict[Case, deque[bool]] = defaultdict(deque)
    for result in before.results:
        earlier[result.case].append(result.passed)
    pairs = [(earlier[one.case].popleft(), one) for one in after.results if earlier[one.case]]
    count = max(len(pairs), 1)
    return Comparison(
        shared=len(pairs),
        before=sum(passed for passed, _ in pairs) / count,
        after=sum(result.passed for _, result in pairs) / count,
        fixed=tuple(result for passed, result in pairs if result.passed and not passed),
        broken=tuple(result for passed, result in pairs if passed and not result.passed),
    )
