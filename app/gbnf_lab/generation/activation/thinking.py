"""Guessing the reasoning marks of a model whose template does not show them."""

import weakref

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
_VOCABULARY_MARKS = weakref.WeakKeyDictionary[Tokenizer, ReasoningMarks | None]()


def guess_marks(before: str, prefill: str, tokenizer: Tokenizer | None) -> ReasoningMarks | None:
    """The marks that the prompt or prefill opens, or else that the vocabulary has a token for."""
    for marks in _COMMON_MARKS.values():
        if marks.are_open_after(before) or prefill.lstrip().startswith(marks.opener):
            return marks
    if tokenizer is None:
        return None
    if tokenizer not in _VOCABULARY_MARKS:
        known = (marks for name, marks in _COMMON_MARKS.items() if tokenizer.token_named(name))
        _VOCABULARY_MARKS[tokenizer] = next(known, None)
    return _VOCABULARY_MARKS[tokenizer]


def may_open(text: str, marks: ReasoningMarks) -> bool:
    """Whether a reply's first token is the opener, or a telling start of it."""
    text, opener = text.strip(), marks.opener.strip()
    return text.startswith(opener) or (len(text) > 1 and opener.startswith(text))
