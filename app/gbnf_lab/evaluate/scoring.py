"""From a reply to a case's result."""

import math

from msgspec import Struct

from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.doctor.examine import examine, succeeded
from gbnf_lab.doctor.finding import Rank
from gbnf_lab.doctor.summary import summarise
from gbnf_lab.evaluate.answers import AnswerReader, check_fields
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.results import CaseResult
from gbnf_lab.generation.activation.answer import reply_parts
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import one_line, shorten

SHOWN_LENGTH = 100


class ReplyDigest(Struct, frozen=True, array_like=True):
    """All that scoring needs of a reply. It does not depend on what the case expects."""

    text: str
    without_reasoning: str
    fault: str  # Why the reply is incomplete or invalid.
    ran: bool
    findings: tuple[str, ...]
    near_tie: bool
    prompt_tokens: int
    confidence: float


def digest_of(branch: Branch) -> ReplyDigest:
    findings = examine(branch)
    failures = (finding.message for finding in findings if finding.rank is Rank.FAILURE)
    return ReplyDigest(
        text=branch.text,
        without_reasoning=reply_parts(branch).answer,
        fault="" if succeeded(branch, findings) else next(failures, summarise(branch)),
        ran=branch.stop_reason is not StopReason.ERROR,
        findings=tuple(finding.code for finding in findings),
        near_tie=branch.near_tie,
        prompt_tokens=branch.prompt_tokens,
        # The steps of a tail that the grammar forced were never weighed.
        confidence=math.prod(step.chosen.masked or 1.0 for step in branch.steps),
    )


class Scorer:
    """The judge of the replies to one preset's cases."""

    def __init__(self, preset: Preset, tokenizer: Tokenizer) -> None:
        self._preset = preset
        self._reader = AnswerReader(preset, tokenizer)

    def score(self, index: int, case: Case, reply: ReplyDigest, *, decoded: bool) -> CaseResult:
        preset, reader = self._preset, self._reader
        accepted = request_for(preset, case).prompt if preset.accept_prompt else ""
        answer = reader.answer_in(reply.text if reader.rule else reply.without_reasoning, accepted)
        fields = {} if case.expect is None else check_fields(case.expected, answer)
        reason = reply.fault or _difference(case, answer, fields)
        return CaseResult(
            index,
            case,
            reply.text,
            answer,
            passed=not reason,
            reason=reason,
            near_tie=reply.near_tie,
            findings=reply.findings,
            fields=tuple((name, right) for name, right in fields.items() if name),
            valid=not reply.fault,
            ran=reply.ran,
            prompt_tokens=reply.prompt_tokens,
            confidence=reply.confidence,
            decoded=decoded,
        )


def _difference(case: Case, answer: str, fields: dict[str, bool]) -> str:
    if not (wrong := [name for name, right in fields.items() if not right]):
        return ""
    expected, given = (
        one_line(shorten(text, SHOWN_LENGTH)) or "nothing" for text in (case.expected_text, answer)
    )
    where = f"wrong {one_line(', '.join(wrong))}: " if any(wrong) else ""
    return f"{where}expected {expected}, got {given}"
