"""A finished reply, taken apart into its reasoning and its answer."""

import json
from typing import NamedTuple

from gbnf_lab.generation.trace import Branch
from gbnf_lab.models.protocol import Message


class ReplyParts(NamedTuple):
    """A reply without its marks. The answer is empty if the reasoning never ended."""

    reasoning: str
    answer: str


def reply_parts(branch: Branch) -> ReplyParts:
    text, marks = branch.text, branch.reasoning
    if marks is None:
        return ReplyParts("", text)
    if text.lstrip().startswith(marks.opener):
        text = text.lstrip().removeprefix(marks.opener)
    elif not _starts_inside(branch, marks.opener, marks.closer):
        return ReplyParts("", _after(marks.lead, text) if marks.lead else text)
    reasoning, _, rest = text.partition(marks.closer)
    return ReplyParts(reasoning.strip(), _after(marks.bridge, rest))


def assistant_message(branch: Branch) -> Message:
    """The reply as later turns hold it. The template decides whether they see its reasoning."""
    reasoning, answer = reply_parts(branch)
    details = json.dumps({"reasoning_content": reasoning}, ensure_ascii=False)
    return Message("assistant", answer, details if reasoning else "")


def _starts_inside(branch: Branch, opener: str, closer: str) -> bool:
    """A grammar that held at once put an answer where the prompt had asked for reasoning."""
    opened = branch.prompt_text.removesuffix(branch.request.prefill).rstrip().endswith(opener)
    return opened and (closer in branch.text or not any(s.constrained for s in branch.steps))


def _after(mark: str, text: str) -> str:
    return text.lstrip("\n").removeprefix(mark).lstrip("\n")
