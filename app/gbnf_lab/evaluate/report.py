"""A preset's evaluation as text, JSON and JUnit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.evaluate.advice import in_prompt, unreachable
from gbnf_lab.evaluate.compare import Comparison
from gbnf_lab.evaluate.junit import JunitSuite, JunitTest
from gbnf_lab.evaluate.results import CaseResult, Evaluation
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import one_line, percent, plural, shorten

SHOWN_CASES = 10
MATRIX_LABELS = 12  # With more, the commonest mistakes are listed instead.
OTHER = "(other)"


@dataclass(frozen=True)
class EvaluationReport:
    """A run under the name that the user gave its preset, with the accuracy that it must reach."""

    preset: str
    run: Evaluation
    threshold: float | None
    unreachable: Sequence[CaseResult]
    unseen: Evaluation  # Without the cases that are worked examples in the prompt.

    @property
    def shortfall(self) -> str:
        """Why the run fails as a whole, or "" if it does not."""
        run = self.run
        if run.cancelled:
            return f"stopped after {len(run.results):,} of {plural(run.total, 'case')}"
        if errors := [result for result in run.results if not result.ran]:
            return f"{plural(len(errors), 'case')} could not run: {errors[0].reason}"
        # Cases without `expect` pass easily, and must not carry the others over the threshold.
        worst = min(one.accuracy for one in (run, run.labelled) if one.results)
        if self.threshold is not None and worst < self.threshold:
            return f"{percent(worst)} is below the {percent(self.threshold)} required"
        return ""

    def lines(self) -> list[str]:
        run = self.run
        body = [*self._baseline(), *self._seen(), *self._speed()]
        if fields := run.field_accuracy:
            rows = [f"{percent(share):>6}  {one_line(name)}" for name, share in fields.items()]
            body += _part("By field", rows)
        body += _confusion(run.confusion)
        body += _part("Findings", [f"{n:>6,}  {code}" for code, n in run.findings.items()])
        answers = Counter(result.case.expected_text for result in self.unreachable).most_common()
        rows = [f"{count:>6,}  {one_line(shorten(text, 80))}" for text, count in answers]
        body += _part("Expected answers that the grammar cannot produce", _some(rows))
        body += _part("Failed", _cases(run.failures))
        verdict = ["", f"✗ {self.shortfall}"] if self.shortfall else []
        return [f"{self.preset}: {run.summary}", *(line and f"  {line}" for line in body), *verdict]

    def as_json(self) -> dict[str, Any]:
        run, impossible = self.run, {result.index for result in self.unreachable}
        commonest = run.commonest and dict(zip(("answer", "share"), run.commonest, strict=True))
        return {
            "preset": self.preset,
            "accuracy": run.accuracy,
            "low": run.low,
            "high": run.high,
            "seconds": run.seconds,
            "unseen_accuracy": self.unseen.accuracy,
            "total": run.total,
            "cancelled": run.cancelled,
            "commonest": commonest,
            "fields": run.field_accuracy,
            "confusion": run.confusion,
            "findings": run.findings,
            "prompt_tokens": run.prompt_tokens,
            "cases": [
                {
                    "number": result.index + 1,
                    "text": result.text,
                    "answer": result.answer,
                    "expect": result.case.expected,
                    "passed": result.passed,
                    "reason": result.reason,
                    "near_tie": result.near_tie,
                    "unreachable": result.index in impossible,
                    "findings": result.findings,
                    "decoded": result.decoded,
                }
                for result in run.results
            ],
        }

    def as_junit(self) -> JunitSuite:
        """A test for each case, and one for the run as a whole."""
        tests = [JunitTest(_name(result), result.reason) for result in self.run.results]
        if self.threshold is not None or self.shortfall:
            tests.append(JunitTest("accuracy", self.shortfall))
        return JunitSuite(self.preset, tests, "\n".join(self.lines()))

    def _baseline(self) -> list[str]:
        if commonest := self.run.commonest:
            answer, share = one_line(shorten(commonest[0], 60)), percent(commonest[1])
            lines = [f"Always giving the commonest answer, {answer}, would score {share}."]
            labelled = self.run.labelled
            if bare := len(self.run.results) - len(labelled.results):
                without = f"Without the {plural(bare, 'case')} with no `expect`"
                lines.insert(0, f"{without}: {labelled.summary}.")
            return lines
        return ["No case has `expect`, so a reply only had to be complete and valid."]

    def _seen(self) -> list[str]:
        if not (seen := len(self.run.results) - len(self.unseen.results)):
            return []
        return [f"Without the {plural(seen, 'case')} shown in the prompt: {self.unseen.summary}."]

    def _speed(self) -> list[str]:
        results = self.run.results
        line = f"{plural(len(results), 'case')} in {self.run.seconds:.1f} s"
        if kept := sum(not result.decoded for result in results):
            line += f", {kept:,} of them from kept results"
        if ties := sum(result.near_tie for result in results):
            line += f"; {plural(ties, 'near-tie')} (≈) could go the other way"
        return [f"{line}."]


def report_on(
    name: str, preset: Preset, run: Evaluation, tokenizer: Tokenizer, threshold: float | None = None
) -> EvaluationReport:
    is_shown = in_prompt(preset)
    unseen = replace(run, results=tuple(one for one in run.results if not is_shown(one.case)))
    return EvaluationReport(name, run, threshold, unreachable(preset, run, tokenizer), unseen)


def comparison_lines(first: str, second: str, comparison: Comparison) -> list[str]:
    body = _part("Fixed", _cases(comparison.fixed)) + _part("Broken", _cases(comparison.broken))
    odds = f" (p = {comparison.p_value:.2g})" if comparison.fixed or comparison.broken else ""
    head = f"{second} against {first}: {comparison.summary}{odds}"
    return [head, *(line and f"  {line}" for line in body)]


def comparison_json(first: str, second: str, comparison: Comparison) -> dict[str, Any]:
    return {
        "before": first,
        "after": second,
        "fixed": [result.index + 1 for result in comparison.fixed],
        "broken": [result.index + 1 for result in comparison.broken],
        "p_value": comparison.p_value,
        "significant": comparison.significant,
    }


def _confusion(confusion: dict[str, Counter[str]]) -> list[str]:
    if len(confusion) < 2 or all(row.total() == 1 for row in confusion.values()):
        return []
    if len(confusion) > MATRIX_LABELS:
        pairs = Counter(
            {(a, b): n for a, row in confusion.items() for b, n in row.items() if a != b}
        )
        mistakes = [f"{n:>6,}  {_label(a)} → {_label(b)}" for (a, b), n in pairs.most_common()]
        return _part("Commonest mistakes", _some(mistakes))
    given = sorted({answer for row in confusion.values() for answer in row} - confusion.keys())
    columns = [*confusion, *given[: MATRIX_LABELS - len(confusion)]]
    table = [["", *map(_label, columns), OTHER]]
    for label, row in confusion.items():
        counts = [row[column] for column in columns]
        table.append(
            [_label(label), *(f"{n or '·'}" for n in (*counts, row.total() - sum(counts)))]
        )
    if set(given) <= set(columns):
        table = [row[:-1] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths, strict=False)) for row in table]
    return _part("Expected (rows) against answered (columns)", lines)


def _label(text: str) -> str:
    return one_line(shorten(text, 14)) or "(nothing)"


def _name(result: CaseResult) -> str:
    return f"case {result.index + 1}: {shorten(result.case.label, 60)}"


def _cases(results: Sequence[CaseResult]) -> list[str]:
    def line(result: CaseResult) -> str:
        outcome = result.reason or one_line(shorten(result.answer, 60))
        return f"{_name(result)} → {outcome}{' ≈' if result.near_tie else ''}"

    return _some([line(result) for result in results])


def _some(rows: list[str]) -> list[str]:
    more = len(rows) - SHOWN_CASES
    return rows if more <= 1 else [*rows[:SHOWN_CASES], f"and {more:,} more"]


def _part(title: str, rows: list[str]) -> list[str]:
    return ["", title, *(f"  {row}" for row in rows)] if rows else []
