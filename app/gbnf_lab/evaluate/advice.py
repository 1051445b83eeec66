"""What a score does not show by itself: cases that cannot pass or that flatter, and what to try."""

import contextlib
import re
from collections.abc import Callable

from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.evaluate.answers import fold
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.results import CaseResult, Evaluation
from gbnf_lab.evaluate.speller import AnswerSpeller, UndecidedError
from gbnf_lab.models.catalogue.default import CONVERTIBLE
from gbnf_lab.models.protocol import ModelInfo
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.placeholders import placeholders
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import file_size

GOOD_ACCURACY = 0.9
TELLING_LENGTH = 16  # A shorter text may stand in a prompt by chance.


def unreachable(preset: Preset, run: Evaluation, tokenizer: Tokenizer) -> list[CaseResult]:
    """The failed cases whose answer the grammar cannot produce, as far as that is certain."""
    wrong = [result for result in run.failures if result.valid]
    if not (wrong and preset.constrained):
        return []
    speller = AnswerSpeller(preset, tokenizer)

    def possible(expected: object, given: str) -> bool:
        with contextlib.suppress(UndecidedError):
            return speller.spell(expected, given) is not None
        return True

    if not possible(wrong[0].answer, ""):  # The grammar covers more or less than the answer.
        return []
    known = {result.case.expect: True for result in run.results if result.passed}
    for result in wrong:
        if result.case.expect not in known:
            known[result.case.expect] = possible(result.case.expected, result.answer)
    return [result for result in wrong if not known[result.case.expect]]


def in_prompt(preset: Preset) -> Callable[[Case], bool]:
    """A test of whether the preset shows a case, as an earlier turn or inside its own text."""
    fixed = fold("\n".join(message.content for message in preset.request.messages))
    names = placeholders(preset.request)
    asked = {message.content.strip() for message in preset.history if message.role == "user"}

    def is_shown(case: Case) -> bool:
        values = [fold(value) for name, value in case.variables if name in names]
        if sum(map(len, values)) >= TELLING_LENGTH and all(_stands_in(fixed, v) for v in values):
            return True
        return bool(asked) and request_for(preset, case).prompt.strip() in asked

    return is_shown


def _stands_in(text: str, value: str) -> bool:
    """Whether the value is in the text, and not merely as a part of a longer phrase."""
    whole = rf"(?<!\w)(?<!\w ){re.escape(value)}(?! ?\w)"
    return value in text and re.search(whole, text) is not None


def larger_model(info: ModelInfo, accuracy: float) -> str:
    """An offer of the next larger model, if a tiny one scores poorly. Otherwise ""."""
    names = [model.name for model in CONVERTIBLE[:-1]]
    if accuracy >= GOOD_ACCURACY or info.name not in names:
        return ""
    larger = CONVERTIBLE[names.index(info.name) + 1]
    cost = "" if larger.path.exists() else f", a download of {file_size(larger.download_size)}"
    return f"{info.name} is tiny, and may be the limit. Try --model {larger.name}{cost}."
