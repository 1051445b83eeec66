"""Where a prompt leaves the model's reasoning, and the marks of models whose template won't say."""

from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.models.chat.families import GEMMA, HARMONY, MISTRAL, THINK
from gbnf_lab.models.protocol import ReasoningMarks

# Each with the token that gives it away.
_COMMON_MARKS = {
    "<think>": THINK,
    "[THINK]": MISTRAL,
    "<seed:think>": ReasoningMarks("<seed:think>", "</seed:think>"),
    "<|START_THINKING|>": ReasoningMarks("<|START_THINKING|>", "<|END_THINKING|>"),
    "<|channel>": GEMMA,
    "<|channel|>": HARMONY,
}


def guess_marks(before: str, prefill: str, tokenizer: Tokenizer | None) -> ReasoningMarks | None:
    """Those that the prompt or prefill opens, or else that the vocabulary has a token for."""
    for marks in _COMMON_MARKS.values():
        if ends_inside(before, marks) or prefill.lstrip().startswith(marks.opener):
            return marks
    known = (m for name, m in _COMMON_MARKS.items() if tokenizer and tokenizer.token_named(name))
    return next(known, None)


def ends_inside(prompt: str, marks: ReasoningMarks) -> bool:
    """Whether the prompt's last words open a reasoning block."""
    return prompt.rstrip().endswith(marks.opener)


def may_open(text: str, marks: ReasoningMarks) -> bool:
    """Whether a reply's first token is the opener, or a telling start of it."""
    text, opener = text.strip(), marks.opener.strip()
    return text.startswith(opener) or (len(text) > 1 and opener.startswith(text))


def open_block(prompt: str) -> ReasoningMarks | None:
    return guess_marks(prompt, "", None)


def block_opened_by(text: str) -> ReasoningMarks | None:
    return guess_marks("", text, None)
