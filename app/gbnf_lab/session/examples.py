"""A preset's examples, judged against its grammar."""

from dataclasses import dataclass

from gbnf_lab.constraints.judge import MatchResult, Verdict, judge
from gbnf_lab.constraints.protocol import Constraint, Tokenizer
from gbnf_lab.storage.presets import Example, Preset


@dataclass(frozen=True)
class JudgedExample:
    """An example with the grammar's verdict on it."""

    example: Example
    result: MatchResult

    @property
    def passed(self) -> bool:
        """Whether it is as wanted. One that only the schema refuses fails: a model can write it."""
        verdict = self.result.verdict
        return verdict is not Verdict.INVALID and (verdict is Verdict.MATCH) == self.example.accept

    @property
    def reason(self) -> str:
        if self.result.verdict is Verdict.MATCH and not self.example.accept:
            return "matches, but should be rejected"
        if self.result.verdict is Verdict.MISMATCH:
            return f"character {self.result.offset + 1}: {self.result.reason}"
        return self.result.reason


def judge_examples(
    constraint: Constraint, preset: Preset, tokenizer: Tokenizer | None
) -> list[JudgedExample]:
    return [
        JudgedExample(example, judge(constraint, example.text, tokenizer, source=preset.grammar))
        for example in preset.examples
    ]
