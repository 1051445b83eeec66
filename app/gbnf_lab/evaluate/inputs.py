"""A preset's cases, and the request that each of them makes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.answers import AnswerReader, as_value
from gbnf_lab.generation.request import Request
from gbnf_lab.storage.cases import EXPECT, Case, make_case, read_cases
from gbnf_lab.storage.placeholders import PLACEHOLDER, fill, placeholder, placeholders
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import nearest, quote, shorten

FIRST_PLACEHOLDER = "text"
# What other tools call the right answer. Under such a name it would go unchecked.
_LIKE_EXPECT = re.compile(
    r"(?:expect\w*|label|answer|output|target|gold|ideal|class|category)(?:[ _-]\w+)?|ground.?truth"
)


def cases_of(preset: Preset, file: Path | None = None) -> tuple[Case, ...]:
    """The preset's cases, or those of `file`, each checked against the placeholders."""
    cases = read_cases(file) if file else preset.all_cases()
    if not cases:
        return ()
    if not (names := placeholders(preset.request)):
        example = next((name for name, _ in cases[0].variables), FIRST_PLACEHOLDER)
        raise LabError(
            "The prompt has no placeholder",
            f"Every case would get the same reply. Write {placeholder(example)} where it belongs.",
        )
    for number, case in enumerate(cases, 1):
        _check(case, number, names)
    return cases


def required_cases(preset: Preset, file: Path | None = None) -> tuple[Case, ...]:
    if not (cases := cases_of(preset, file)):
        raise LabError(
            f"{preset.name} has no cases", "Give it `cases` or `cases_file`, or pass --cases FILE."
        )
    return cases


def request_for(preset: Preset, case: Case) -> Request:
    request, values = preset.request, dict(case.variables)
    if missing := next((name for name in placeholders(request) if name not in values), None):
        raise LabError(f"The case has no value for {placeholder(missing)}", _hint(missing, case))
    return fill(request, values)


def first_case(preset: Preset) -> Case | None:
    """The case that a single run of the preset uses, if it has cases and placeholders."""
    return cases_of(preset)[0] if preset.has_cases and placeholders(preset.request) else None


def first_request(preset: Preset) -> Request:
    """What a single run of the preset asks."""
    return request_for(preset, case) if (case := first_case(preset)) else preset.request


def with_case(preset: Preset, prompt: str, reply: str) -> Preset:
    """Keeps a filled-in prompt and its reply as a case, in place of one with the same values."""
    if not placeholders(preset.request):
        preset = replace(preset, prompt=placeholder(FIRST_PLACEHOLDER))
    values = _values_in(preset.prompt, prompt)
    if missing := [name for name in placeholders(preset.request) if name not in values]:
        raise LabError(
            "Cannot keep this as a case",
            f"The prompt does not show what {placeholder(missing[0])} stands for.",
        )
    answer = AnswerReader(preset).answer_in(reply)
    case = make_case(values.items(), as_value(answer))
    others = (one for one in preset.cases if dict(one.variables) != values)
    return replace(preset, cases=(*others, case))


def unfilled(preset: Preset, asked: Request, changed: Request) -> Request:
    """Carries a change to a request that was made from the preset over to the preset's own."""
    own = preset.request
    return replace(
        changed,
        system=_carried(own.system, asked.system, changed.system),
        prompt=_carried(own.prompt, asked.prompt, changed.prompt),
        prefill=_carried(own.prefill, asked.prefill, changed.prefill),
        history=own.history,
        text_spans=(),
    )


def _carried(own: str, asked: str, changed: str) -> str:
    """The preset's own text with a change that added text around it, or trimmed its ends."""
    for old, new in ((asked, own), (asked.strip(), own.strip())):
        if old and old in changed:
            return changed.replace(old, new, 1)
    return changed if own == asked else own


def _values_in(template: str, prompt: str) -> dict[str, str]:
    """The values that make this prompt. If there is only one placeholder, any text will do."""
    first, *rest = PLACEHOLDER.split(template)
    names, afters = [name.lower() for name in rest[::2]], rest[1::2]
    if names and prompt.startswith(first) and prompt[len(first) :].endswith(afters[-1]):
        values, remaining = {}, prompt[len(first) : len(prompt) - len(afters[-1])]
        for name, after in zip(names[:-1], afters, strict=False):
            if not after or after not in remaining:
                break
            values[name], _, remaining = remaining.partition(after)
        else:
            return values | {names[-1]: remaining}
    return {names[0]: prompt} if len(set(names)) == 1 else {}


def _hint(missing: str, case: Case, used: Sequence[str] = ()) -> str:
    given = [name for name, _ in case.variables]
    if close := nearest(missing, (name for name in given if name not in used)):
        return f"Did you mean {quote(close)}?"
    return f"It has {', '.join(quote(shorten(name, 30)) for name in given[:8]) or 'no values'}."


def _check(case: Case, number: int, names: Sequence[str]) -> None:
    given = dict(case.variables)
    if missing := next((name for name in names if name not in given), None):
        title = f"Case {number} has no value for {placeholder(missing)}"
        raise LabError(title, _hint(missing, case, names))
    unused = (name for name in given if name not in names and case.expect is None)
    if stray := next(filter(_LIKE_EXPECT.fullmatch, unused), None):
        raise LabError(
            f"Case {number} has {quote(stray)}, but no `{EXPECT}`",
            f"If that is its right answer, name it `{EXPECT}`. If not, give it another name.",
        )
