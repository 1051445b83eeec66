"""A finished reply, taken apart into its reasoning and its answer."""

import json
from typing import NamedTuple

from gbnf_lab.generation.trace import Branch
from gbnf_lab.models.protocol import Message, ReasoningMarks


class ReplyParts(NamedTuple):
    """A reply without its marks. The answer is empty if the reasoning never ended."""

    reasoning: str
    answer: str


def reply_parts(branch: Branch) -> ReplyParts:
    text, marks, activation = branch.text, branch.reasoning, branch.request.activation
    is_free = branch.request.grammar is None or activation.lazy or activation.after_thinking
    if marks is None:
        return ReplyParts("", text)
    if text.lstrip("\n").startswith(marks.opener):
        return _parts(text.lstrip("\n").removeprefix(marks.opener), marks)
    # A grammar that holds at once may put the answer where the prompt asked for reasoning.
    opened = marks.are_open_after(branch.prompt_text.removesuffix(branch.request.prefill))
    if opened and (is_free or marks.closer in text):
        return _parts(text, marks)
    return ReplyParts("", _answer(text, marks.lead or marks.bridge) if is_free else text)


def assistant_message(branch: Branch) -> Message:
    """The reply as later turns hold it. The template decides whether they see its reasoning."""
    reasoning, answer = reply_parts(branch)
    details = json.dumps({"reasoning_content": reasoning}, ensure_ascii=False)
    return Message("assistant", answer, details if reasoning else "")


def _parts(text: str, marks: ReasoningMarks) -> ReplyParts:
    """The parts of a text that starts inside the reasoning."""
    reasoning, closed, rest = text.partition(marks.closer)
    if not closed and (call := next((one for one in marks.interrupters if one in text), "")):
        reasoning, rest = text[: text.index(call)], text[text.index(call) :]
    return ReplyParts(reasoning.strip(), _answer(rest, marks.bridge))


def _answer(text: str, header: str) -> str:
    return text.lstrip("\n").removeprefix(header).lstrip("\n")
