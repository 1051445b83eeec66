"""Cases as earlier turns, each with its answer written as the grammar would have it."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gbnf_lab.constraints.dialects import build
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.evaluate.answers import AnswerReader
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.speller import AnswerSpeller, UndecidedError, fits
from gbnf_lab.generation.request import Mode
from gbnf_lab.models.protocol import Message
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.placeholders import PLACEHOLDER
from gbnf_lab.storage.presets import Example, Preset


class ReplyWriter:
    """The writer of whole replies that give an answer under a preset's grammar."""

    def __init__(self, preset: Preset, tokenizer: Tokenizer) -> None:
        self._start = build(preset.grammar, tokenizer).start()
        self._speller = AnswerSpeller(preset, tokenizer)
        self._shortest = self._start.completion() or ""
        self._frame = ("", "")  # What stands around the answer.
        if preset.answer_rule:
            answer = AnswerReader(preset, tokenizer).answer_in(self._shortest)
            before, _, after = self._shortest.rpartition(answer or "\0")
            self._frame = (before, after) if answer else (after, "")

    @property
    def takes_space(self) -> bool:
        """Whether a reply can start with a space."""
        return self.accepts(" " + self._shortest.removeprefix(" "))

    def accepts(self, reply: str) -> bool:
        return fits(self._start, reply)

    def reply(self, expected: object, given: str = "") -> str | None:
        with contextlib.suppress(UndecidedError):
            if (answer := self._speller.spell(expected, given)) is not None:
                replies = (text.join(self._frame) for text in (answer, answer.strip()))
                return next(filter(self.accepts, replies), None)
        return None


def with_worked_examples(
    preset: Preset, cases: Iterable[Case], given: Mapping[Case, str], tokenizer: Tokenizer
) -> Preset:
    """The preset with the cases that can be shown. `given` fills fields that a case lacks."""
    if preset.accept_prompt or PLACEHOLDER.search(preset.system + preset.prefill):
        return preset
    writer = ReplyWriter(preset, tokenizer) if preset.constrained else None
    turns: list[Message] = []
    for case in cases:
        prompt = request_for(preset, case).prompt
        reply = writer.reply(case.expected, given.get(case, "")) if writer else case.expected_text
        if reply is None or _spells_a_control_token(case, tokenizer):
            continue
        if preset.mode is Mode.RAW:
            spaced = prompt[-1:].strip() and (not writer or writer.accepts(f" {reply}"))
            reply = " " * bool(spaced) + reply.rstrip("\n") + "\n\n"
        turns += Message("user", prompt), Message("assistant", reply)
    return replace(preset, history=(*preset.history, *turns))


def carried_examples(old: Preset, new: Preset, tokenizer: Tokenizer) -> tuple[Example, ...]:
    """The texts that the old grammar had to accept or reject, as they hold for the new one."""
    reader, writer = AnswerReader(old, tokenizer), ReplyWriter(new, tokenizer)
    carried = []
    for example in old.examples:
        if writer.accepts(example.text) == example.accept:
            carried.append(example)
        elif example.accept and (reply := writer.reply(reader.answer_in(example.text))):
            carried.append(Example(reply))
    return tuple(carried)


def _spells_a_control_token(case: Case, tokenizer: Tokenizer) -> bool:
    """Whether the text holds one. In a raw prompt's history, it would no longer be text."""
    text = f"{case.label} {case.expected_text}"
    return any(token.is_control for token in tokenizer.split(text, special=True))
