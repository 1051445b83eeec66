"""A preset's examples, judged against its grammar."""

from collections.abc import Iterable
from dataclasses import dataclass

from gbnf_lab.constraints.judge import MatchResult, Verdict, judge
from gbnf_lab.constraints.protocol import Constraint, Tokenizer
from gbnf_lab.storage.presets import Example


@dataclass(frozen=True)
class Outcome:
    example: Example
    judgement: MatchResult

    @property
    def passed(self) -> bool:
        return (self.judgement.verdict is Verdict.MATCH) == self.example.accept

    @property
    def reason(self) -> str:
        if self.judgement.verdict is Verdict.MATCH and not self.example.accept:
            return "matches, but should be rejected"
        if self.judgement.verdict is Verdict.MISMATCH:
            return f"character {self.judgement.offset + 1}: {self.judgement.reason}"
        return self.judgement.reason


def judge_examples(
    constraint: Constraint, examples: Iterable[Example], tokenizer: Tokenizer | None
) -> list[Outcome]:
    return [Outcome(example, judge(constraint, example.text, tokenizer)) for example in examples]
